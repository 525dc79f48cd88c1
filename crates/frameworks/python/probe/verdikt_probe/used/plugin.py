"""Follows pytest from one scope to the next, and sends what each has used. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
import threading
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Generator

import pytest

from ..channel import Channel
from ..explain import ROOT, relative
from ..plan import is_test_file
from ..unchanged import hides_parameters
from .calls import Calls
from .scopes import Scope, Scopes
from .system import System

Wrapper = Generator[None, Any, None]

#: They choose pytest's settings, or the Python that runs it.
SETTINGS = """pytest.toml .pytest.toml pytest.ini .pytest.ini pyproject.toml tox.ini setup.cfg .python-version
uv.lock poetry.lock pdm.lock Pipfile.lock .venv/pyvenv.cfg venv/pyvenv.cfg""".split()


class Recorder:
    #: An xdist worker gets this only after it has loaded the first `conftest.py`.
    channel: Channel

    def __init__(self, top: str, config: pytest.Config) -> None:
        self.config = config
        self.scopes = Scopes(top)
        self.calls = Calls(self.scopes)
        self.system = System(self.calls)
        self.namespaces: dict[str, Scope] = {}
        self.module_count = 0
        #: The test modules that no other imports.
        self.unshared: set[str] = set()
        #: The modules that have been sent as whole files.
        self.whole: set[str] = set()
        shared = self.scopes.suite.lists
        shared["files"].update(os.path.join(folder, name) for folder in (ROOT, config.rootpath) for name in SETTINGS)
        shared["files"].update([str(config.inipath)] if config.inipath else [])
        # An installed library may be a plugin, or one that an import has missed.
        shared["folders"].update(folder for folder in sys.path if folder.endswith("-packages"))

    def namespace(self, path: Path) -> Scope:
        ns = relative(path)
        return self.namespaces.setdefault(ns, Scope(ns=ns))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if not is_test_file(collector):
            yield
            return
        file, scope = str(collector.path), self.namespace(collector.path)
        is_for_tests = any(fnmatch(collector.path.name, glob) for glob in self.config.getini("python_files"))
        self.calls.test_files.update([file] if is_for_tests else [])
        self.system.collecting = file if is_for_tests else ""
        self.calls.switch(scope)
        yield
        self.calls.switch(self.scopes.suite)
        self.system.collecting = ""
        # What it has called of other modules may have changed them for all.
        others = {function for function in scope.functions if function[0] != file}
        self.scopes.suite.functions |= others
        scope.lists["loaded" if file in self.calls.files else "files"].add(file)

    def pytest_collection_finish(self) -> None:
        for file in self.calls.test_files:
            if self.system.is_imported(file):
                self.scopes.suite.add(self.namespaces[relative(file)])
            else:
                self.unshared.add(file)
        self.send(*self.namespaces.values())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        scope = Scope(ns=relative(item.path), var=item.nodeid.partition("::")[2] or item.name)
        scope.flags.update(["always"] if hides_parameters(item) else [])
        if threading.active_count() > 1 or self.scopes.old_threads:
            self.scopes.old_threads = {one.ident for one in threading.enumerate()} - {threading.get_ident()}
        self.calls.switch(scope)
        yield
        self.calls.switch(self.scopes.suite)
        self.scopes.end_test(scope)
        namespace = self.namespace(item.path)
        self.send(scope, *([] if namespace.is_empty() else [namespace]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        outer = self.scopes.current
        if fixturedef.scope in ("class", "module"):
            self.calls.switch(self.namespace(request.node.path))
        elif fixturedef.scope != "function":
            self.calls.switch(self.scopes.suite)
        outcome = yield
        if fixturedef.scope != "function" and not outcome.excinfo:
            self.calls.keep(outcome.get_result())
        if self.scopes.current is not outer:
            self.calls.switch(outer)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Wrapper:
        yield
        self.send()
        self.channel.send()

    def send(self, *scopes: Scope) -> None:
        suite = self.scopes.suite
        if not self.calls.is_seeing():
            # Files then count as a whole.
            suite.lists["files"] |= self.calls.files - self.unshared - self.whole
            self.whole |= self.calls.files
            for scope in scopes:
                scope.lists["files"].add(os.path.join(ROOT, scope.names["ns"]))
        if len(sys.modules) != self.module_count:
            self.module_count = len(sys.modules)
            self.system.note_modules()
        self.channel.unsent += [scope.take() for scope in (*([] if suite.is_empty() else [suite]), *scopes)]
        if self.channel.is_shared:
            self.channel.send()
