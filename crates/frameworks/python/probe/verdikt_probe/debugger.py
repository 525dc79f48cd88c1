"""Says how to get the debugger where the tests have no terminal. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import sys
from typing import Any

import pytest

ADVICE = "the test has reached a breakpoint: `verdikt retest --interactive` gives it the terminal"


class NoTerminal:
    """On an empty stdin pdb quits at once, which pytest takes as the order to end its session."""

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # `breakpoint()` calls this too. pytest puts the original back when it ends.
        if "pdb" in sys.modules and config.pluginmanager.has_plugin("debugging"):
            vars(sys.modules["pdb"])["set_trace"] = refuse
        if config.getoption("usepdb", False) or config.getoption("trace", False):
            raise pytest.UsageError("--pdb and --trace need a terminal: run `verdikt --interactive`")


def refuse(*_args: Any, **_options: Any) -> None:
    pytest.fail(ADVICE)
