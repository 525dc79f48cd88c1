"""`verdikt parse` on large generated logs, beside the quickest tool that reads each format."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import genlog
from harness import CHECKOUT, TOOLS, Command, faster, medians, row, shown, under

MEGABYTES = 100
# Formats that have no peer are timed on less.
TEXT_MEGABYTES = 30
MEMORY_MIB = 64
LEAST_MB_PER_SECOND = 50

# Logs whose runs are repeated, for the formats that genlog.py does not write.
RECORDED = [
    "kaocha/pass.log",
    "clojure-test/lein-pass.log",
    "nextest/green.txt",
    "vitest/retry-green.txt",
]


def parse(log: Path, exit_code: int = 1) -> Command:
    return Command(["verdikt", "parse", "--format", "verdict", log], log.parent, exit_code)


def generated(scratch: Path, name: str, megabytes: int) -> Path:
    log = scratch / name
    with log.open("wb") as file:
        counts = genlog.write(name, megabytes, file)
    verdict = json.loads(subprocess.run(parse(log).words, capture_output=True).stdout)
    if Counter({key: verdict[key] for key in counts}) != counts:
        raise RuntimeError(f"{name} has {counts}, but the verdict is {verdict}")
    return log


def repeated(log: Path, times: int, copy: Path) -> Path:
    with copy.open("wb") as output:
        for _ in range(times):
            with log.open("rb") as original:
                shutil.copyfileobj(original, output)
    return copy


def throughput(case: str, log: Path, exit_code: int) -> None:
    (seconds,) = medians(parse(log, exit_code), runs=3)
    megabytes = log.stat().st_size / 1e6
    rate = megabytes / seconds
    ours = f"{shown(seconds)}, {rate:.0f} MB/s"
    row(
        f"parse {megabytes:.0f} MB of {case}",
        ours,
        "",
        "",
        f"{LEAST_MB_PER_SECOND} MB/s",
        rate >= LEAST_MB_PER_SECOND,
    )


def against_peers(scratch: Path) -> None:
    go, junit, tap = (generated(scratch, name, MEGABYTES) for name in ("go-json", "junit", "tap"))
    gotestsum = Command(["gotestsum", "--format", "none", "--raw-command", "--", "cat", go], scratch)
    xmllint = Command(["xmllint", "--stream", "--noout", junit], scratch)
    tap_parser = Command([TOOLS / "tap-parser/node_modules/.bin/tap-parser", "--silent"], scratch, 1, stdin=tap)
    for log, peer_name, peer, at_least, runs in [
        (go, "gotestsum", gotestsum, 4, 3),
        (junit, "xmllint --stream", xmllint, 1 / 1.5, 5),
        (tap, "tap-parser", tap_parser, 20, 1),
    ]:
        (ours,), (theirs,) = medians(parse(log)), medians(peer, runs=runs, warm_up=False)
        faster(f"parse {MEGABYTES} MB of {log.name}", ours, peer_name, theirs, at_least)
        under(f"parse {MEGABYTES} MB of {log.name}: memory", parse(log).peak_mib(), MEMORY_MIB, "MiB")
    small, large = medians(parse(junit), parse(repeated(junit, 10, scratch / "large")), runs=1)
    under("parse 1 GB of junit: time over that of 100 MB", large / small, 12, "x")


def run(scratch: Path) -> None:
    against_peers(scratch)
    for name in ("go-text", "libtest", "pytest", "jest"):
        throughput(name, generated(scratch, name, TEXT_MEGABYTES), 1)
    for name in RECORDED:
        text, log = (CHECKOUT / "tests/fixtures/logs" / name).read_bytes(), scratch / "repeated"
        log.write_bytes(text * (TEXT_MEGABYTES * 10**6 // len(text)))
        throughput(f"short {name.split('/')[0]} runs", log, 0)
    noise = b"   Compiling serde_derive v1.0.230 (/home/dev/app/vendor/serde_derive) [==>  ] 12/340\n"
    (scratch / "noisy").write_bytes(noise * (TEXT_MEGABYTES * 10**6 // len(noise)) + b"1..1\nok 1\n")
    throughput("build noise", scratch / "noisy", 0)
