"""Quicker ways to the same results, for a few of pytest's own steps. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import gc
import marshal
import sys
from os import SEEK_END
from types import SimpleNamespace
from typing import Any

from _pytest.assertion import rewrite
from _pytest.capture import FDCapture

read_capture = FDCapture.snap


def collect_garbage(iterations: int = 5) -> None:
    """pytest 8.4 ends with five passes, although none can find anything after one that has found nothing.

    8.4.0 gives no number.
    """
    while iterations and gc.collect():
        iterations -= 1


def snap(capture: Any) -> str:
    """pytest reads and truncates a file six times for each test, and most tests print nothing."""
    capture.tmpfile.flush()
    return read_capture(capture) if capture.tmpfile.buffer.seek(0, SEEK_END) else ""


def install() -> None:
    # All that exists so far is pytest itself, which the collector need not scan again and again.
    if hasattr(gc, "freeze"):
        gc.freeze()
    unraisable = sys.modules.get("_pytest.unraisableexception")
    if sys.implementation.name == "cpython" and hasattr(unraisable, "gc_collect_harder"):
        vars(unraisable)["gc_collect_harder"] = collect_garbage
    # Later versions of pytest look at the file's size themselves.
    if "fstat" not in read_capture.__code__.co_names:
        FDCapture.snap = snap  # type: ignore[method-assign,assignment]
    # `load` reads a test file's bytecode a few bytes at a time.
    vars(rewrite)["marshal"] = SimpleNamespace(**{**vars(marshal), "load": lambda file: marshal.loads(file.read())})
