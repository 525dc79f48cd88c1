"""Sees the modules, files, variables and processes that Python code uses. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import _posixsubprocess
import functools
import importlib
import os
import pathlib
import sys
from dis import get_instructions as instructions
from dis import opmap
from importlib.machinery import ModuleSpec
from os import fsdecode, getcwd
from sys import _getframe
from types import CodeType, FrameType
from typing import Any, Callable, Sequence

from .calls import Calls, nested
from .scopes import PROBE, is_standard, names_in

#: Audit events after which anything may have been used: https://docs.python.org/3/library/audit_events.html
OPAQUE = ("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "socket.connect", "subprocess.Popen")
#: Read by Python, pytest or the C library, before the probe starts or without its knowledge.
VARIABLES = """LANG LC_ALL LC_CTYPE LD_LIBRARY_PATH PATH PYTEST_ADDOPTS PYTEST_DISABLE_PLUGIN_AUTOLOAD PYTEST_PLUGINS
PYTHONDEVMODE PYTHONHASHSEED PYTHONHOME PYTHONIOENCODING PYTHONOPTIMIZE PYTHONPATH PYTHONUTF8 PYTHONWARNINGS
PYENV_VERSION TZ VIRTUAL_ENV CONDA_PREFIX""".split()
IMPORT_NAME = opmap["IMPORT_NAME"]
#: All else that pytest itself looks at is found by collecting again.
PACKAGE_FILES = ("/conftest.py", "/__init__.py")


def user(frame: FrameType | None) -> str:
    """The file of the code that had the standard library do something, or "import" if an import did."""
    while frame:
        file = frame.f_code.co_filename
        if file.startswith("<frozen importlib"):
            return "import"
        if not is_standard(file) and frame.f_code.co_name != "observing":
            return file
        frame = frame.f_back
    return ""


def imported_by(frame: FrameType | None) -> ModuleSpec | None:
    """The module that is being run, if the `import` statement or the like is loading it."""
    while frame and (frame.f_code.co_filename.startswith("<frozen importlib") or is_tool(frame.f_code.co_filename)):
        if frame.f_code.co_name == "_load_unlocked":
            spec: ModuleSpec = frame.f_locals["spec"]
            return spec
        frame = frame.f_back
    return None


def is_tool(file: str) -> bool:
    return "/_pytest/" in file or "/coverage/" in file or file.startswith(PROBE)


class System:
    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self.scopes = calls.scopes
        self.modules: set[str] = set()
        #: Files that this process has made, and whose earlier contents it cannot have seen.
        self.made: set[str] = set()
        #: The test module that is being collected.
        self.collecting = ""
        #: The project's code by the last part of each name that it may import.
        self.mentions: dict[str, list[CodeType]] = {}
        self.scopes.suite.lists["variables"].update(VARIABLES)
        self.scopes.suite.lists["files"].add(sys.executable)
        handlers: dict[str, Callable[..., None]] = {
            "exec": self.on_exec,
            "open": self.on_open,
            "os.listdir": self.on_list,
            "os.scandir": self.on_list,
            "ctypes.dlopen": lambda name: self.note("files", name) if "/" in str(name) else None,
            "sqlite3.connect": lambda name: self.note("files", str(name).replace("file:", "").partition("?")[0]),
            **dict.fromkeys(OPAQUE, self.on_opaque),
        }

        def observing(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](*arguments)

        sys.addaudithook(observing)
        sys.meta_path.insert(0, self)
        # These have no audit events.
        self.wrap(os, "stat", self.on_stat)
        self.wrap(os, "lstat", self.on_stat)
        self.wrap(os, "access", lambda path, *rest: self.note("files", path))
        self.wrap(_posixsubprocess, "fork_exec", self.on_opaque)
        self.wrap(importlib, "import_module", self.on_import)
        self.wrap(type(os.environ), "__getitem__", self.on_variable)
        self.wrap(type(os.environ), "__iter__", self.on_environment)
        if hasattr(pathlib, "_NormalAccessor"):
            pathlib._NormalAccessor.stat = staticmethod(os.stat)

    def wrap(self, owner: Any, name: str, observe: Callable[..., None]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def observing(*arguments: Any, **options: Any) -> Any:
            if arguments and options.get("dir_fd") is None:
                observe(*arguments)
            return original(*arguments, **options)

        setattr(owner, name, observing)
        for able in (os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks):
            able.update([observing] if original in able else [])

    def absolute(self, path: Any) -> str:
        """Empty for a descriptor, for what is no path, and for the caches of Python and pytest."""
        try:
            name = fsdecode(path)
            name = name if name.startswith("/") else f"{getcwd()}/{name}"
        except (TypeError, OSError):
            return ""
        return "" if "/__pycache__" in name or "/.pytest_cache" in name or name.startswith(PROBE) else name

    def note(self, key: str, path: Any) -> None:
        name = self.absolute(path)
        if name and name not in self.made:
            self.scopes.active().lists[key].add(name)

    def on_open(self, path: Any, mode: object, flags: int) -> None:
        if flags & (os.O_TRUNC | os.O_EXCL):
            self.made.add(self.absolute(path))
        elif not flags & os.O_WRONLY:
            name, by = self.absolute(path), user(_getframe(2))
            if name.endswith((".py", ".pyc")):
                self.note("files", None if by == "import" or is_tool(by) else name)
            elif by in self.calls.test_files or is_tool(by):
                self.note("files", name or None)
            elif name and name not in self.made:
                # An application or a library may keep what it has read, in any way.
                self.scopes.suite.lists["files"].add(name)

    def on_stat(self, path: Any, *rest: object) -> None:
        name, by = self.absolute(path), user(_getframe(2))
        if name and is_tool(by):
            self.scopes.suite.lists["checked"].update([name] if name.endswith(PACKAGE_FILES) else [])
        elif name:
            # `inspect` and `traceback` look at the source of whatever is running.
            self.note("checked" if name.endswith(".py") else "files", name)

    def on_list(self, path: Any) -> None:
        name, by = self.absolute("." if path is None else path), user(_getframe(2))
        is_search_path = "importlib" in _getframe(2).f_code.co_filename
        if not name.startswith(self.scopes.tops) and name + "/" not in self.scopes.tops:
            self.note("folders", None if is_tool(by) or is_search_path else name or None)
        elif by == "import" or is_tool(by) or is_search_path:
            self.scopes.suite.lists["searched"].add(name)
        else:
            self.note("folders", name)

    def on_variable(self, environment: object, name: object) -> None:
        if isinstance(name, (str, bytes)):
            self.scopes.active().lists["variables"].add(fsdecode(name))

    def on_environment(self, environment: object) -> None:
        if self.is_for_project():
            self.scopes.active().flags.add("environment")

    def on_opaque(self, *arguments: object) -> None:
        if self.is_for_project():
            self.scopes.active().flags.add("everything")

    def is_for_project(self) -> bool:
        """Libraries ask about the system as they load, and plugins as pytest starts."""
        frame: FrameType | None = _getframe()
        while frame and not self.scopes.is_own(frame.f_code.co_filename):
            if frame.f_code.co_name == "<module>" and frame.f_back and frame.f_globals.get("__name__") != "__main__":
                return False
            if frame.f_code.co_name == "pytest_runtest_protocol":
                return True
            frame = frame.f_back
        return bool(frame) or self.scopes.current is not self.scopes.suite

    def on_exec(self, code: object) -> None:
        if not isinstance(code, CodeType) or code.co_name != "<module>" or code.co_filename.startswith("<"):
            return
        file, by = code.co_filename, user(_getframe(2))
        if by != "import" and not is_tool(by):
            return
        if self.scopes.is_own(file):
            self.calls.watch(code)
            self.modules.add(file)
            for one in nested(code):
                for name in one.co_names if IMPORT_NAME in one.co_code[::2] else ():
                    self.mentions.setdefault(name.rpartition(".")[2], []).append(one)
            self.scopes.current.lists["loaded"].add(file)
            if file != self.collecting:
                self.scopes.suite.lists["loaded"].add(file)
        if file != self.collecting:
            # A module is loaded once, for all who import it.
            self.calls.share_until_return(_getframe(2), imported_by(_getframe(2)))
            if self.scopes.is_own(file) and self.scopes.active() is self.scopes.suite:
                self.scopes.hold_imports()

    def on_import(self, *names: object) -> None:
        if self.scopes.active() is self.scopes.suite:
            self.scopes.hold_imports()

    def is_imported(self, file: str) -> bool:
        """Whether any of the project's code has an import of a module with this file's name."""
        stem = os.path.basename(file)[: -len(".py")]
        steps = (
            step for code in self.mentions.get(stem, ()) if code.co_filename != file for step in instructions(code)
        )
        return any(step.opname.startswith("IMPORT_") and str(step.argval).rpartition(".")[2] == stem for step in steps)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """Notes where a module that is new to the project would be found first."""
        last = name.rpartition(".")[2]
        scope = self.scopes.current if self.collecting.endswith(f"/{last}.py") else self.scopes.suite
        for folder in sys.path if path is None else path:
            folder = self.absolute(folder)
            if self.scopes.is_own(folder + "/"):
                scope.lists["checked"].update((f"{folder}/{last}", f"{folder}/{last}.py"))

    def invalidate_caches(self) -> None:
        pass

    def note_modules(self) -> None:
        """Libraries count as whole files, as do the project's modules whose loading was not seen."""
        for module in list(sys.modules.values()):
            names = names_in(module)
            file = names.get("__file__")
            if isinstance(file, str) and file not in self.modules:
                self.modules.add(file)
                if not is_standard(file) and not file.startswith(PROBE):
                    self.scopes.suite.lists["files"].add(file)
                    # Native code opens files without an audit event.
                    self.scopes.suite.flags.update(["data"] if file.endswith(".so") and not is_tool(file) else [])
            if isinstance(file, str) and self.scopes.is_own(file):
                for value in list(names.values()):
                    self.calls.keep(value)
