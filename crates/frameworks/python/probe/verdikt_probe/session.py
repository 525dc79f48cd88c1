"""Joins pytest's session to the channel.

Under xdist each worker selects and reports for itself, and the controller tells only of crashes.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from typing import Any, Generator

import pytest

from .channel import Channel
from .checks import Checks
from .debugger import NoTerminal
from .explain import load_error
from .fixtures import Fixtures
from .plan import Planner
from .printing import Printing, Summary
from .results import Reporter

# An xdist worker inherits none, and gets its own from the controller.
inherited_channel = Channel.from_environment()

#: Tells an xdist worker to record, and where the project's own code is.
RECORD_VARIABLE = "VERDIKT_RECORD"
RECORDER = "verdikt-recorder"


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, None]:
    settings, options = inherited_channel.settings if inherited_channel else {}, early_config.known_args_namespace
    share = None
    top = settings.get("record") or os.environ.pop(RECORD_VARIABLE, None)
    # Python 3.7 does not tell which files are opened, so its tests depend on everything.
    if top and hasattr(sys, "addaudithook"):
        record(top, early_config)
    if settings and getattr(options, "cov_source", None) and not options.no_cov:
        if settings["share"]:
            from .cov import Share

            share = Share(settings["share"], options)
        elif inherited_channel and not inherited_channel.late_setting("is-whole"):
            options.cov_fail_under = 0
    timing = None
    if inherited_channel and settings["explain"]:
        from .timing import Timing

        timing = Timing(inherited_channel)
        early_config.pluginmanager.register(timing)
    outcome = yield
    if timing:
        timing.end_conftests()
    if share and not outcome.excinfo:
        share.join(early_config.pluginmanager.get_plugin("_cov"))
    if inherited_channel and outcome.excinfo and hasattr(outcome.excinfo[1], "path"):
        inherited_channel.send(load_error(None, outcome.excinfo[1]), {"event": "done"})


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    worker_input = getattr(config, "workerinput", None)
    channel = Channel(is_shared=True, **worker_input["verdikt"]) if worker_input else inherited_channel
    if not channel:
        yield
        return
    for name, value in channel.settings["options"].items():
        if hasattr(config.option, name):
            setattr(config.option, name, value)
    recorder = config.pluginmanager.get_plugin(RECORDER)
    if recorder:
        recorder.channel = channel
    session = Session(channel, config)
    config.pluginmanager.register(session)
    if not channel.settings["interactive"]:
        config.pluginmanager.register(NoTerminal())
    if not worker_input and not channel.settings["list"]:
        printing = Printing(channel, config)
        config.pluginmanager.register(printing)
        config.pluginmanager.register(Summary(printing))
    outcome = yield
    if not worker_input:
        session.end(outcome.excinfo[1] if outcome.excinfo else outcome.get_result())


def record(top: str, config: pytest.Config) -> None:
    preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    from .used.plugin import Recorder

    sys.dont_write_bytecode = preference
    config.pluginmanager.register(Recorder(top, config), RECORDER)


class Session:
    def __init__(self, channel: Channel, config: pytest.Config) -> None:
        self.channel = channel
        self.rootdir = config.rootpath
        self.is_stopped = False
        self.checks: Checks | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        plugins = session.config.pluginmanager
        if not hasattr(session.config, "workerinput") and not self.channel.settings["list"]:
            self.checks = Checks(session)
        if not plugins.has_plugin("dsession"):
            planner, fixtures = Planner(self.channel), Fixtures(self.channel)
            for plugin in (planner, planner.unchanged, fixtures, Reporter(self.channel, planner, fixtures)):
                plugins.register(plugin)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ[RECORD_VARIABLE] = self.channel.settings["record"] or ""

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

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        controller = session.config.pluginmanager.get_plugin("dsession")
        self.is_stopped = bool(session.shouldfail or session.shouldstop or getattr(controller, "shouldstop", False))
        if self.checks:
            if session.testsfailed and self.checks.may_be_hidden():
                self.channel.send({"event": "unchecked"})
            self.channel.send({"event": "exiting"})
        outcome = yield
        if self.checks and outcome.excinfo:
            self.checks.add_error(outcome.excinfo[1])

    def end(self, status: int | BaseException) -> None:
        """Takes pytest's exit status, or what it is about to die of."""
        if isinstance(status, BaseException):
            if not self.checks:
                return
            self.checks.add_error(status)
        if self.checks and self.is_stopped:
            self.checks.failures.pop("(coverage)", None)
        results = self.checks.results() if self.checks and status else []
        self.channel.send(*results, {"event": "done", "stopped": self.is_stopped})
