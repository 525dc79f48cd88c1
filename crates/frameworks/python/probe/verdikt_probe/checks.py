"""Reports what fails a session besides its tests: a coverage threshold, or a hook. PYTEST_DONT_REWRITE

Such a check only sets the exit status, which a failed test has often set already. So the session's
attributes are watched, to see who writes them.
"""

from __future__ import annotations

import inspect
import re
import sys
from types import FrameType
from typing import Any

import pytest

from .channel import Event
from .explain import explain, is_project

WHOLE_SUITE = "(suite)"
LATE_HOOKS = ("pytest_runtestloop", "pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")
#: Their checks do not depend on whether tests have failed.
KNOWN_PACKAGES = ("_pytest", "xdist", "pytest_cov", "verdikt_probe")
SETS_STATUS = re.compile(r"\.(exitstatus|testsfailed)\s*[|+]?=(?!=)|\bpytest\.exit\(")


class Checks:
    def __init__(self, session: pytest.Session) -> None:
        self.session = session
        #: By the var of their result.
        self.failures: dict[str, list[Event]] = {}
        self.last_reader: FrameType | None = None
        for name in ("exitstatus", "testsfailed"):
            setattr(type(session), name, self.watched(name))

    def watched(self, name: str) -> property:
        def read(session: pytest.Session) -> Any:
            self.last_reader = sys._getframe(1)
            return vars(session)[name]

        def write(session: pytest.Session, value: int) -> None:
            old, writer = vars(session).get(name, 0), sys._getframe(1)
            vars(session)[name] = value
            # A hook that reads the status and writes it back, as `status |= 0` does, has found nothing.
            is_new_status = value and (value != old or writer is not self.last_reader)
            if session is self.session and (is_new_status if name == "exitstatus" else value > old):
                self.blame(writer, f"set `session.{name}` to {int(value)}")

        return property(read, write)

    def blame(self, writer: FrameType, deed: str) -> None:
        package, file = writer.f_globals.get("__name__", "").partition(".")[0], writer.f_code.co_filename
        if package == "pytest_cov":
            plugin: Any = self.session.config.pluginmanager.get_plugin("_cov")
            message = f"total coverage is {plugin.cov_total:.2f}%, and must be {plugin.options.cov_fail_under:g}%"
            self.failures["(coverage)"] = [{"type": "fail", "message": message}]
        elif package not in ("_pytest", "xdist"):
            where = {"file": file, "line": writer.f_lineno} if is_project(file) else {}
            failure = {"type": "fail", "message": f"{package}'s {writer.f_code.co_name} {deed}", **where}
            self.failures.setdefault("(session)", []).append(failure)

    def may_be_hidden(self) -> bool:
        """Whether a hook may fail only a session in which all tests pass."""
        hooks = (getattr(self.session.config.hook, name) for name in LATE_HOOKS)
        return any(may_fail_session(one.function) for hook in hooks for one in hook.get_hookimpls())

    def add_error(self, error: BaseException) -> None:
        self.failures["(session)"] = [explain(error, None)]

    def results(self) -> list[Event]:
        return [
            {"event": "test-end", "ns": WHOLE_SUITE, "var": var, "outcome": "failed", "assertions": failures}
            for var, failures in self.failures.items()
        ]


def may_fail_session(hook: Any) -> bool:
    module = inspect.getmodule(hook)
    if module and module.__name__.partition(".")[0] in KNOWN_PACKAGES:
        return False
    try:
        return is_project(inspect.getfile(hook)) or bool(SETS_STATUS.search(inspect.getsource(module or hook)))
    except (OSError, TypeError):
        return True
