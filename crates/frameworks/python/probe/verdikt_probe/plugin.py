"""The pytest plugin that reports to verdikt, for pytest 7 or later. PYTEST_DONT_REWRITE"""

import gc
import sys

# Its bytecode goes to verdikt's own cache, so it is kept even where the project wants none.
preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
try:
    from .channel import hide_probe
    from .session import pytest_cmdline_main, pytest_load_initial_conftests
finally:
    sys.dont_write_bytecode = preference

__all__ = ["pytest_cmdline_main", "pytest_load_initial_conftests"]

hide_probe()

# All that exists so far is pytest itself, which the collector need not scan again and again.
if hasattr(gc, "freeze"):
    gc.freeze()


def collect_garbage(iterations: int = 5) -> None:
    """pytest 8.4 ends with five passes, although none can find anything after one that has found nothing.

    8.4.0 gives no number.
    """
    while iterations and gc.collect():
        iterations -= 1


unraisable = sys.modules.get("_pytest.unraisableexception")
if sys.implementation.name == "cpython" and hasattr(unraisable, "gc_collect_harder"):
    vars(unraisable)["gc_collect_harder"] = collect_garbage
