"""For the probes that start as `sitecustomize`. PYTEST_DONT_REWRITE"""

import importlib
import os
import sys

NAME = "sitecustomize"


def hand_over() -> None:
    """The environment may have a module of that name too, which ours has hidden."""
    ours = sys.modules.pop(NAME)
    sys.path.remove(os.path.dirname(ours.__file__ or ""))
    try:
        importlib.import_module(NAME)
    except ModuleNotFoundError as error:
        if error.name != NAME:
            raise
    finally:
        sys.modules.setdefault(NAME, ours)
