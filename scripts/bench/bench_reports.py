"""Every format on a large run, from JSON Lines to the last byte."""

import json
import random
from pathlib import Path

from harness import Command, medians, under

FORMATS = "verdict edn events report pretty junit tap ctrf github markdown html".split()


def failure(rng: random.Random, file: str) -> dict[str, object]:
    """Half are unequal maps of twelve lines, and half are exceptions thirty frames deep."""
    if rng.random() < 0.5:
        expected = [f' :item-{key} {{:sku "{rng.getrandbits(32):x}", :cents {key}}}' for key in range(12)]
        actual = [line.replace(":cents 7", ":cents 70") for line in expected]
        return {"type": "fail", "expected": "\n".join(expected), "actual": "\n".join(actual), "file": file, "line": 9}
    frames = [{"name": f"shop.core/step-{n}", "file": file, "line": n + 1, "project": n < 4} for n in range(30)]
    cause = {"class": "java.lang.IllegalStateException", "message": "out of stock", "stacktrace": frames}
    return {"type": "error", "error": "java.lang.IllegalStateException: out of stock", "causes": [cause]}


def write_run(path: Path, tests: int, failures: int) -> Path:
    rng = random.Random(tests + failures)
    failing = set(rng.sample(range(tests), failures))
    workers = [0.0] * 4
    with path.open("w") as out:
        print(json.dumps({"event": "run-start", "protocol": 1}), file=out)
        for n in range(tests):
            ms, file = round(rng.expovariate(0.2), 3), f"test/shop/part{n // 100}_test.clj"
            test = {"ns": f"shop.part{n // 100}-test", "var": f"handles-case-{n}", "file": file, "line": 5}
            times = {"ms": ms, "start-ms": round(workers[n % 4], 3), "history": ["passed"] * 5}
            workers[n % 4] += ms
            result: dict[str, object] = {"outcome": "passed", "assertions": [{"type": "pass"}]}
            if n in failing:
                result = {"outcome": "failed", "assertions": [failure(rng, file)], "output": "connecting\n" * 5}
            print(json.dumps({"event": "test-end", **test, **times, **result}), file=out)
        print(json.dumps({"event": "run-end", "ms": max(workers)}), file=out)
    return path


def run(scratch: Path) -> None:
    cases = {
        "100,000 results": write_run(scratch / "large.jsonl", 100_000, 100),
        "10,000 failures": write_run(scratch / "red.jsonl", 10_000, 10_000),
    }
    for case, events in cases.items():
        for name in FORMATS:
            command = Command(["verdikt-reporter", "--format", name, "--limit", "0"], scratch, 1, events)
            under(f"{name}, {case}", medians(command, runs=3)[0], 1, "s")
    pretty = Command(["verdikt-reporter"], scratch, 1, cases["100,000 results"])
    under("pretty, memory for 100,000 results", pretty.peak_mib(), 20, "MiB")
