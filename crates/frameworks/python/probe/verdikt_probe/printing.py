"""Passes on what pytest was asked to print, its warnings, and its seed. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import re
from typing import Any, Generator
from warnings import WarningMessage

import pytest

from .channel import Channel
from .explain import is_project, relative

MOST_WARNINGS = 1000


class Printing:
    def __init__(self, channel: Channel, config: pytest.Config) -> None:
        self.channel = channel
        self.config = config
        self.warnings: set[str] = set()

    def pytest_sessionstart(self) -> None:
        option = self.config.option
        if self.asks_for_everything():
            self.channel.send({"event": "show-output"})
        seed = getattr(option, "randomly_seed", None)
        if isinstance(seed, int) and seed >= 0:
            self.channel.send({"event": "seed", "seed": seed})

    def asks_for_everything(self) -> bool:
        """Whether it is to print while tests run, as with `-s`, or to print in place of running them."""
        option = self.config.option
        names = ("setupshow", "showfixtures", "show_fixtures_per_test", "log_cli_level", "help", "markers")
        is_uncaptured = getattr(option, "capture", None) in ("no", "tee-sys")
        shows_passes = re.search("[PA]", getattr(option, "reportchars", ""))
        logs = self.config.pluginmanager.has_plugin("logging") and self.config.getini("log_cli")
        return bool(is_uncaptured or shows_passes or logs or any(getattr(option, name, None) for name in names))

    def pytest_warning_recorded(self, warning_message: WarningMessage) -> None:
        file = warning_message.filename
        place = f"{relative(file) if is_project(file) else os.path.basename(file)}:{warning_message.lineno}"
        text = f"{place}: {warning_message.category.__name__}: {str(warning_message.message)[:500]}"
        if text not in self.warnings and len(self.warnings) < MOST_WARNINGS:
            self.warnings.add(text)
            self.channel.send({"event": "warning", "text": text})


class Summary:
    """Copies what plugins add to the summary. As the innermost wrapper, it misses pytest's account of the failures."""

    def __init__(self, printing: Printing) -> None:
        self.printing = printing

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, Any, None]:
        writer, pieces = terminalreporter._tw, []
        write = writer.write

        def copy(text: str, **options: Any) -> None:
            pieces.append(text)
            write(text, **options)

        writer.write = copy
        yield
        del writer.write
        text = "".join(pieces).strip("\n")
        if text and not self.printing.asks_for_everything():
            self.printing.channel.send({"event": "printed", "text": text})
