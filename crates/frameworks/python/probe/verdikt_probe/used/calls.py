"""Sees which of the project's functions are entered. PYTEST_DONT_REWRITE

Python 3.12 tells of each function once for each test, and costs nothing in libraries. An older one calls a
trace function for every call.
"""

from __future__ import annotations

import functools
import sys
import threading
from contextlib import suppress
from importlib.machinery import ModuleSpec
from opcode import opmap
from sys import _getframe
from types import CodeType, FrameType
from typing import Any, Iterator

from .scopes import Import, Scope, Scopes

monitoring: Any = getattr(sys, "monitoring", None)

#: The ids of monitoring tools that are reserved for no debugger, profiler or coverage tool.
FREE_TOOLS = (4, 3)
#: The usual ways to get a module whose name is known only at run time. `import_module` is watched itself.
IMPORTERS = {"__import__", "import_string", "importorskip", "locate", "modules", "resolve_name"}


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def is_function(code: CodeType) -> bool:
    """A module's or a class's body is none. A lambda or a comprehension is a part of the code around it."""
    optimized = 1
    return bool(code.co_flags & optimized) and not code.co_name.startswith("<")


def may_import(code: CodeType, imports: list[Import]) -> bool:
    names = {part for one in nested(code) for name in one.co_names for part in name.split(".")}
    is_named = any(one.module.name.rpartition(".")[2] in names for one in imports)
    return (is_named and opmap["IMPORT_NAME"] in code.co_code[::2]) or not names.isdisjoint(IMPORTERS)


def changes_self(code: CodeType) -> bool:
    stores = {opmap["STORE_ATTR"], opmap["STORE_SUBSCR"]}
    is_method = code.co_varnames[:1] == ("self",) and code.co_name != "__init__"
    return is_method and ("setdefault" in code.co_names or not stores.isdisjoint(code.co_code[::2]))


