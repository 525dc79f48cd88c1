"""The pytest plugin that reports to verdikt, for Python 3.7 and pytest 7 or later. PYTEST_DONT_REWRITE"""

import gc
import os
import sys

# Its bytecode goes to verdikt's own cache, so it is kept even where the project wants none.
preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
try:
    from .session import pytest_cmdline_main, pytest_load_initial_conftests
finally:
    sys.dont_write_bytecode = preference

__all__ = ["pytest_cmdline_main", "pytest_load_initial_conftests"]

# Neither the tests nor their children are to see how this plugin was loaded.
ours = os.path.dirname(os.path.dirname(__file__))
first, _, inherited = os.environ.get("PYTHONPATH", "").partition(os.pathsep)
if first == ours:
    os.environ["PYTHONPATH"] = inherited
    if not inherited:
        del os.environ["PYTHONPATH"]

# All that exists so far is pytest itself, which the collector need not scan again and again.
if hasattr(gc, "freeze"):
    gc.freeze()
