"""genlog.py FORMAT MEGABYTES > FILE: a test log of that size, the same every time.

About 1% of its tests fail and 2% are skipped. Their true counts go to stderr as JSON.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple
from xml.sax.saxutils import escape, quoteattr

NOUNS = ["Cart", "Order", "Invoice", "User", "Session", "Token", "Cache", "Index", "Query", "Route"]
NOUNS += ["Config", "Upload"]
VERBS = ["Create", "Update", "Delete", "Parse", "Merge", "Render", "Validate", "Retry", "Expire", "List"]
CASES = ["empty", "single", "unicode_é", "nil_input", "large", "duplicate_key", "a<b", 'with_"quotes"']


class Leaf(NamedTuple):
    name: str
    outcome: str
    seconds: float
    line: int
    log: str | None


class Test(NamedTuple):
    name: str
    is_group: bool
    leaves: list[Leaf]

    @property
    def outcome(self) -> str:
        return "failed" if any(leaf.outcome == "failed" for leaf in self.leaves) else "passed"


class Source:
    """Makes up tests until enough has been written."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self.written = 0
        self.counts: Counter[str] = Counter()
        # Of the generator's methods, only this one is stable across Python versions.
        self.unit = random.Random(1).random

    def below(self, bound: int) -> int:
        return int(self.unit() * bound)

    def pick(self, items: list[str]) -> str:
        return items[self.below(len(items))]

    def leaf(self, name: str) -> Leaf:
        roll = self.unit()
        outcome = "failed" if roll < 0.01 else "skipped" if roll < 0.03 else "passed"
        self.counts[outcome] += 1
        log = f"request id={self.below(2**32):08x} took {self.below(900)}ms" if self.below(5) == 0 else None
        return Leaf(name, outcome, self.below(60) / 1000, 10 + self.below(400), log)

    def test(self, number: int) -> Test:
        name = f"Test{self.pick(NOUNS)}{self.pick(VERBS)}{number}"
        is_group = self.below(4) == 0
        names = CASES[: 2 + self.below(7)] if is_group else [name]
        return Test(name, is_group, [self.leaf(case) for case in names])

    def suites(self) -> Iterator[tuple[str, list[Test]]]:
        number = 0
        while self.written < self.limit:
            number += 1
            yield f"{self.pick(NOUNS)}{number}", [self.test(at) for at in range(40)]


def flat(tests: list[Test], joined: str = "{}[{}]") -> list[Leaf]:
    return [
        leaf._replace(name=joined.format(test.name, leaf.name)) if test.is_group else leaf
        for test in tests
        for leaf in test.leaves
    ]


def go_events(source: Source) -> Iterator[tuple[str, str, str, str]]:
    """Each event's package, action, test and output."""
    for suite, tests in source.suites():
        package = f"example.com/app/internal/{suite.lower()}"
        yield package, "start", "", ""
        for test in tests:
            if test.is_group:
                yield package, "run", test.name, f"=== RUN   {test.name}\n"
            for name, outcome, seconds, line, log in flat([test], "{}/{}"):
                yield package, "run", name, f"=== RUN   {name}\n"
                said = [f"app_test.go:{line - 2}: {log}"] if log else []
                if outcome == "failed":
                    said += [f"app_test.go:{line}: mismatch (-want +got):", f"    -\t{line},", "    +\t0,"]
                if outcome == "skipped":
                    said += [f"app_test.go:{line}: needs a database"]
                yield from ((package, "", name, f"    {text}\n") for text in said)
                yield package, outcome[:4], name, f"--- {outcome[:4].upper()}: {name} ({seconds:.2f}s)\n"
            if test.is_group:
                yield (
                    package,
                    test.outcome[:4],
                    test.name,
                    f"--- {test.outcome[:4].upper()}: {test.name} (0.10s)\n",
                )
        failed = any(test.outcome == "failed" for test in tests)
        yield package, "", "", "FAIL\n" if failed else "PASS\n"
        yield (
            package,
            "fail" if failed else "pass",
            "",
            f"{'FAIL' if failed else 'ok  '}\t{package}\t2.104s\n",
        )


