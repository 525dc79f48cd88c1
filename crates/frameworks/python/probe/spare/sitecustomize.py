"""Python imports this as it starts, which makes the process a spare before any of pytest is loaded."""

import os
import sys

# Its bytecode goes to verdikt's own cache, so it is kept even where the project wants none.
preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
try:
    from verdikt_probe.customize import hand_over
    from verdikt_probe.spare.waiting import Spare
finally:
    sys.dont_write_bytecode = preference

os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].partition(os.pathsep)[2]
spare = Spare(os.environ.pop("VERDIKT_SPARE"))
try:
    hand_over()
finally:
    spare.start()
