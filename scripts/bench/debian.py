"""Debian's packages, fetched without changing anything in the system."""

import os
import re
import subprocess
from pathlib import Path

from harness import TOOLS

STATE = TOOLS / "apt"


def output(folder: Path, *words: str) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{words} failed: {done.stderr}")
    return done.stdout


def apt(folder: Path, *words: str) -> None:
    """With lists of its own, which include the sources."""
    settings = {"Etc::SourceList": os.devnull, "Etc::SourceParts": STATE, "State::Lists": STATE / "lists"}
    options = [f"-oDir::{name}={path}" for name, path in {**settings, "Cache": STATE}.items()]
    if not (STATE / "ready").exists():
        (STATE / "lists/partial").mkdir(parents=True, exist_ok=True)
        known = Path("/etc/apt/sources.list.d/debian.sources").read_text()
        (STATE / "debian.sources").write_text(re.sub(r"(?m)^Types:.*", "Types: deb deb-src", known))
        output(folder, "apt-get", *options, "update")
        (STATE / "ready").touch()
    output(folder, "apt-get", *options, *words)