def go_json(source: Source) -> Iterator[str]:
    for package, action, test, output in go_events(source):
        is_result = action in ("pass", "fail", "skip")
        own = [{"Action": action, **({"Elapsed": 0.02} if is_result else {})}] if action else []
        printed = [{"Action": "output", "Output": output}] if output else []
        for event in printed + own if is_result else own + printed:
            head = {"Time": "2025-01-01T00:00:00.000123Z", "Action": event["Action"], "Package": package}
            fields = {**head, **({"Test": test} if test else {}), **event}
            yield json.dumps(fields, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c") + "\n"


def go_text(source: Source) -> Iterator[str]:
    return (output for *_, output in go_events(source))


def junit(source: Source) -> Iterator[str]:
    frames = "\tat org.junit.runners.ParentRunner.run(ParentRunner.java:413)\n" * 10
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="app">\n'
    for suite, tests in source.suites():
        cls, cases = f"com.example.app.{suite}Test", flat(tests)
        yield f'  <testsuite name="{cls}" tests="{len(cases)}" time="2.104" timestamp="2025-01-01T00:00:00">\n'
        for name, outcome, seconds, line, log in cases:
            body = '      <skipped message="needs a database"/>\n' if outcome == "skipped" else ""
            if outcome == "failed":
                message = f"expected: <{line}> but was: <0>"
                body = f'      <failure message={quoteattr(message)} type="java.lang.AssertionError">'
                body += f"java.lang.AssertionError: {escape(message)}\n"
                body += f"\tat {cls}.{name.split('[')[0]}({suite}Test.java:{line})\n{frames}</failure>\n"
            if log:
                body += f"      <system-out><![CDATA[{log}\n]]></system-out>\n"
            head = f'    <testcase name={quoteattr(name)} classname="{cls}" time="{seconds:.3f}"'
            yield f"{head}>\n{body}    </testcase>\n" if body else f"{head}/>\n"
        yield "  </testsuite>\n"
    yield "</testsuites>\n"


def tap_point(indent: str, number: int, leaf: Leaf) -> str:
    name, outcome, seconds, line, log = leaf
    lines = ([f"# {log}"] if log else []) + ([f"# Subtest: {name}"] if line else [])
    skip = " # SKIP needs a database" if outcome == "skipped" else ""
    lines += [f"{'not ok' if outcome == 'failed' else 'ok'} {number} - {name}{skip}"]
    lines += ["  ---", f"  duration_ms: {seconds * 1000:.3f}"]
    if outcome == "failed" and line:
        where = f"/home/dev/app/test/app.test.js:{line}:5"
        lines += [f"  location: '{where}'", "  error: |-", "    Expected values to be strictly equal:"]
        lines += [f"    0 !== {line}", f"  expected: {line}", "  actual: 0"]
        lines += ["  stack: |-", f"    TestContext.<anonymous> ({where})"]
    return "".join(f"{indent}{text}\n" for text in [*lines, "  ..."])


def tap(source: Source) -> Iterator[str]:
    """In the style of node --test, with a YAML block after every point."""
    yield "TAP version 13\n"
    number = 0
    for number, test in enumerate((test for _, tests in source.suites() for test in tests), 1):
        if test.is_group:
            yield f"# Subtest: {test.name}\n"
            yield from (tap_point("    ", at, leaf) for at, leaf in enumerate(test.leaves, 1))
            yield f"    1..{len(test.leaves)}\n"
        yield tap_point("", number, Leaf(test.name, test.outcome, 0.1, 0, None) if test.is_group else test.leaves[0])
    yield f"1..{number}\n"


def libtest(source: Source) -> Iterator[str]:
    words = {"passed": "ok", "failed": "FAILED", "skipped": "ignored"}
    for suite, tests in source.suites():
        cases = flat(tests, "{}::{}")
        count, failed = (
            Counter(case.outcome for case in cases),
            [it for it in cases if it.outcome == "failed"],
        )
        yield f"     Running tests/{suite}.rs (target/debug/deps/{suite}-31919705b330f164)\n"
        yield f"\nrunning {len(cases)} tests\n"
        yield from (f"test {case.name} ... {words[case.outcome]}\n" for case in cases)
        for name, _, _, line, _ in failed:
            yield f"\n---- {name} stdout ----\n\nthread '{name}' panicked at tests/{suite}.rs:{line}:5:\n"
            yield f"assertion `left == right` failed\n  left: 0\n right: {line}\n"
        yield "\nfailures:\n" * bool(failed) + "".join(f"    {case.name}\n" for case in failed)
        yield f"\ntest result: {'FAILED' if failed else 'ok'}. {count['passed']} passed; {len(failed)} failed; "
        yield f"{count['skipped']} ignored; 0 measured; 0 filtered out; finished in 0.02s\n\n"


def pytest(source: Source) -> Iterator[str]:
    failed = []
    yield " test session starts ".center(80, "=") + "\n\n"
    for suite, tests in source.suites():
        for case in flat(tests):
            yield f"tests/test_{suite}.py::{case.name} {case.outcome.upper()}".ljust(73) + " [ 50%]\n"
            failed += [(f"tests/test_{suite}.py", case)] if case.outcome == "failed" else []
    yield " FAILURES ".center(80, "=") + "\n"
    for file, (name, _, _, line, _) in failed:
        yield (f" {name} ".center(80, "_") + f"\n\n>       assert total == {line}\nE       assert 0 == {line}\n")
        yield f"\n{file}:{line}: AssertionError\n"
    yield " short test summary info ".center(80, "=") + "\n"
    yield from (f"FAILED {file}::{case.name} - assert 0 == {case.line}\n" for file, case in failed)
    yield "=== {failed} failed, {passed} passed, {skipped} skipped in 9.00s ===\n".format_map(source.counts)


def jest(source: Source) -> Iterator[str]:
    marks = {"passed": "✓", "failed": "✕", "skipped": "○ skipped"}
    for suite, tests in source.suites():
        cases = flat(tests)
        failed = [case for case in cases if case.outcome == "failed"]
        yield f"{'FAIL' if failed else 'PASS'} tests/{suite}.test.js\n  {suite}\n"
        yield from (f"    {marks[case.outcome]} {case.name} (2 ms)\n" for case in cases)
        for name, _, _, line, _ in failed:
            yield f"\n  ● {suite} › {name}\n\n    expect(received).toBe(expected)\n\n    Expected: {line}\n"
            yield f"    Received: 0\n\n      at Object.toBe (tests/{suite}.test.js:{line}:5)\n"
        yield "\n"
    yield "Test Suites: 1 failed, 1 total\n"
    yield "Tests:       {failed} failed, {skipped} skipped, {passed} passed\n".format_map(source.counts)


FORMATS: dict[str, Callable[[Source], Iterator[str]]] = {
    "go-json": go_json,
    "junit": junit,
    "tap": tap,
    "go-text": go_text,
    "libtest": libtest,
    "pytest": pytest,
    "jest": jest,
}


def write(name: str, megabytes: float, file: BinaryIO) -> Counter[str]:
    """Writes a log, and returns how many of its tests passed, failed and were skipped."""
    source = Source(megabytes * 10**6)
    for text in FORMATS[name](source):
        source.written += file.write(text.encode())
    return source.counts


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in FORMATS:
        sys.exit(f"{__doc__}\nFormats: {', '.join(FORMATS)}")
    print(json.dumps(write(sys.argv[1], float(sys.argv[2]), sys.stdout.buffer)), file=sys.stderr)
