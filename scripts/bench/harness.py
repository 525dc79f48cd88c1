"""Times whole commands side by side, and prints each comparison as a row of a table."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = CHECKOUT / ".tools"
os.environ["PATH"] = f"{CHECKOUT / 'target/release'}:{TOOLS / 'bin'}:{os.environ['PATH']}"

missed: list[str] = []


@dataclass
class Command:
    words: Sequence[str | Path]
    cwd: Path
    # A run that ends with any other code measured the wrong thing.
    exit_code: int = 0
    stdin: Path = Path(os.devnull)
    env: Mapping[str, str] = field(default_factory=dict)
    # Runs before each timing, and is not timed.
    prepare: Callable[[], object] = lambda: None

    def run(self, *prefix: str) -> tuple[float, bytes]:
        """The seconds that one run took, and what it wrote to stderr."""
        self.prepare()
        with self.stdin.open("rb") as stdin:
            start = time.perf_counter()
            done = subprocess.run(
                [*prefix, *self.words],
                cwd=self.cwd,
                env={**os.environ, **self.env},
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
            seconds = time.perf_counter() - start
        if done.returncode != self.exit_code:
            raise RuntimeError(f"{self.words} exited with {done.returncode}: {done.stderr[-500:]!r}")
        return seconds, done.stderr

    def peak_mib(self) -> float:
        """The resident memory of the largest of its processes."""
        return int(self.run("/usr/bin/time", "-f", "\\n%M")[1].split()[-1]) / 1024


def medians(*commands: Command, runs: int = 5, warm_up: bool = True) -> list[float]:
    """Each command's median seconds. They take turns, so that noise falls on all alike."""
    rounds = [[command.run()[0] for command in commands] for _ in range(runs + warm_up)]
    return [statistics.median(times) for times in zip(*rounds[warm_up:], strict=True)]


def middle_pair(ours: Command, peer: Command, runs: int) -> tuple[float, float]:
    """The seconds of the two in the pair of runs with the median ratio. The machine's speed drifts between pairs."""
    pairs = [(peer.run()[0], ours.run()[0]) for _ in range(runs)]
    theirs, own = sorted(pairs, key=lambda pair: pair[0] / pair[1])[runs // 2]
    return own, theirs


def shown(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def row(case: str, ours: str, peer: str, ratio: str, target: str, met: bool) -> None:
    if not met:
        missed.append(case)
    print(f"| {case} | {ours} | {peer} | {ratio} | {target} | {'' if met else 'missed'} |", flush=True)


def faster(case: str, ours: float, peer_name: str, peer: float, at_least: float) -> None:
    ratio = peer / ours
    target = f"{at_least:.3g}x" if at_least else ""
    row(case, shown(ours), f"{peer_name} {shown(peer)}", f"{ratio:.2f}x", target, ratio >= at_least)


def time_of(phases: set[str], verdict: bytes) -> float:
    """The seconds that a run with `--explain` spent in these phases."""
    return sum(float(line["ms"]) for line in json.loads(verdict)["explain"] if line["text"] in phases) / 1000


def show_floor(case: str, floor: float, peer: float, remark: str = "") -> None:
    """A time that no runner can save, and so the best ratio that there can be."""
    row(case, shown(floor), "", f"{peer / floor:.2f}x" if floor else "", remark, True)


def over_edits(
    case: str, times: list[tuple[float, float, float]], peer_name: str, at_least: float, floor_name: str
) -> None:
    """Takes our seconds, the peer's and the floor for each edit. Edits differ in size, so each has its own ratio."""
    by_ratio = sorted(times, key=lambda one: one[1] / one[0])
    ours, peer, floor = by_ratio[len(times) // 2]
    faster(f"{case}, the median", ours, peer_name, peer, at_least)
    show_floor(f"{case}, of that {floor_name}", floor, peer)
    ours, peer, _ = by_ratio[0]
    faster(f"{case}, the worst", ours, peer_name, peer, 0)


def overhead(case: str, ours: float, peer_name: str, peer: float, percent: float, plus_ms: float) -> None:
    met = ours <= peer * (1 + percent / 100) + plus_ms / 1000
    target = f"within {percent:g}% + {plus_ms:g} ms"
    row(case, shown(ours), f"{peer_name} {shown(peer)}", f"{peer / ours:.2f}x", target, met)


def beside_native(case: str, ours: Command, native_name: str, native: Command, runs: int) -> None:
    """The margin is smaller than the machine's drift, so each run is compared with the one next to it."""

    def pair(order: int) -> list[float]:
        return [command.run()[0] for command in (ours, native)[::order]][::order]

    pairs = [pair((-1) ** turn) for turn in range(runs + 1)][1:]
    peer = statistics.median(theirs for _, theirs in pairs)
    excess = statistics.median(own - theirs for own, theirs in pairs)
    overhead(case, peer + excess, native_name, peer, percent=3, plus_ms=15)


def under(case: str, ours: float, limit: float, unit: str) -> None:
    row(case, f"{ours:.3g} {unit}", "", "", f"under {limit:g} {unit}", ours < limit)
