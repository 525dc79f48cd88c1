"""`--changed` must never be green where a whole run is red. mutants.py says how to add a language."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import bench_changed
import mutants
from harness import CHECKOUT, TOOLS, row


def subjects(scratch: Path) -> Iterator[tuple[Path, list[str], int]]:
    """Each project, with the folders to break and how many mutants to try."""
    shop = shutil.copytree(CHECKOUT / "tests/fixtures/changed/python", scratch / "shop")
    (shop / ".venv").symlink_to(TOOLS / "pytest-new")
    shutil.move(shop / "test_child.py", shop / "tests")
    yield shop, ["."], 30
    with patch.dict(os.environ, bench_changed.OURS):
        for project in bench_changed.fetch(scratch):
            yield project, ["src", "tests/templates", "tests/static"], 90


def run(scratch: Path) -> None:
    for project, folders, count in subjects(scratch):
        found = mutants.check(project, folders, count)
        case = f"{project.name}, {found.tried.total()} mutants"
        row(case, f"{found.caught} caught", "", "", f"none missed: {found.missed}", not found.missed)
