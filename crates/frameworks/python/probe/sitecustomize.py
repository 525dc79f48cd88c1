"""Python imports this as it starts, so the probe reaches unittest through any command, script or runner."""

import importlib
import os
import sys

# Its bytecode goes to verdikt's own cache, so it is kept even where the project wants none.
preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
try:
    from verdikt_probe.unit.hooks import Hooks
finally:
    sys.dont_write_bytecode = preference

Hooks().install()

# The environment may have a module of this name too, which this one has hidden.
sys.path.remove(os.path.dirname(__file__))
ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError as error:
    if error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, ours)
