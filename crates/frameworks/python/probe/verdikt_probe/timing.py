"""Tells the loading of libraries from that of project code, for `--explain`. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import sys
from importlib import _bootstrap
from time import perf_counter
from typing import Any, Generator

import pytest

from .channel import Channel
from .explain import is_project


def now() -> float:
    """For a spare, time begins when its run comes."""
    origin: float | None = Channel.spare.claimed_at if Channel.spare else 0.0
    return 0.0 if origin is None else perf_counter() - origin


def is_library(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return not isinstance(file, str) or not is_project(file)


class Timing:
    """Create it before the first conftest.py loads."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.started = now()
        self.in_libraries = 0.0
        # importlib holds this lock around each import. Unlike an import hook, it adds no frame to the
        # stack, so warnings and tracebacks stay as they are.
        self.lock: Any = getattr(_bootstrap, "_ModuleLockManager", object)
        timing = self

        class TimedLock(self.lock):  # type: ignore[name-defined,misc]
            def __enter__(self) -> None:
                self.since, self.before = now(), timing.in_libraries
                super().__enter__()

            def __exit__(self, *error: object) -> None:
                super().__exit__(*error)
                if is_library(self._name):
                    timing.in_libraries = self.before + now() - self.since

        vars(_bootstrap)["_ModuleLockManager"] = TimedLock

    def report(self, phase: str, seconds: float) -> None:
        self.channel.unsent.append({"event": "spent", "phase": phase, "ms": seconds * 1000})

    def end_conftests(self) -> None:
        self.report("project-code", now() - self.started - self.in_libraries)
        self.report("libraries", self.in_libraries)
        self.in_libraries = 0.0

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, None]:
        vars(_bootstrap)["_ModuleLockManager"] = self.lock
        self.report("libraries", self.in_libraries)
        yield
