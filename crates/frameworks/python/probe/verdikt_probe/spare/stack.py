"""Whose code is running. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Iterator

PROBE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
#: The script that starts pytest.
SCRIPT = getattr(sys, "argv", [])[:1]


def is_installed(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


def is_project(file: str) -> bool:
    """That takes in an editable install, wherever it is."""
    return not (file.startswith(("<", PROBE, STANDARD_LIBRARY)) or is_installed(file) or file in SCRIPT)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def callers() -> Iterator[FrameType]:
    """Innermost first, without the probe's own."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith(PROBE):
            yield frame
        frame = frame.f_back


def responsible() -> Iterator[FrameType]:
    """The callers, up to the innermost module that is being loaded."""
    for frame in callers():
        yield frame
        if frame.f_code.co_name == "<module>":
            return
