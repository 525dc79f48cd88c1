"""Joins unittest's loader and suites to the channel, whichever runner uses them."""

from __future__ import annotations

import atexit
import os
import sys
import unittest
from contextlib import contextmanager

from ..channel import Channel, hide_probe
from ..explain import load_error, relative
from .plan import Planner, assign
from .results import Reporter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator


def wrap(owner: Any, name: str, hook: Callable[..., Any]) -> None:
    """The hook is called in place of the function, with that as its first argument."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **options: hook(original, *args, **options))


class Hooks:
    def __init__(self) -> None:
        self.planner: Planner | None = None
        self.reporter: Reporter | None = None
        #: The test file that is being imported.
        self.loading: str | None = None
        #: Tests may load and run suites of their own, which are none of the runner's business.
        self.is_running = False
        self.has_finished = False
        self.is_stopped = False
        self.pid = os.getpid()

    def install(self) -> None:
        wrap(unittest.TestLoader, "_find_test_path", self.find)
        wrap(unittest.TestLoader, "loadTestsFromName", self.load_by_name)
        wrap(unittest.loader, "_make_failed_test", self.fail_to_load)
        wrap(unittest.BaseTestSuite, "__call__", self.run)
        wrap(unittest.TestSuite, "run", self.run)
        self.follow_fixtures(unittest.TestSuite)

    def connect(self) -> Planner | None:
        """Takes the channel only once tests are sought, as this process may be a launcher such as poetry."""
        channel = None if self.planner else Channel.from_environment()
        if channel:
            hide_probe()
            self.planner = Planner(channel)
            atexit.register(self.end, channel)
            if "django.test.runner" in sys.modules:
                wrap(sys.modules["django.test.runner"].DiscoverRunner, "get_databases", self.choose_databases)
        return None if self.is_running else self.planner

    def find(self, original: Any, loader: Any, path: str, pattern: str, *args: Any, **options: Any) -> Any:
        planner = self.connect()
        name = os.path.basename(path)
        is_test_file = name.endswith(".py") and name[:-3].isidentifier() and loader._match_path(name, path, pattern)
        if not planner or self.loading or not is_test_file:
            return original(loader, path, pattern, *args, **options)
        ns = relative(path)
        if not planner.may_load(ns):
            return None, False
        self.loading = ns
        try:
            found = original(loader, path, pattern, *args, **options)
        finally:
            self.loading = None
        assign(found[0] or [], ns)
        return found

    def load_by_name(self, original: Any, *args: Any, **options: Any) -> Any:
        self.connect()
        return original(*args, **options)

    def fail_to_load(self, original: Any, name: str, exception: BaseException, *args: Any) -> Any:
        """unittest keeps only the text of the error, in a test that stands for what did not load."""
        suite, message = original(name, exception, *args)
        if not self.is_running:
            for test in suite:
                test._verdikt_error = load_error(self.loading, sys.exc_info()[1] or exception)
        return suite, message

    def choose_databases(self, original: Any, runner: Any, suite: Any) -> Any:
        """Selects before Django makes its databases, so that it makes none for the tests that are left out."""
        if self.planner and not self.is_running:
            self.planner.select(suite)
        return original(runner, suite)

    def run(self, original: Any, suite: Any, result: Any, *args: Any, **options: Any) -> Any:
        planner = None if self.is_running or self.loading else self.connect()
        if not planner:
            return original(suite, result, *args, **options)
        with self.reporting(planner, suite, result):
            return original(suite, result, *args, **options)

    @contextmanager
    def reporting(self, planner: Planner, suite: Any, result: Any) -> Iterator[None]:
        channel = planner.channel
        if channel.settings["fail-fast"]:
            result.failfast = suite.failfast = True
        is_replayed = hasattr(suite, "subsuites")
        reporter = self.reporter = Reporter(channel, planner.select(suite), result, is_replayed)
        self.is_running, self.has_finished = True, False
        try:
            yield
        finally:
            self.is_running = False
            reporter.send()
        self.has_finished, self.is_stopped = True, bool(result.shouldStop)
        channel.send({"event": "exiting"})

    def follow_fixtures(self, owner: Any) -> None:
        original = owner._handleModuleFixture

        # This runs before each test, where `wrap` would cost more than it does.
        def set_up(suite: Any, test: Any, result: Any) -> None:
            if type(test) is getattr(result, "_previousTestClass", None):
                return
            if self.reporter and result is self.reporter.result:
                self.reporter.expect_fixtures(test)
            original(suite, test, result)

        owner._handleModuleFixture = set_up

    def end(self, channel: Channel) -> None:
        if self.has_finished and os.getpid() == self.pid:
            channel.send({"event": "done", "stopped": self.is_stopped})
