"""Listens to the runner's own result object, and reports each test."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import dropwhile, takewhile

# Bound now, before a test can mock them.
from os import getpid
from time import perf_counter
from typing import Any

from ..channel import Channel, Event
from ..explain import clip, explain, load_error

#: The methods of a result, with those of ours that hear of each call.
LISTENERS = {
    "startTest": "start",
    "stopTest": "stop",
    "addSuccess": "succeed",
    "addError": "fail",
    "addFailure": "fail",
    "addSubTest": "end_subtest",
    "addSkip": "skip",
    "addExpectedFailure": "fail_as_expected",
    "addUnexpectedSuccess": "succeed_unexpectedly",
}


class Reporter:
    def __init__(self, channel: Channel, tests: list[Any], result: Any, is_replayed: bool) -> None:
        self.channel = channel
        self.result = result
        #: Django's workers run the tests, and the result hears of a class only when it is over.
        self.is_replayed = is_replayed
        self.pending = {id(test): test for test in tests}
        self.remaining = Counter(test._verdikt["ns"] for test in tests)
        self.ns_ms: dict[str, float] = {}
        self.current: Any = None
        self.last: Any = None
        self.started = 0.0
        self.failures: list[Event] = []
        self.outcome: Event = {}
        self.is_capturing = False
        self.pid = getpid()
        for name, listener in LISTENERS.items():
            if hasattr(result, name):
                setattr(result, name, partial(self.hear, getattr(result, name), getattr(self, listener)))
        for stream in () if channel.settings["no-capture"] else (sys.stdout, sys.stderr):
            with suppress(AttributeError):
                vars(stream)["write"] = partial(self.write, stream.write)

    def hear(self, original: Any, listener: Any, *args: Any, **options: Any) -> Any:
        if getpid() != self.pid:
            return original(*args, **options)
        if listener == self.stop:
            # This prints what `--buffer` has held back, which is still the test's output.
            answer = original(*args, **options)
            listener(*args, *options.values())
        else:
            # The original prints the runner's dots, and cuts off the frames that hold an assertion's values.
            self.is_capturing = False
            listener(*args, *options.values())
            answer = original(*args, **options)
        self.is_capturing = self.current is not None
        return answer

    def write(self, original: Any, text: str) -> Any:
        test = self.current
        if not (self.is_capturing and test is not None and isinstance(text, str) and getpid() == self.pid):
            return original(text)
        self.channel.send({"event": "output", **test._verdikt, "text": clip(text)})
        return len(text)

    def expect_fixtures(self, test: Any) -> None:
        """Has the test's file blamed if the process hangs or ends before the next test starts."""
        if hasattr(test, "_verdikt"):
            self.channel.send({"event": "loading", "ns": test._verdikt["ns"], "timed": True})

    def start(self, test: Any) -> None:
        if hasattr(test, "_verdikt"):
            self.current, self.failures, self.outcome = test, [], {}
            self.open_namespace(test)
            self.channel.send({"event": "test-start", **test._verdikt})
            self.started = perf_counter()

    def stop(self, test: Any) -> None:
        if test is not self.current:
            return
        self.current = None
        if self.failures:
            is_error = any(failure["type"] == "error" for failure in self.failures)
            self.outcome = {"outcome": "errored" if is_error else "failed", "assertions": self.failures}
        unfinished = {"type": "error", "fault": True, "message": "it was interrupted before it had an outcome"}
        outcome = self.outcome or {"outcome": "errored", "assertions": [unfinished]}
        self.end(test, {**outcome, "ms": None if self.is_replayed else round((perf_counter() - self.started) * 1e3, 2)})
        # Within a class, a result can go with the next test's start.
        if self.is_replayed:
            self.channel.send()
        elif type(test) is not type(next(iter(self.pending.values()), None)):
            self.expect_fixtures(test)

    def succeed(self, _: Any) -> None:
        self.outcome = {"outcome": "passed"}

    def fail(self, test: Any, error: Any) -> None:
        if self.current is not None:
            self.failures.append(explain(error[1], None))
            return
        phase = str(test).partition(" ")[0] if self.is_fixture(test) else "tearDownClass"
        failure = {**explain(error[1], None), "type": "error", "fixture": True, "context": phase}
        # A failed teardown gives the test before it a second result, so that a retest meets it again.
        tests = self.kept_from_running(test) or [one for one in [self.last] if one is not None]
        for one in tests:
            self.end(one, {"outcome": "errored", "assertions": [failure]})
        self.channel.send(*([] if tests else [load_error(None, error[1])]))

    def end_subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self.failures.append({**explain(error[1], None), "context": subtest.id()[len(test.id()) :].strip()})

    def skip(self, test: Any, reason: object) -> None:
        skipped = {"outcome": "skipped", "reason": clip(str(reason))}
        if self.current is not None:
            self.outcome = skipped
        else:
            for one in self.kept_from_running(test):
                self.end(one, skipped)

    def fail_as_expected(self, test: Any, _: Any) -> None:
        self.skip(test, "expected failure")

    def succeed_unexpectedly(self, _: Any) -> None:
        self.failures.append({"type": "fail", "message": "it passed, although it is marked as an expected failure"})

    def is_fixture(self, test: Any) -> bool:
        return not hasattr(test, "_verdikt")

    def kept_from_running(self, test: Any) -> list[Any]:
        """The tests that a fixture such as `setUpClass (shop.tests.Cart)` was for, or a test that never started."""
        if not self.is_fixture(test):
            return [test] if id(test) in self.pending else []
        phase, _, owner = str(test).partition(" ")

        def is_owned(one: Any) -> bool:
            module, name = type(one).__module__, type(one).__qualname__
            return (phase, owner) in (("setUpModule", f"({module})"), ("setUpClass", f"({module}.{name})"))

        return list(takewhile(is_owned, dropwhile(lambda one: not is_owned(one), self.pending.values())))

    def open_namespace(self, test: Any) -> None:
        ns = test._verdikt["ns"]
        if ns not in self.ns_ms:
            self.ns_ms[ns] = 0
            self.channel.unsent.append({"event": "ns-start", "ns": ns})

    def end(self, test: Any, outcome: Event) -> None:
        self.open_namespace(test)
        self.last, ns = test, test._verdikt["ns"]
        self.channel.unsent.append({"event": "test-end", **test._verdikt, **outcome})
        self.ns_ms[ns] += outcome.get("ms") or 0
        if self.pending.pop(id(test), None) is not None:
            self.remaining[ns] -= 1
            if not self.remaining[ns]:
                self.channel.unsent.append({"event": "ns-end", "ns": ns, "ms": self.ns_ms[ns]})
