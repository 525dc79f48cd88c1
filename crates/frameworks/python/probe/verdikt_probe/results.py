"""Gathers the reports of a test's phases and subtests into one result. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import pytest

from .channel import Channel, Event
from .explain import Comparison, clip, explain, retell, skip_reason
from .fixtures import Fixtures
from .plan import Planner

TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m")


class Reporter:
    def __init__(self, channel: Channel, planner: Planner, fixtures: Fixtures) -> None:
        self.channel = channel
        self.planner = planner
        self.fixtures = fixtures
        self.reports: dict[str, list[pytest.TestReport]] = {}
        #: By the identity of the report.
        self.failures: dict[int, Event] = {}
        self.culprits: dict[int, set[str]] = {}
        self.comparison: Comparison | None = None
        self.remaining: Counter[str] = Counter()
        self.ns_ms: dict[str, float] = {}
        self.last_ns = ""
        #: pytest's own reporter, if it shows which file is running.
        self.terminal: Any = None

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.session = session
        terminal: Any = session.config.pluginmanager.get_plugin("terminalreporter")
        self.terminal = terminal if type(terminal).__module__ == "_pytest.terminal" and terminal.showfspath else None
        self.remaining.update(test["ns"] for test in self.planner.planned)

    def test(self, nodeid: str) -> Event:
        ns, _, var = nodeid.partition("::")
        return self.planner.tests.get(nodeid) or {"ns": ns, "var": var}

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        test = self.test(nodeid)
        if self.terminal:
            # It would work out the file's name for each test, and show it only for the first.
            self.terminal.showfspath, self.last_ns = test["ns"] != self.last_ns, test["ns"]
        if test["ns"] not in self.ns_ms:
            self.ns_ms[test["ns"]] = 0
            self.channel.unsent.append({"event": "ns-start", "ns": test["ns"]})
        self.channel.send({"event": "test-start", **test})
        self.reports.setdefault(nodeid, [])

    def pytest_assertrepr_compare(self, config: pytest.Config, op: str, left: object, right: object) -> None:
        # pytest would cut an explanation to a few lines, and does not say whose it is.
        plugins = config.pluginmanager
        others = plugins.subset_hook_caller("pytest_assertrepr_compare", [self, plugins.get_plugin("assertion")])
        explanations = ["\n".join(lines) for lines in others(config=config, op=op, left=left, right=right) if lines]
        explanation = TERMINAL_CODES.sub("", explanations[0]) if explanations else None
        self.comparison = Comparison(left, right, explanation) if op == "==" or explanation else None

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any], report: object) -> None:
        if call.excinfo and call.when != "collect":
            self.failures[id(report)] = explain(call.excinfo.value, self.comparison)
            self.culprits[id(report)] = self.fixtures.culprits(call.excinfo.value, node, call.when)
        self.comparison = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.setdefault(report.nodeid, []).append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any, config: pytest.Config) -> tuple[str, str, str] | None:
        """Spares a plain pass its dot, which costs a write and is shown to nobody."""
        is_plain = report.passed and not self.failures and not hasattr(report, "wasxfail") and not is_subtest(report)
        if is_plain and getattr(config.option, "verbose", 0) <= 0:
            return "passed" if report.when == "call" else "", "", ""
        return None

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        test, reports = self.test(nodeid), self.reports.pop(nodeid, [])
        # pytest-rerunfailures is about to start the test again.
        retried = [report for report in reports if str(report.outcome) == "rerun"]
        if retried:
            failed = self.result(test, reports, [self.failure(report) for report in retried])
            self.channel.unsent.append({**failed, "retried": True, "output": printed(reports)})
        elif reports:
            self.end(test, reports)
        if not self.reports:
            self.failures.clear()
            self.culprits.clear()
        # Alone, a result can go with the next test's start. A worker may wait long for that.
        if self.channel.is_shared or not self.remaining[test["ns"]]:
            self.channel.send()

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """Quitting the debugger ends the session before the test."""
        if "Quitting debugger" not in str(excinfo.value):
            return
        self.session.shouldstop = reason = "the debugger was quit"
        for nodeid, reports in self.reports.items():
            # A fixture that freezes the clock spoils the set-up's time, and only its teardown makes up for that.
            for report in reports:
                report.duration = 0
            if any(report.failed for report in reports):
                self.end(self.test(nodeid), reports)
            else:
                fault = {"type": "error", "fault": True, "message": reason}
                self.channel.send(self.result(self.test(nodeid), reports, [fault]))

    def result(self, test: Event, reports: list[pytest.TestReport], failures: list[Event]) -> Event:
        ms = round(sum([report.duration for report in reports if not is_subtest(report)]) * 1000, 2)
        result = {"event": "test-end", **test, "outcome": "passed", "ms": ms}
        skips = [report for report in reports if report.skipped and not is_subtest(report)]
        if failures:
            is_error = any(failure["type"] == "error" for failure in failures)
            result.update(outcome="errored" if is_error else "failed", assertions=failures)
        elif skips:
            result.update(outcome="skipped", reason=skip_reason(skips[0]))
        elif all(report.when != "call" for report in reports):
            result.update(outcome="skipped", reason="pytest only set it up")
        return result

    def end(self, test: Event, reports: list[pytest.TestReport]) -> None:
        ns, unsent = test["ns"], self.channel.unsent
        failures = [own for report in reports if report.failed and not is_echo(report) for own in self.blame(report)]
        result, text = self.result(test, reports, failures), printed(reports)
        if text:
            unsent.append({"event": "output", **test, "text": text})
            result["output"] = text if getattr(reports[-1], "rerun", 0) else None
        unsent.append(result)
        self.ns_ms[ns] = self.ns_ms.get(ns, 0) + result["ms"]
        self.remaining[ns] -= 1
        if not self.remaining[ns]:
            unsent.append({"event": "ns-end", "ns": ns, "ms": self.ns_ms[ns]})

    def blame(self, report: pytest.TestReport) -> list[Event]:
        """Errors the earlier tests whose fixture has failed, and returns what is left for this one."""
        failure, culprits = self.failure(report), self.culprits.get(id(report), {report.nodeid})
        for other in sorted(culprits - {report.nodeid}):
            errored = {"outcome": "errored", "assertions": [{**failure, "context": "teardown"}]}
            self.channel.unsent.append({"event": "test-end", **self.test(other), **errored})
        return [failure] if report.nodeid in culprits or report.when != "teardown" else []

    def failure(self, report: Any) -> Event:
        failure = self.failures.get(id(report), {})
        if "file" not in failure:
            failure = retell(report)
        if report.when != "call":
            return {**failure, "type": "error", "fixture": True, "context": report.when}
        if is_subtest(report):
            return {**failure, "context": report.head_line.partition(" ")[2]}
        return failure


def printed(reports: list[pytest.TestReport]) -> str | None:
    # Each report repeats the sections of those before it.
    sections = dict.fromkeys(section for report in reports for section in report.sections)
    return clip("".join(text if text.endswith("\n") else text + "\n" for _, text in sections if text)) or None


def is_subtest(report: pytest.TestReport) -> bool:
    return hasattr(report, "context") and "subtest" in type(report).__name__.lower()


def is_echo(report: pytest.TestReport) -> bool:
    """Whether the report only says that subtests have failed."""
    return isinstance(report.longrepr, str) and report.longrepr.rstrip("s").endswith(" failed subtest")
