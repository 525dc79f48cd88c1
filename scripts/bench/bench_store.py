"""The cache stage alone, on JSON Lines: what it adds to a run, and how it answers with a full store."""

import json
from pathlib import Path

from harness import Command, medians, overhead, under


def stream(path: Path, namespaces: int, each: int, outcome: str = "passed") -> Path:
    """Writes a run of `each` tests in each of so many namespaces."""
    failure = {"type": "fail", "expected": "{:total 5}", "actual": "{:total 4}", "file": "test/a.clj", "line": 11}
    events: list[dict[str, object]] = [{"event": "source-start", "suite": {"framework": "clojure", "root": "."}}]
    for group in range(namespaces):
        ns = f"shop.module-{group}-test"
        for number in range(each):
            name = {"ns": ns, "var": f"handles-case-{number * 7919 + group}"}
            result = {"outcome": outcome, "ms": number % 97 / 13, "file": f"test/module_{group}.clj", "line": number}
            assertions = [{"type": "pass"} if outcome == "passed" else failure]
            events.append({"event": "test-end", **name, **result, "assertions": assertions})
        events.append({"event": "inputs", "ns": ns, "digest": f"{group:032x}"})
    events.append({"event": "covered"})
    run = [{"event": "run-start", "protocol": 1}, *({**one, "source": 1} for one in events), {"event": "run-end"}]
    path.write_text("".join(json.dumps(event) + "\n" for event in run))
    return path


def cache(project: Path, stdin: Path, *args: str) -> Command:
    project.mkdir(exist_ok=True)
    return Command(["verdikt-cache", "--project", project, *args], project, stdin=stdin)


def run(scratch: Path) -> None:
    one = stream(scratch / "one.jsonl", 1, 1)
    ours, idle = medians(cache(scratch / "one", one), Command(["verdikt-cache", "--version"], scratch), runs=101)
    overhead("store 1 test", ours, "starting the process", idle, 0, 2)

    for case, namespaces, each, outcome, limit in [
        ("10,000 tests", 200, 50, "passed", 50),
        ("10,000 tests in one namespace", 1, 10_000, "passed", 50),
        ("10,000 failures", 200, 50, "failed", 100),
        ("100,000 tests", 2000, 50, "passed", 500),
    ]:
        large = cache(scratch / case, stream(scratch / "large.jsonl", namespaces, each, outcome))
        under(f"store {case}", medians(large, runs=11)[0] * 1000, limit, "ms")
    under(f"memory to store {case}", large.peak_mib(), 64, "MiB")

    full = scratch / "full"
    usual = cache(full, stream(scratch / "usual.jsonl", 20, 10))
    for _ in range(1000):
        usual.run()
    question = scratch / "question.json"
    asked = {"outstanding": True, "passed": True, "timings": True, "test": "shop.module-3-test/handles-case-3"}
    question.write_text(json.dumps(asked))
    commands = {
        "store 1 test": cache(full, one),
        "query": cache(full, question, "query"),
        "show": cache(full, one, "show", "500"),
        "history": cache(full, one, "history"),
    }
    for case, seconds in zip(commands, medians(*commands.values(), runs=51), strict=True):
        under(f"{case}, with 1,000 stored runs", seconds * 1000, 5, "ms")
