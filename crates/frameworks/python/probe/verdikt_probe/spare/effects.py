"""The steps that a spare may not take ahead of its run. PYTEST_DONT_REWRITE

Python's audit events show most of them, and any event that is not known to be harmless counts. The rest are
calls of built-in functions, which a profile function sees.
"""

from __future__ import annotations

import os
from itertools import islice
from typing import Any

from .stack import callers, is_installed, is_project, module_of, responsible

#: The starts of the names of audit events that stay within the process.
HARMLESS = (
    *("array.", "builtins.id", "code.", "compile", "cpython.", "exec", "function.", "gc.", "glob."),
    *("marshal.", "object.", "os.fwalk", "os.putenv", "os.unsetenv", "os.walk", "pathlib.", "pickle."),
    *("sys._getframe", "sys.addaudithook", "sys.excepthook", "sys.monitoring.", "sys.settrace"),
)

CLOCKS = set(
    """asctime clock_gettime clock_gettime_ns ctime gmtime localtime monotonic monotonic_ns now perf_counter
    perf_counter_ns strftime time time_ns today utcnow""".split()
)

#: Built-in functions that reach outside, or set a timer, and raise no audit event.
UNAUDITED = set(
    """alarm dump_traceback_later fork_exec load_cert_chain load_verify_locations mkfifo mknod sem_unlink
    setitimer shm_open statvfs""".split()
)

#: Packages whose native code only computes, and leaves files and sockets to Python.
PURE_EXTENSIONS = set(
    """charset_normalizer coverage greenlet markupsafe msgpack numpy orjson pydantic_core regex rpds simplejson
    tomli wrapt yaml""".split()
)

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def is_harmless(event: str, args: tuple[Any, ...]) -> bool:
    if event == "os.mkdir":
        return os.path.isdir(args[0])
    if event.startswith("ctypes."):
        return module_of(list(responsible())[-1]) == "ctypes"
    return is_for_capture()


def is_for_capture() -> bool:
    """pytest captures output in temporary files that have no names."""
    nearest = ((module_of(frame), frame.f_code.co_name) for frame in islice(callers(), 4))
    return not {("tempfile", "TemporaryFile"), ("tempfile", "_get_default_tempdir")}.isdisjoint(nearest)


def is_opaque(module: str, file: str) -> bool:
    """Whether an extension module could have effects that Python does not show."""
    return "/lib-dynload/" not in file and module.partition(".")[0] not in PURE_EXTENSIONS


def clock_matters() -> bool:
    """It does not to a library as it loads, or to pytest as it times its own steps."""
    frames = list(responsible())
    if any(is_project(frame.f_code.co_filename) for frame in frames):
        return True
    if module_of(frames[-1]) != "__main__":
        return False
    installed = {module_of(frame) for frame in frames if is_installed(frame.f_code.co_filename)}
    plugins = {name for name in installed if not name.startswith(("_pytest", "pluggy", "__main__"))}
    return bool(plugins) or "_pytest.junitxml" in installed
