"""Notes the files that a spare consumes, for the runner to check. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import posix
import sys
import time
from binascii import crc32
from itertools import dropwhile
from os import listdir, stat
from stat import S_ISDIR
from typing import Any, Callable

from ..channel import Event, encode
from .stack import PROBE, callers, is_project

#: File times are as coarse as the kernel's tick, so a newer file could change again unnoticed.
TICK_SECONDS = 0.02
#: A project's file up to this size is known by its contents, as pytest writes its cache anew in each run.
SMALL_BYTES = 1 << 20

#: Functions of the standard library that use only the kind or the identity of what they `stat`.
EXISTENCE_CHECKS = set(
    """exists lexists isfile isdir islink is_file is_dir is_symlink samefile resolve realpath _joinrealpath
    _path_is_mode_type""".split()
)


class Notes:
    def __init__(self, folder: str) -> None:
        self.file = os.open(os.path.join(folder, "notes"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.known: set[tuple[str, str]] = set()

    def write(self, note: Event) -> None:
        os.write(self.file, f"{encode(note)}\n".encode())

    def is_new(self, kind: str, path: str) -> bool:
        # Bytecode is used only while its source is unchanged, and the probe's folder is named by its contents.
        is_new = (kind, path) not in self.known and "/__pycache__" not in path and not path.startswith(PROBE)
        self.known.add((kind, path))
        return is_new

    def found(self, path: str) -> None:
        if self.is_new("found", path):
            status = status_of(path)
            kind = "nothing" if not status else "folder" if S_ISDIR(status.st_mode) else "file"
            self.write({"note": "found", "path": path, "kind": kind})

    def link(self, path: str) -> None:
        """The stamp of what it leads to changes with its target. Links of the system, such as /tmp, stay put."""
        if path.startswith(os.getcwd()):
            self.stamp(path, is_link=True)

    def stamp(self, path: str, is_link: bool = False) -> None:
        status = status_of(path)
        if not status or (S_ISDIR(status.st_mode) and not is_link):
            self.found(path)
        elif self.is_new("stamp", path):
            stamp = {"inode": status.st_ino, "size": status.st_size, "changed-micros": status.st_ctime_ns // 1000}
            self.write({"note": "stamp", "path": path, **stamp})
            if abs(time.time() - status.st_ctime) < TICK_SECONDS:
                time.sleep(TICK_SECONDS)

    def read(self, path: str) -> None:
        status = status_of(path)
        if not status or S_ISDIR(status.st_mode) or status.st_size > SMALL_BYTES or not is_project(path):
            self.stamp(path)
        elif self.is_new("text", path):
            with open(path, "rb") as file:
                text = file.read()
            self.write({"note": "text", "path": path, "from": 0, "to": len(text) + 1, "crc": crc32(text)})

    def listing(self, path: str) -> None:
        self.found(path)
        status = status_of(path)
        if status and S_ISDIR(status.st_mode) and self.is_new("listing", path):
            names = sorted(listdir(os.fsencode(path)))
            self.write({"note": "listing", "path": path, "crc": crc32(b"/".join(names))})

    def past(self) -> None:
        """What Python had used before the probe could look."""
        for folder in map(os.path.abspath, sys.path):
            self.listing(folder)
            for name in listdir(folder) if os.path.isdir(folder) else []:
                if name.endswith(".pth"):
                    self.stamp(os.path.join(folder, name))
        modules = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
        for file in filter(None, [sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), *modules]):
            self.stamp(file)


def status_of(path: str) -> os.stat_result | None:
    try:
        return stat(path)
    except (OSError, ValueError):
        return None


def is_existence_check() -> bool:
    """Whether the `stat` under way only asks what is there, so that an edit does not change its answer."""
    outer = dropwhile(lambda frame: frame.f_code.co_name in ("stat", "lstat", "_stat", "_path_stat"), callers())
    code = next(outer).f_code
    return code.co_name in EXISTENCE_CHECKS and not is_project(code.co_filename)


class Observed:
    """Stands in for a function of `os` that raises no audit event. Unlike a function, it binds as no method."""

    def __init__(self, original: Any, observe: Callable[[str, Any, dict[str, Any]], None]) -> None:
        self.original, self.observe = original, observe

    def __call__(self, path: Any, *args: Any, **options: Any) -> Any:
        self.observe(self.original.__name__, path, options)
        return self.original(path, *args, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    def __hash__(self) -> int:
        return hash(self.original)

    def __eq__(self, other: object) -> bool:
        """Libraries look such functions up in `os.supports_fd`."""
        return other is self or other is self.original


def observe_stat(observe: Callable[[str, Any, dict[str, Any]], None]) -> None:
    for name in ("stat", "lstat", "access", "readlink"):
        vars(os)[name] = vars(posix)[name] = Observed(vars(posix)[name], observe)


def restore_stat() -> None:
    for module in list(sys.modules.values()):
        # `getattr` would make a lazy module load.
        names = object.__getattribute__(module, "__dict__") if issubclass(type(module), type(os)) else {}
        names.update({name: value.original for name, value in names.items() if type(value) is Observed})
