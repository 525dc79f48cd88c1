"""Offers a suite's tests to the runner, and keeps those that it picks."""

from __future__ import annotations

import inspect
import sys
import unittest
from functools import lru_cache
from json.encoder import encode_basestring as quote

from ..channel import Channel, Event, encode
from ..explain import relative
from ..lines import extent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def cases(suite: Any) -> list[Any]:
    found = []
    for test in suite:
        if isinstance(test, unittest.BaseTestSuite):
            found += cases(test)
        else:
            found.append(test)
    return found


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


def name_of(test: Any) -> str:
    """The same `ns` and `var` as pytest gives it, as members of a JSON object."""
    kind, method = type(test), getattr(test, "_testMethodName", "")
    if not hasattr(test, "_verdikt_ns"):
        test._verdikt_ns = relative(getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__)
    var = f"{kind.__name__}::{method}"
    if kind.__name__ == "ModuleSkipped":
        var = "(module)"
    elif getattr(test.id, "__func__", None) is not unittest.TestCase.id:
        var = var if test.id() == f"{kind.__module__}.{kind.__qualname__}.{method}" else test.id()
    return f'"ns":{quote(test._verdikt_ns)},"var":{quote(var)}'


@lru_cache(maxsize=None)
def quoted_file(path: str) -> str:
    return quote(relative(path))


class Planner:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.settings = channel.settings
        self.needs_details = any(self.settings[key] for key in ("list", "by-test", "at-lines"))

    def wants(self, ns: str) -> bool:
        return self.ask(encode({"event": "namespaces", "names": [ns]}), 1)[0]

    def ask(self, question: str, count: int) -> list[bool]:
        self.channel.write_text(f"{question}\n")
        return [True] * count if self.settings["picks-all"] else self.channel.read_reply({})

    def select(self, suite: Any) -> list[Any]:
        """Leaves only the picked tests in the suite, and returns them. Each has its name in `_verdikt`."""
        found = cases(suite)
        new = [test for test in found if not hasattr(test, "_verdikt")]
        self.channel.send(*(test._verdikt_error for test in new if hasattr(test, "_verdikt_error")))
        new = [test for test in new if not hasattr(test, "_verdikt_error")]
        names = [name_of(test) for test in new]
        offers = ",".join(map(self.offer, new, names))
        for test, name, pick in zip(new, names, self.ask(f'{{"event":"offer","tests":[{offers}]}}', len(new))):
            if pick:
                test._verdikt = name
        picked = [test for test in found if hasattr(test, "_verdikt")]
        if len(picked) < len(found):
            prune(suite, {id(test) for test in picked})
        return picked

    def offer(self, case: Any, name: str) -> str:
        """As JSON. Most tests need only a place, which is written in a fraction of the encoder's time."""
        method: Any = getattr(type(case), getattr(case, "_testMethodName", ""), None)
        code = getattr(inspect.unwrap(method) if hasattr(method, "__wrapped__") else method, "__code__", None)
        if type(case).__name__ == "ModuleSkipped":
            code = None
        if code and not self.needs_details and not hasattr(case, "_dt_test"):
            return f'{{{name},"file":{quoted_file(code.co_filename)},"line":{code.co_firstlineno}}}'
        return f"{{{name},{encode(self.describe(case, method, code))[1:]}"

    def describe(self, case: Any, method: Any, code: Any) -> Event:
        test: Event = {"file": None}
        ns, doctest = case._verdikt_ns, getattr(case, "_dt_test", None)
        if doctest and doctest.filename and doctest.lineno is not None:
            test.update(file=relative(doctest.filename), line=doctest.lineno + 1)
            test["end-line"] = test["line"] + (doctest.docstring or "").count("\n")
        elif code:
            test.update(file=relative(code.co_filename), line=code.co_firstlineno)
            if self.settings["list"] or {ns, test["file"]} & {*self.settings["at-lines"]}:
                test.update(extent(ns, (type(case).__name__,), case._testMethodName, test["file"], test["line"]))
        if self.settings["list"] or self.settings["by-test"]:
            # Django's `@tag` makes sets.
            marked = [getattr(owner, "tags", None) for owner in (type(case), method)]
            test["tags"] = sorted({str(tag) for tags in marked if isinstance(tags, set) for tag in tags})
            test["doc"] = getattr(case, "_testMethodDoc", None)
        return test
