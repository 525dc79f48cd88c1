"""Joins pytest's session to the channel.

Under xdist each worker selects and reports for itself, and the controller tells only of crashes.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
from typing import Any, Generator

import pytest

from .channel import Channel
from .explain import load_error
from .fixtures import Fixtures
from .plan import Planner
from .results import Reporter

# An xdist worker inherits none, and gets its own from the controller.
inherited_channel = Channel.from_environment()


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    outcome = yield
    if inherited_channel and outcome.excinfo and hasattr(outcome.excinfo[1], "path"):
        inherited_channel.send(load_error(None, outcome.excinfo[1]), {"event": "done"})


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    worker_input = getattr(config, "workerinput", None)
    channel = Channel(is_shared=True, **worker_input["verdikt"]) if worker_input else inherited_channel
    if channel:
        for name, value in channel.settings["options"].items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        config.pluginmanager.register(Session(channel, config))
    yield


class Session:
    def __init__(self, channel: Channel, config: pytest.Config) -> None:
        self.channel = channel
        self.rootdir = config.rootpath
        self.is_stopped = False

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        if not plugins.has_plugin("dsession"):
            planner, fixtures = Planner(self.channel), Fixtures()
            for plugin in (planner, fixtures, Reporter(self.channel, planner, fixtures)):
                plugins.register(plugin)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        self.channel.is_shared = True
        node.workerinput["verdikt"] = self.channel.address

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str) -> None:
        file, _, var = crashitem.partition("::")
        test = {"ns": os.path.join(self.rootdir, file), "var": var, "outcome": "errored"}
        crash = {"type": "error", "fault": True, "message": "its xdist worker crashed or exited"}
        self.channel.send({"event": "test-end", **test, "assertions": [crash]})

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.channel.send({**load_error(None, excinfo.value), "problem": "other"})

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        controller = session.config.pluginmanager.get_plugin("dsession")
        self.is_stopped = bool(session.shouldfail or session.shouldstop or getattr(controller, "shouldstop", False))

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        if not hasattr(config, "workerinput"):
            self.channel.send({"event": "done", "stopped": self.is_stopped})
