"""Python imports this as it starts, so the probe reaches unittest through any command, script or runner."""

import sys

# Its bytecode goes to verdikt's own cache, so it is kept even where the project wants none.
preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
try:
    from verdikt_probe.customize import hand_over
    from verdikt_probe.unit.hooks import Hooks
finally:
    sys.dont_write_bytecode = preference

Hooks().install()
hand_over()
