"""Whose use it is: a test's, a namespace's or the suite's. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from importlib.machinery import ModuleSpec
from threading import get_ident
from types import FrameType, ModuleType
from typing import Any

from ..channel import Event

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
PROBE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


def is_standard(file: str) -> bool:
    return file.startswith("<") or (file.startswith(STANDARD_LIBRARY) and "-packages" not in file)


def names_in(module: object) -> dict[str, Any]:
    """A lazy module would load if it were asked in any other way."""
    names: dict[str, Any] = object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}
    return names


class Scope:
    """What has been used since the last message, by the keys of a `used` message."""

    def __init__(self, **names: str) -> None:
        self.names = names
        self.lists: defaultdict[str, set[str]] = defaultdict(set)
        self.functions: set[tuple[str, int]] = set()
        self.flags: set[str] = set()

    def take(self) -> Event:
        lists, self.lists = self.lists, defaultdict(set)
        functions, self.functions = self.functions, set()
        flags, self.flags = self.flags, set()
        lines: dict[str, list[int]] = {}
        # Another thread may still be adding to them.
        for file, line in list(functions):
            lines.setdefault(file, []).append(line)
        used = {key: list(values) for key, values in list(lists.items())}
        return {"event": "used", **self.names, **used, "functions": lines, **dict.fromkeys(flags, True)}

    def add(self, other: Scope) -> None:
        self.functions |= other.functions
        self.flags |= other.flags
        for key, values in list(other.lists.items()):
            self.lists[key] |= values

    def is_empty(self) -> bool:
        return not (self.lists or self.functions or self.flags)


class Import(Scope):
    """What a module uses as a test imports it."""

    def __init__(self, module: ModuleSpec, outer: Scope) -> None:
        super().__init__()
        self.module, self.outer = module, outer
        self.is_held = False

    def has_lasted(self) -> bool:
        """Whether a later test could get at this copy of the module, or at one that has imported it."""
        package, _, name = self.module.name.rpartition(".")
        is_there = self.module.name in sys.modules or name in names_in(sys.modules.get(package))
        return is_there or self.is_held or (isinstance(self.outer, Import) and self.outer.has_lasted())


class Scopes:
    def __init__(self, top: str) -> None:
        self.tops = (top + os.sep, os.path.realpath(top) + os.sep)
        self.suite = Scope()
        self.current = self.suite
        #: By thread: the calls under way whose results may outlast the test, outermost first.
        self.lasting: dict[int, list[tuple[FrameType, Scope]]] = {}
        self.imports: list[Import] = []
        #: Those that were running when the test started, and so serve others too.
        self.old_threads: set[int | None] = set()
        #: The script that starts pytest may lie in the project's virtualenv.
        self.own_files = {sys.argv[0]: False}

    def is_own(self, file: str) -> bool:
        """Whether it is the project's code, and no library."""
        if file not in self.own_files:
            is_installed = "site-packages" in file or "dist-packages" in file or is_standard(file)
            self.own_files[file] = file.startswith(self.tops) and not is_installed and not file.startswith(PROBE)
        return self.own_files[file]

    def active(self) -> Scope:
        """The one that is using whatever this thread does now."""
        if self.lasting or self.old_threads:
            thread = get_ident()
            if thread in self.old_threads:
                return self.suite
            calls = self.lasting.get(thread)
            while calls:
                if is_running(calls[-1][0]):
                    return calls[-1][1]
                calls.pop()
            self.lasting.pop(thread, None)
        return self.current

    def share_until_return(self, frame: FrameType, module: ModuleSpec | None = None) -> bool:
        """The frame keeps its result for later tests, or runs a module that it has imported.

        Returns whether a function that has been seen so far may now count for another scope.
        """
        outer, scope = self.active(), self.suite
        if outer is self.suite:
            return get_ident() in self.old_threads
        if module and "var" in self.current.names:
            self.imports.append(Import(module, outer))
            scope = self.imports[-1]
        self.lasting.setdefault(get_ident(), []).append((frame, scope))
        return True

    def hold_imports(self) -> None:
        """Code that outlasts the test may have imported the same modules, which nothing shows once they are loaded."""
        for one in self.imports:
            one.is_held = True

    def end_test(self, test: Scope) -> None:
        """A module that the test has taken away again is loaded anew for whoever imports it next."""
        self.lasting.pop(get_ident(), None)
        # Another thread may still be importing.
        for calls in list(self.lasting.values()):
            calls[:] = [(frame, self.suite) for frame, _ in calls]
        while self.imports:
            one = self.imports.pop()
            has_lasted = one.has_lasted()
            (self.suite if has_lasted else test).add(one)
            if has_lasted and self.is_own(one.module.origin or ""):
                self.hold_imports()


def is_running(call: FrameType) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and frame is not call:
        frame = frame.f_back
    return bool(frame)
