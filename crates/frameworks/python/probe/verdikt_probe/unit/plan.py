"""Offers a suite's tests to the runner, and keeps those that it picks."""

from __future__ import annotations

import inspect
import sys
import unittest
from typing import Any, Iterator

from ..channel import Channel, Event
from ..explain import relative
from ..lines import extent


def cases(suite: Any) -> Iterator[Any]:
    for test in suite:
        if isinstance(test, unittest.BaseTestSuite):
            yield from cases(test)
        else:
            yield test


def assign(suite: Any, ns: str) -> None:
    """A test belongs to the file that gave it to the loader, as a later run must load that to find it."""
    for test in cases(suite):
        test._verdikt_ns = ns


def prune(suite: Any, kept: set[int]) -> None:
    """In place, as a suite may be of a class that sets something up for its tests."""
    for inner in suite:
        if isinstance(inner, unittest.BaseTestSuite):
            prune(inner, kept)
    suite._tests[:] = [one for one in suite._tests if isinstance(one, unittest.BaseTestSuite) or id(one) in kept]


def name_of(test: Any) -> Event:
    """The same `ns` and `var` as pytest gives it."""
    kind = type(test)
    module = getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__
    ns = getattr(test, "_verdikt_ns", None) or relative(module)
    if kind.__name__ == "ModuleSkipped":
        return {"ns": ns, "var": "(module)"}
    method = getattr(test, "_testMethodName", "")
    is_usual = test.id() == f"{kind.__module__}.{kind.__qualname__}.{method}"
    return {"ns": ns, "var": f"{kind.__name__}::{method}" if is_usual else test.id()}


class Planner:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.settings = channel.settings

    def select(self, suite: Any) -> list[Any]:
        """Leaves only the picked tests in the suite, and returns them. Each has its name in `_verdikt`."""
        found = list(cases(suite))
        errors = [test._verdikt_error for test in found if hasattr(test, "_verdikt_error")]
        new = [test for test in found if not hasattr(test, "_verdikt") and not hasattr(test, "_verdikt_error")]
        offers = [self.describe(test) for test in new]
        picks = self.channel.ask("", *errors, {"event": "offer", "tests": offers})
        for test, offer, pick in zip(new, offers, picks):
            if pick:
                test._verdikt = {"ns": offer["ns"], "var": offer["var"]}
        picked = [test for test in found if hasattr(test, "_verdikt")]
        prune(suite, {id(test) for test in picked})
        return picked

    def describe(self, case: Any) -> Event:
        test, name = name_of(case), getattr(case, "_testMethodName", "")
        method: Any = getattr(type(case), name, None)
        code = getattr(inspect.unwrap(method), "__code__", None)
        doctest = getattr(case, "_dt_test", None)
        if doctest and doctest.filename and doctest.lineno is not None:
            test.update(file=relative(doctest.filename), line=doctest.lineno + 1)
            test["end-line"] = test["line"] + (doctest.docstring or "").count("\n")
        elif code and test["var"] != "(module)":
            test.update(file=relative(code.co_filename), line=code.co_firstlineno)
            if self.settings["list"] or {test["ns"], test["file"]} & {*self.settings["at-lines"]}:
                test.update(extent(test["ns"], (type(case).__name__,), name, test["file"], test["line"]))
        if self.settings["list"] or self.settings["by-test"]:
            # Django's `@tag` makes sets.
            marked = [getattr(owner, "tags", None) for owner in (type(case), method)]
            test["tags"] = sorted({str(tag) for tags in marked if isinstance(tags, set) for tag in tags})
            test["doc"] = getattr(case, "_testMethodDoc", None)
        return test