class Calls:
    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        #: The files whose calls are seen, and those of them that hold tests.
        self.files: set[str] = set()
        self.test_files: set[str] = set()
        #: Whether each function, by its file and line, may keep a result for later tests. `None` if it does
        #: when `self` is among the `lasting` objects.
        self.is_cache: dict[tuple[str, int], bool | None] = {}
        self.lasting: dict[int, object] = {}
        #: Those that are not reported again until `rearm`.
        self.silenced: list[CodeType] = []
        self.tool = next((tool for tool in FREE_TOOLS if monitoring and not monitoring.get_tool(tool)), None)
        if self.tool:
            monitoring.use_tool_id(self.tool, "verdikt")
            monitoring.register_callback(self.tool, monitoring.events.PY_START, self.on_start)
        self.tracer = self.make_tracer()
        if not self.tool and not sys.gettrace():
            sys.settrace(self.tracer)
            threading.settrace(self.tracer)
        self.note_caches()

    def is_seeing(self) -> bool:
        """A coverage tool or a debugger may have taken the one trace function."""
        return bool(self.tool) or sys.gettrace() is self.tracer

    def watch(self, module: CodeType) -> None:
        self.files.add(module.co_filename)
        if self.tool:
            for code in filter(is_function, nested(module)):
                monitoring.set_local_events(self.tool, code, monitoring.events.PY_START)

    def switch(self, scope: Scope) -> None:
        self.scopes.current = scope
        self.rearm()

    def rearm(self) -> None:
        # `restart_events` would have Python instrument every library's code anew.
        while self.silenced:
            code = self.silenced.pop()
            monitoring.set_local_events(self.tool, code, 0)
            monitoring.set_local_events(self.tool, code, monitoring.events.PY_START)

    def share_until_return(self, frame: FrameType, module: ModuleSpec | None = None) -> None:
        if self.scopes.share_until_return(frame, module):
            self.rearm()

    def on_start(self, code: CodeType, offset: int) -> Any:
        key = (code.co_filename, code.co_firstlineno)
        if self.is_cache.get(key) is not False and self.enter_cache(key, _getframe(1)):
            return None
        self.note(code, self.scopes.active())
        self.silenced.append(code)
        return monitoring.DISABLE

    def note(self, code: CodeType, scope: Scope) -> None:
        scope.functions.add((code.co_filename, code.co_firstlineno))
        if self.scopes.imports and scope is self.scopes.suite and may_import(code, self.scopes.imports):
            self.scopes.hold_imports()

    def make_tracer(self) -> Any:
        files, is_cache, scopes = self.files, self.is_cache, self.scopes

        def tracer(frame: FrameType, event: str, argument: object) -> None:
            code = frame.f_code
            if code.co_filename in files and is_function(code):
                key = (code.co_filename, code.co_firstlineno)
                if is_cache.get(key) is False or not self.enter_cache(key, frame):
                    self.note(code, scopes.active())

        return tracer

    def keep(self, value: object, depth: int = 1) -> None:
        """Notes that an object outlasts tests, as does what it holds."""
        kind = type(value)
        if kind.__module__ != "builtins" and not issubclass(kind, type) and id(value) not in self.lasting:
            self.lasting[id(value)] = value
            with suppress(AttributeError, TypeError):
                for inner in list(object.__getattribute__(value, "__dict__").values()) if depth else ():
                    self.keep(inner, depth - 1)

    def enter_cache(self, key: tuple[str, int], frame: FrameType) -> bool:
        """Later tests may get its result without entering it, or anything that it calls."""
        if key not in self.is_cache:
            self.is_cache[key] = self.keeps_results(frame) or (None if changes_self(frame.f_code) else False)
        is_cache = self.is_cache[key]
        if is_cache is None:
            is_cache = id(frame.f_locals.get("self")) in self.lasting
        if is_cache:
            self.note(frame.f_code, self.scopes.suite)
            self.share_until_return(frame)
        return is_cache

    def keeps_results(self, frame: FrameType) -> bool:
        """Whether the function stores in a module, a class or a closure, or a caching library has called it."""
        code, caller = frame.f_code, frame.f_back
        if caller and not self.scopes.is_own(caller.f_code.co_filename):
            descriptor = caller.f_locals.get("self") if caller.f_code.co_name == "__get__" else None
            names = f"{type(descriptor).__name__} {caller.f_globals.get('__name__')}".lower()
            if "cache" in names or "memo" in names:
                return True
        is_in_tests = code.co_filename in self.test_files
        if is_in_tests and code.co_name.startswith("test"):
            return False
        operations = code.co_code[::2]
        if opmap["STORE_GLOBAL"] in operations:
            return True
        stores_item = opmap["STORE_SUBSCR"] in operations or "setdefault" in code.co_names
        stores_attribute = opmap["STORE_ATTR"] in operations
        if code.co_varnames[:1] == ("cls",):
            return stores_item or stores_attribute
        outer = [frame.f_globals.get(name) for name in code.co_names] if stores_item else []
        if code.co_freevars and not is_in_tests:
            if opmap["STORE_DEREF"] in operations and not code.co_cellvars:
                return True
            outer += [frame.f_locals.get(name) for name in code.co_freevars if stores_item]
        if stores_item and code.co_varnames[:1] == ("self",):
            outer += [vars(type(frame.f_locals.get("self"))).get(name) for name in code.co_names]
        return any(issubclass(type(value), dict) for value in outer)

    def note_caches(self) -> None:
        """The wrapper of `lru_cache` is written in C, so no frame shows it."""
        update_wrapper, cache = functools.update_wrapper, type(functools.lru_cache(None)(len))

        @functools.wraps(update_wrapper)
        def noting(wrapper: Any, wrapped: Any, *rest: Any, **options: Any) -> Any:
            inner: Any = wrapped if type(wrapper) is cache else None
            while hasattr(inner, "__code__"):
                self.is_cache[inner.__code__.co_filename, inner.__code__.co_firstlineno] = True
                inner = getattr(inner, "__wrapped__", None)
            return update_wrapper(wrapper, wrapped, *rest, **options)

        vars(functools)["update_wrapper"] = noting
