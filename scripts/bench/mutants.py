"""mutants.py PROJECT COUNT [FOLDER...]: fails if, for a seeded mutant, `--changed` is green and a whole run is red.

To add a language, write a function that gives the mutants of one file, and add it to `MUTATORS`.
"""

import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import mutants_python
import mutants_text

# A mutant's kind, and the file's new text.
Mutator = Callable[[str], Iterator[tuple[str, str]]]


def of_data(text: str) -> Iterator[tuple[str, str]]:
    yield "data file", text[len(text) // 2 :] + "?"


MUTATORS: dict[str, Mutator] = {
    ".py": mutants_python.mutants,
    **dict.fromkeys([".clj", ".cljc", ".go", ".lua", ".rs"], mutants_text.mutants),
    **dict.fromkeys([".csv", ".html", ".json", ".txt"], of_data),
}

# Python keeps bytecode while a file's size and the second of its last write stay the same.
seconds = itertools.count(int(time.time()) - 100_000)


@dataclass
class Outcome:
    tried: Counter[str] = field(default_factory=Counter)
    caught: int = 0
    missed: list[str] = field(default_factory=list)


def write(file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8")
    if file.suffix == ".py":
        os.utime(file, (next(seconds),) * 2)


def sample(project: Path, folders: list[str], count: int, seed: int) -> list[tuple[str, Path, str]]:
    """The kinds take turns, so that the rare ones are tried too."""
    by_kind = defaultdict(list)
    for file in sorted(file for folder in folders for file in (project / folder).rglob("*")):
        if file.suffix in MUTATORS and not any(part.startswith(".") for part in file.relative_to(project).parts):
            for kind, text in MUTATORS[file.suffix](file.read_text(encoding="utf-8")):
                by_kind[kind].append((kind, file, text))
    shuffled = [random.Random(seed).sample(same, len(same)) for _, same in sorted(by_kind.items())]
    return [one for turn in itertools.zip_longest(*shuffled) for one in turn if one][:count]


def check(project: Path, folders: list[str], count: int, seed: int = 1) -> Outcome:
    def is_green(*args: str) -> bool:
        done = subprocess.run(["verdikt", "--timeout=60", *args], cwd=project, capture_output=True)
        return done.returncode == 0

    if not is_green("--changed") or not is_green():
        raise RuntimeError(f"the tests of {project} do not pass")
    outcome = Outcome()
    with tempfile.TemporaryDirectory() as saved:
        shutil.copytree(project / ".verdikt", saved, dirs_exist_ok=True)
        for kind, file, text in sample(project, folders, count, seed):
            original = file.read_text(encoding="utf-8")
            write(file, text)
            outcome.tried[kind] += 1
            if not is_green("--changed", "--fail-fast"):
                outcome.caught += 1
            elif not is_green("--fail-fast"):
                line = os.path.commonprefix([original, text]).count("\n") + 1
                outcome.missed.append(f"{kind} at {file.relative_to(project)}:{line}")
            write(file, original)
            shutil.rmtree(project / ".verdikt")
            shutil.copytree(saved, project / ".verdikt")
    return outcome


if __name__ == "__main__":
    found = check(Path(sys.argv[1]), sys.argv[3:] or ["."], int(sys.argv[2]))
    print(f"{found.caught} of {found.tried.total()} caught; tried {dict(found.tried)}; missed {found.missed}")
    sys.exit(1 if found.missed else 0)
