"""One test file of a real project after an edit, with a spare, beside pytest itself."""

import ast
import os
import random
import subprocess
import time
from itertools import islice
from pathlib import Path

import mutants
import mutants_python
from bench_changed import OURS, fetch
from harness import Command, over_edits, time_of

SAMPLES = 7
#: The time that a person takes to edit, in which the spares get ready.
PAUSE_SECONDS = 1.5
FLOOR = {"libraries", "project code", "tests", "exit"}
CASES = ["the same source file edited again", "another source file edited", "the test file edited again"]


def run(scratch: Path) -> None:
    for project in fetch(scratch):
        chance, tests = random.Random(1), sorted(project.glob("tests/test_*.py"))
        chance.shuffle(tests)
        passing = (test for test in tests if passes(project, test))
        samples = [sample(project, test, chance) for test in islice(passing, SAMPLES)]
        for case, times in zip(CASES, zip(*samples, strict=True), strict=True):
            over_edits(f"{project.name}, {case}", list(times), "pytest", 3, "pytest's work after the spare's wait")
    Command(["verdikt", "stop"], scratch).run()


def passes(project: Path, test: Path) -> bool:
    """This also fills the caches of bytecode."""
    done = subprocess.run([".venv/bin/pytest", test], cwd=project, env={**os.environ, **OURS}, capture_output=True)
    return done.returncode == 0


def edits(file: Path) -> list[str]:
    """For each function, the file's text with a harmless statement in its body."""
    text = file.read_text(encoding="utf-8")
    functions = mutants_python.functions(ast.parse(text))
    return [new for function in functions for new in mutants_python.with_statement(text, function, "len(())")]


def sample(project: Path, test: Path, chance: random.Random) -> list[tuple[float, float, float]]:
    """Our seconds, pytest's, and the floor, for each case. Every run follows an edit of its own."""
    verdict = project.with_name("verdict.json")

    def after_edit(file: Path, *words: str) -> float:
        mutants.write(file, chance.choice(edits(file)))
        return Command([*words, test.relative_to(project)], project, env=OURS).run()[0]

    def beside(peer: float, file: Path) -> tuple[float, float, float]:
        time.sleep(PAUSE_SECONDS)
        seconds = after_edit(file, "verdikt", "--explain", f"--out=verdict={verdict}")
        return seconds, peer, time_of(FLOOR, verdict.read_bytes())

    sources = sorted(project.glob("src/**/*.py"))
    source = chance.choices(sources, [len(edits(file)) for file in sources])[0]
    peer = {file: after_edit(file, ".venv/bin/pytest") for file in (test, source)}
    _, test_again, another, again = (beside(peer[file], file) for file in (test, test, source, source))
    time.sleep(PAUSE_SECONDS)
    return [again, another, test_again]
