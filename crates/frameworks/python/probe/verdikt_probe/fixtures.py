"""Tells whose fixture has failed in its teardown. PYTEST_DONT_REWRITE

pytest blames whichever test is running when a shared fixture ends. That test may well pass alone,
and a retest or a retry would then hide the failure.
"""

from __future__ import annotations

from traceback import walk_tb
from typing import Any

import pytest

from .channel import Channel
from .explain import members


class Fixtures:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.running = ""
        #: The node id of the test for which each fixture was last set up.
        self.users: dict[Any, str] = {}

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.running = nodeid

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        self.users[fixturedef] = self.running

    def culprits(self, error: BaseException, item: Any, phase: str) -> set[str]:
        """The node ids of the tests that bring the error about when they run alone."""
        finishing = (frame for frame, _ in walk_tb(error.__traceback__) if frame.f_code.co_name == "finish")
        ended = [one for frame in finishing for one in self.users if one is frame.f_locals.get("self")]
        # It may check what the tests of other files have done, and a retry of one file would pass.
        if any(one.scope in ("package", "session") for one in ended):
            self.channel.send({"event": "unchecked"})
        # In a set-up, what ends is the fixture with an earlier test's parameter.
        if ended and (phase == "setup" or ended[-1].argname not in item.fixturenames):
            return {self.users[ended[-1]]}
        parts = [self.culprits(part, item, phase) for part in members(error)]
        return set().union(*parts) or {item.nodeid}
