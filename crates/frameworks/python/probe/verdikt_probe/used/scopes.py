"""Whose use it is: a test's, a namespace's or the suite's. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from threading import get_ident
from types import FrameType

from ..channel import Event

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
PROBE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


def is_standard(file: str) -> bool:
    return file.startswith("<") or (file.startswith(STANDARD_LIBRARY) and "-packages" not in file)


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

    def is_empty(self) -> bool:
        return not (self.lists or self.functions or self.flags)


class Scopes:
    def __init__(self, top: str) -> None:
        self.tops = (top + os.sep, os.path.realpath(top) + os.sep)
        self.suite = Scope()
        self.current = self.suite
        #: By thread: the outermost call under way whose result may outlast the test.
        self.lasting: dict[int, FrameType] = {}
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
            if thread in self.old_threads or self.is_in_lasting_call(thread):
                return self.suite
        return self.current

    def share_until_return(self, frame: FrameType) -> None:
        if not self.is_in_lasting_call(get_ident()):
            self.lasting[get_ident()] = frame

    def is_in_lasting_call(self, thread: int) -> bool:
        outer = self.lasting.get(thread)
        frame = sys._getframe() if outer else None
        while frame and frame is not outer:
            frame = frame.f_back
        if not frame:
            self.lasting.pop(thread, None)
        return bool(frame)
