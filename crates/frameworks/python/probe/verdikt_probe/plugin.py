"""The pytest plugin that reports to verdikt, for pytest 7 or later. PYTEST_DONT_REWRITE"""

import sys

# Its bytecode goes to verdikt's own cache, so it is kept even where the project wants none.
preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
try:
    from . import shortcuts
    from .channel import hide_probe
    from .session import pytest_cmdline_main, pytest_load_initial_conftests
finally:
    sys.dont_write_bytecode = preference

__all__ = ["pytest_cmdline_main", "pytest_load_initial_conftests"]

hide_probe()
shortcuts.install()
