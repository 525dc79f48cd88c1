"""Offers a suite's tests to the runner, and keeps those that it picks."""

from __future__ import annotations

import inspect
import sys
from functools import lru_cache
from itertools import compress, groupby
from json.encoder import encode_basestring as quote
from types import MethodType
from unittest import BaseTestSuite, TestCase

from ..channel import Channel, Event, encode
from ..explain import relative
from ..lines import extent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: A test's `_verdikt` is its `ns`, and once it is picked its `ns` and `var` as members of a JSON object. An instance
#: has room for one late attribute: with a second, Python gives it a dictionary of its own, and it runs more slowly.
UNLABELLED = ("", "")


def is_picked(test: Any) -> bool:
    return bool(getattr(test, "_verdikt", UNLABELLED)[1])


def cases(suite: Any) -> list[Any]:
    found = []
    for test in suite:
        if isinstance(test, BaseTestSuite):
            found += cases(test)
        else:
            found.append(test)
    return found


def assign(suite: Any, ns: str) -> None:
    """A test belongs to the file that gave it to the loader, as a later run must load that to find it."""
    label = (ns, "")
    for test in cases(suite):
        test._verdikt = label


def prune(suite: Any, kept: set[int]) -> None:
    """In place, as a suite may be of a class that sets something up for its tests."""
    for inner in suite:
        if isinstance(inner, BaseTestSuite):
            prune(inner, kept)
    suite._tests[:] = [one for one in suite._tests if isinstance(one, BaseTestSuite) or id(one) in kept]


def var_of(test: Any) -> str:
    """The same as pytest gives it."""
    kind, method = type(test), getattr(test, "_testMethodName", "")
    if kind.__name__ == "ModuleSkipped":
        return "(module)"
    is_usual = test.id() == f"{kind.__module__}.{kind.__qualname__}.{method}"
    return f"{kind.__name__}::{method}" if is_usual else str(test.id())


@lru_cache(maxsize=None)
def quoted_file(path: str) -> str:
    return quote(relative(path))


class Planner:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.settings = channel.settings
        self.needs_details = any(self.settings[key] for key in ("list", "by-test", "at-lines"))

    def may_load(self, ns: str) -> bool:
        """Asks about a file, which is then to blame if the process ends."""
        [is_wanted] = self.ask(f'{{"event":"namespaces","names":[{quote(ns)}]}}', 1)
        if is_wanted:
            self.channel.write_text(f'{{"event":"loading","ns":{quote(ns)}}}\n')
        return is_wanted

    def ask(self, question: str, count: int) -> list[bool]:
        self.channel.write_text(f"{question}\n")
        return [True] * count if self.settings["picks-all"] else self.channel.read_reply({})

    def select(self, suite: Any) -> list[Any]:
        """Leaves only the picked tests in the suite, and returns them."""
        found, new = cases(suite), []
        for test in found:
            if hasattr(test, "_verdikt_error"):
                self.channel.send(test._verdikt_error)
            elif not hasattr(test, "_verdikt"):
                module = type(test).__module__
                test._verdikt = (relative(getattr(sys.modules.get(module), "__file__", None) or module), "")
                new.append(test)
            elif not test._verdikt[1]:
                new.append(test)
        labels: list[tuple[str, str]] = []
        offers: list[str] = []
        for (kind, ns), tests in groupby(new, lambda test: (type(test), test._verdikt[0])):
            self.offer_class(kind, ns, tests, labels, offers)
        picks = self.ask(f'{{"event":"offer","tests":[{",".join(offers)}]}}', len(new))
        for test, label in compress(zip(new, labels), picks):
            test._verdikt = label
        picked = list(filter(is_picked, found))
        if len(picked) < len(found):
            prune(suite, {id(test) for test in picked})
        return picked

    def offer_class(self, kind: Any, ns: str, tests: Any, labels: list[tuple[str, str]], offers: list[str]) -> None:
        """Adds each test's label and offer. Most need only a place, which takes a fraction of the encoder's time."""
        is_plain = getattr(kind, "id", None) is TestCase.id and kind.__name__ != "ModuleSkipped"
        start, prefix, needs_details = f'"ns":{quote(ns)},"var":', f"{kind.__name__}::", self.needs_details
        for case in tests:
            method_name = getattr(case, "_testMethodName", "")
            method: Any = getattr(kind, method_name, None)
            code = getattr(inspect.unwrap(method) if hasattr(method, "__wrapped__") else method, "__code__", None)
            has_usual_id = is_plain and type(case.id) is MethodType
            name = start + quote(prefix + method_name if has_usual_id else var_of(case))
            labels.append((ns, name))
            if code and is_plain and not needs_details:
                offers.append(f'{{{name},"file":{quoted_file(code.co_filename)},"line":{code.co_firstlineno}}}')
            else:
                offers.append(f"{{{name},{encode(self.describe(case, method, code))[1:]}")

    def describe(self, case: Any, method: Any, code: Any) -> Event:
        test: Event = {"file": None}
        ns, doctest = case._verdikt[0], getattr(case, "_dt_test", None)
        if doctest and doctest.filename and doctest.lineno is not None:
            test.update(file=relative(doctest.filename), line=doctest.lineno + 1)
            test["end-line"] = test["line"] + (doctest.docstring or "").count("\n")
        elif code and type(case).__name__ != "ModuleSkipped":
            test.update(file=relative(code.co_filename), line=code.co_firstlineno)
            if self.settings["list"] or {ns, test["file"]} & {*self.settings["at-lines"]}:
                test.update(extent(ns, (type(case).__name__,), case._testMethodName, test["file"], test["line"]))
        if self.settings["list"] or self.settings["by-test"]:
            # Django's `@tag` makes sets.
            marked = [getattr(owner, "tags", None) for owner in (type(case), method)]
            test["tags"] = sorted({str(tag) for tags in marked if isinstance(tags, set) for tag in tags})
            test["doc"] = getattr(case, "_testMethodDoc", None)
        return test
