"""Saves pytest from making the tests that `--changed` leaves out. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from typing import Any

import pytest

from .channel import Channel, Event
from .explain import relative

#: A plugin with one of these may make several tests of a function, or take one that it has not seen for gone.
COLLECTION_HOOKS = """pycollect_makeitem generate_tests collectreport itemcollected collection_modifyitems
collection_finish""".split()


def needs_every_test(config: pytest.Config) -> bool:
    """pytest itself fails if it does not find a test that its arguments name."""
    hooks = (one for name in COLLECTION_HOOKS for one in getattr(config.hook, f"pytest_{name}").get_hookimpls())
    is_own = all(str(one.function.__module__).startswith(("_pytest.", "verdikt_probe.")) for one in hooks)
    return not is_own or any("::" in word for word in config.args)


def hides_parameters(item: pytest.Item) -> bool:
    """It has the bare name of its function, so leaving it out would lose the tests of the other parameters."""
    return hasattr(item, "callspec") and "[" not in item.name


class Unchanged:
    """Only for tests without parameters: the ids of the others are not known until they are made."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        #: By namespace, those that need not be made.
        self.vars: dict[str, set[str]] = {}
        #: Those that were not made. They are still offered, to tell that they exist.
        self.tests: list[Event] = []

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if type(collector) is pytest.Module:
            ns = relative(collector.path)
            known = self.channel.late_setting("unchanged").get(ns)
            if known and not needs_every_test(collector.config):
                self.vars[ns] = set(known)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[Any] | None:
        if not self.vars:
            return None
        ns, var = relative(collector.path), f"{collector.nodeid}::{name}".partition("::")[2]
        owners = (getattr(node, "obj", None) for node in collector.listchain() if node.path == collector.path)
        if var not in self.vars.get(ns, ()) or any(hasattr(owner, "pytest_generate_tests") for owner in owners):
            return None
        self.tests.append({"ns": ns, "var": var, "file": ns})
        return []
