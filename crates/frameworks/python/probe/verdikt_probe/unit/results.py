"""Listens to the runner's own result object, and reports each test.

A test that passes may take ten microseconds, so its events are put together as text, and cost one write.
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import dropwhile, takewhile
from json.encoder import encode_basestring as quote

# Bound now, before a test can mock them.
from time import perf_counter_ns

from ..channel import Channel, Event, encode
from ..explain import clip, explain, load_error
from .plan import UNLABELLED, is_picked

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: The methods of a result, with those of ours that hear of each call.
LISTENERS = {
    "addError": "fail",
    "addFailure": "fail",
    "addSubTest": "end_subtest",
    "addSkip": "skip",
    "addExpectedFailure": "fail_as_expected",
    "addUnexpectedSuccess": "succeed_unexpectedly",
}


def members(event: Event) -> str:
    return encode(event)[1:-1]


PASSED = members({"outcome": "passed"})
INTERRUPTION = {"type": "error", "fault": True, "message": "it was interrupted before it had an outcome"}
UNFINISHED = members({"outcome": "errored", "assertions": [INTERRUPTION]})


class Reporter:
    def __init__(self, channel: Channel, tests: list[Any], result: Any, is_replayed: bool) -> None:
        self.channel = channel
        self.result = result
        #: Django's workers run the tests, and the result hears of a class only when it is over.
        self.is_replayed = is_replayed
        self.pending = {id(test): test for test in tests}
        self.last_of_class = {id(one) for one, after in zip(tests, [*tests[1:], None]) if type(one) is not type(after)}
        self.remaining = dict(Counter(test._verdikt[0] for test in tests))
        self.ns_micros: dict[str, int] = {}
        self.current: Any = None
        self.last: Any = None
        self.started = 0
        self.failures: list[Event] = []
        self.outcome = UNFINISHED
        self.unsent = ""
        self.is_capturing = False
        self.is_forked = False
        os.register_at_fork(after_in_child=partial(setattr, self, "is_forked", True))
        for name, own in LISTENERS.items():
            if hasattr(result, name):
                setattr(result, name, partial(self.hear, getattr(self, own), getattr(result, name)))
        # These are called for every test, and so directly.
        self.own_start, result.startTest = result.startTest, self.start
        self.own_succeed, result.addSuccess = result.addSuccess, self.succeed
        self.own_stop, result.stopTest = result.stopTest, self.stop
        # A dot costs as much as our own write, and nobody sees it come.
        if getattr(result, "dots", False) and not channel.settings["no-capture"]:
            result.dots = False
        for stream in () if channel.settings["no-capture"] else (sys.stdout, sys.stderr):
            with suppress(AttributeError):
                vars(stream)["write"] = partial(self.write, stream.write)

    def send(self, *events: Event) -> None:
        """Writes whatever is unsent, and then these. A process that a test has forked stays silent."""
        lines, self.unsent = self.unsent + "".join(f"{encode(event)}\n" for event in events), ""
        if not self.is_forked:
            self.channel.write_text(lines)

    def hear(self, listener: Any, original: Any, *args: Any, **options: Any) -> Any:
        # The original prints the runner's dots, and cuts off the frames that hold an assertion's values.
        self.is_capturing = False
        listener(*args, *options.values())
        answer = original(*args, **options)
        self.is_capturing = self.current is not None
        return answer

    def write(self, original: Any, text: str) -> Any:
        test = self.current
        if not (self.is_capturing and test is not None and isinstance(text, str)) or self.is_forked:
            return original(text)
        # Any thread may print, so this leaves `unsent` alone.
        self.channel.write_text(f'{{"event":"output",{test._verdikt[1]},"text":{encode(clip(text))}}}\n')
        return len(text)

    def expect_fixtures(self, test: Any) -> None:
        """Has the test's file blamed if the process hangs or ends before the next test starts."""
        if is_picked(test):
            self.unsent += f'{{"event":"loading","ns":{quote(test._verdikt[0])},"timed":true}}\n'
            self.send()

    def start(self, test: Any) -> None:
        self.is_capturing = False
        ns, name = getattr(test, "_verdikt", UNLABELLED)
        if name and not self.is_forked:
            self.current, self.failures, self.outcome = test, [], UNFINISHED
            if ns not in self.ns_micros:
                self.open_namespace(ns)
            self.channel.write_text(f'{self.unsent}{{"event":"test-start",{name}}}\n')
            self.unsent, self.started = "", perf_counter_ns()
        self.own_start(test)
        self.is_capturing = self.current is not None

    def succeed(self, test: Any, *args: Any, **options: Any) -> None:
        self.outcome, self.is_capturing = PASSED, False
        self.own_succeed(test, *args, **options)
        self.is_capturing = self.current is not None

    def stop(self, test: Any) -> None:
        # This prints what `--buffer` has held back, which is still the test's output.
        self.own_stop(test)
        if test is not self.current:
            return
        micros = (perf_counter_ns() - self.started) // 1000
        self.is_capturing, self.current = False, None
        if self.failures:
            is_error = any(failure["type"] == "error" for failure in self.failures)
            self.outcome = members({"outcome": "errored" if is_error else "failed", "assertions": self.failures})
        if self.is_replayed:
            self.end(test, self.outcome)
            return self.send()
        self.end(test, f'{self.outcome},"ms":{micros}e-3', micros)
        # Within a class, a result can go with the next test's start.
        if id(test) in self.last_of_class:
            self.expect_fixtures(test)

    def fail(self, test: Any, error: Any) -> None:
        if self.current is not None:
            self.failures.append(explain(error[1], None))
            return
        phase = "tearDownClass" if is_picked(test) else str(test).partition(" ")[0]
        failure = {**explain(error[1], None), "type": "error", "fixture": True, "context": phase}
        # A failed teardown gives the test before it a second result, so that a retest meets it again.
        tests = self.kept_from_running(test) or [one for one in [self.last] if one is not None]
        for one in tests:
            self.end(one, members({"outcome": "errored", "assertions": [failure]}))
        self.send(*([] if tests else [load_error(None, error[1])]))

    def end_subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self.failures.append({**explain(error[1], None), "context": subtest.id()[len(test.id()) :].strip()})

    def skip(self, test: Any, reason: object) -> None:
        skipped = members({"outcome": "skipped", "reason": clip(str(reason))})
        if self.current is not None:
            self.outcome = skipped
        else:
            for one in self.kept_from_running(test):
                self.end(one, skipped)

    def fail_as_expected(self, test: Any, _: Any) -> None:
        self.skip(test, "expected failure")

    def succeed_unexpectedly(self, _: Any) -> None:
        self.failures.append({"type": "fail", "message": "it passed, although it is marked as an expected failure"})

    def kept_from_running(self, test: Any) -> list[Any]:
        """The tests that a fixture such as `setUpClass (shop.tests.Cart)` was for, or a test that never started."""
        if is_picked(test):
            return [test] if id(test) in self.pending else []
        phase, _, owner = str(test).partition(" ")

        def is_owned(one: Any) -> bool:
            module, name = type(one).__module__, type(one).__qualname__
            return (phase, owner) in (("setUpModule", f"({module})"), ("setUpClass", f"({module}.{name})"))

        return list(takewhile(is_owned, dropwhile(lambda one: not is_owned(one), self.pending.values())))

    def open_namespace(self, ns: str) -> None:
        self.ns_micros[ns] = 0
        self.unsent += f'{{"event":"ns-start","ns":{quote(ns)}}}\n'

    def end(self, test: Any, outcome: str, micros: int = 0) -> None:
        self.last, (ns, name) = test, test._verdikt
        if ns not in self.ns_micros:
            self.open_namespace(ns)
        self.unsent += f'{{"event":"test-end",{name},{outcome}}}\n'
        self.ns_micros[ns] += micros
        if self.pending.pop(id(test), None) is not None:
            self.remaining[ns] -= 1
            if not self.remaining[ns]:
                self.unsent += f'{{"event":"ns-end","ns":{quote(ns)},"ms":{self.ns_micros[ns]}e-3}}\n'
