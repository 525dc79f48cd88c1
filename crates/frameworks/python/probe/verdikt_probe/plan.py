"""Collects only the files that the runner wants, and keeps the tests it picks. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import inspect
import os
from typing import Any, Generator, Sequence

import pytest

from .channel import Channel, Event
from .explain import load_error, relative, skip_reason
from .lines import extent
from .unchanged import Unchanged


def lines_of(item: pytest.Item, file: str, line: int | None) -> Event:
    doctest = getattr(item, "dtest", None)
    if doctest and line:
        return {"end-line": line + (doctest.docstring or "").count("\n")}
    classes = tuple(node.name for node in item.listchain() if isinstance(node, pytest.Class))
    return extent(str(item.path), classes, getattr(item, "originalname", item.name), file, line)


def location(item: pytest.Item) -> tuple[str, int | None]:
    """pytest is slow to tell it, and does not need it for a test that is left out. Its lines count from 0."""
    function = item.function if type(item) is pytest.Function else None
    # A decorator or a plugin may have given it another place.
    if inspect.isfunction(function) and vars(function).keys() <= {"pytestmark"}:
        code = function.__code__
        if code.co_filename == str(item.path):
            return code.co_filename, code.co_firstlineno - 1
    return item.location[:2]


def is_test_file(node: Any) -> bool:
    return isinstance(node, pytest.File) and not isinstance(node, pytest.Package)


class Planner:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.unchanged = Unchanged(channel)
        self.settings = channel.settings
        #: What pytest is to run, as `{ns, var}` by node id.
        self.tests: dict[str, Event] = {}
        self.planned: list[Event] = []
        self.deselected: list[pytest.Item] = []
        self.load_errors: list[Event] = []
        self.skipped: list[Event] = []
        self.wanted: dict[str, bool] = {}
        #: What all the parameters of a test function have in common.
        self.origins: dict[object, Event] = {}

    def wants(self, path: str) -> bool:
        ns = relative(path)
        if ns not in self.wanted:
            self.wanted[ns] = self.channel.ask(ns, {"event": "namespaces", "names": [ns]})[0]
        return self.wanted[ns]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        """pytest refuses a file among its arguments that has no collector."""
        config = session.config
        files = {word: os.path.abspath(word.partition("::")[0]) for word in config.args}
        config.args = [word for word in config.args if not os.path.isfile(files[word]) or self.wants(files[word])]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self) -> Generator[None, Any, None]:
        """A file that is left out must not look empty to other plugins: syrupy would drop its snapshots."""
        outcome = yield
        if not outcome.excinfo:
            outcome.force_result(
                [one for one in outcome.get_result() if not is_test_file(one) or self.wants(str(one.path))]
            )

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if is_test_file(collector) and not self.channel.is_shared:
            self.channel.send({"event": "loading", "ns": relative(collector.path)})

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.passed:
            return
        ns = relative(collector.path)
        if report.skipped:
            var = collector.nodeid.partition("::")[2] or "(module)"
            self.skipped.append({"ns": ns, "var": var, "outcome": "skipped", "reason": skip_reason(report)})
        else:
            error = report.call.excinfo.value if hasattr(report, "call") else RuntimeError(report.longreprtext)
            errors = self.load_errors if self.channel.is_shared else self.channel.unsent
            errors.append(load_error(ns if collector.path.is_file() else None, error))

    def pytest_deselected(self, items: Sequence[pytest.Item]) -> None:
        self.deselected.extend(items)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        yield
        # As with pytest's own `-m`, asking for a tag overrides the project's markers and nothing else.
        is_narrowed = self.settings["by-tag"] and (config.option.keyword or config.option.deselect)
        found = items + (self.deselected if self.channel.late_setting("by-test") and not is_narrowed else [])
        tests = [self.describe(item) for item in found]
        offered = tests + self.skipped + self.unchanged.tests
        offer = {"event": "offer", "tests": offered, "optional": [*range(len(items), len(found))]}
        picks = self.channel.ask("", *self.load_errors, offer)
        items[:] = [item for item, pick in zip(found, picks) if pick]
        self.planned = [{"ns": test["ns"], "var": test["var"]} for test, pick in zip(tests, picks) if pick]
        self.tests = {item.nodeid: test for item, test in zip(items, self.planned)}
        if self.settings["ranks"]:
            items.sort(key=lambda item: self.settings["ranks"].get(relative(item.path), 0))
        if self.channel.has_asked:
            picked = (test for test, pick in zip(self.skipped, picks[len(found) :]) if pick)
            self.channel.send(*({"event": "test-end", **test} for test in picked))

    def describe(self, item: pytest.Item) -> Event:
        key = (item.parent, item.originalname, id(item.function)) if type(item) is pytest.Function else item
        if key not in self.origins:
            self.origins[key] = self.origin(item)
        test = {**self.origins[key], "var": item.nodeid.partition("::")[2] or item.name}
        if self.settings["list"] or self.settings["by-test"]:
            test["tags"] = sorted({mark.name for mark in item.iter_markers()})
        return test

    def origin(self, item: pytest.Item) -> Event:
        file, line = location(item)
        test: Event = {"ns": relative(item.path), "file": os.path.join(item.config.rootpath, file)}
        if isinstance(line, int) and line >= 0:
            test["line"] = line + 1
        if self.settings["list"] or {test["ns"], relative(test["file"])} & {*self.settings["at-lines"]}:
            test.update(lines_of(item, os.path.normpath(test["file"]), test.get("line")))
        test["file"] = relative(test["file"])
        if self.settings["list"] or self.settings["by-test"]:
            function = getattr(item, "function", None)
            test["doc"] = function and inspect.getdoc(function)
        return test
