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
from harness import Command, faster

SAMPLES = 7
#: The time that a person takes to edit, in which the spares get ready.
PAUSE_SECONDS = 1.5
CASES = ["the same source file edited again", "another source file edited", "the test file edited again"]


def run(scratch: Path) -> None:
    for project in fetch(scratch):
        chance, tests = random.Random(1), sorted(project.glob("tests/test_*.py"))
        chance.shuffle(tests)
        passing = (test for test in tests if passes(project, test))
        samples = [sample(project, test, chance) for test in islice(passing, SAMPLES)]
        for case, pairs in zip(CASES, zip(*samples, strict=True), strict=True):
            ours, peer = sorted(pairs, key=lambda pair: pair[1] / pair[0])[SAMPLES // 2]
            faster(f"{project.name}, {case}", ours, "pytest", peer, at_least=3)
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


def sample(project: Path, test: Path, chance: random.Random) -> list[tuple[float, float]]:
    """Our seconds and pytest's, for each case. Every run follows an edit of its own."""

    def after_edit(program: str, file: Path) -> float:
        time.sleep(PAUSE_SECONDS if program == "verdikt" else 0)
        mutants.write(file, chance.choice(edits(file)))
        return Command([program, test.relative_to(project)], project, env=OURS).run()[0]

    sources = sorted(project.glob("src/**/*.py"))
    source = chance.choices(sources, [len(edits(file)) for file in sources])[0]
    after_test, after_source = (after_edit(".venv/bin/pytest", file) for file in (test, source))
    _, test_again, another, again = (after_edit("verdikt", file) for file in (test, test, source, source))
    time.sleep(PAUSE_SECONDS)
    return [(again, after_source), (another, after_source), (test_again, after_test)]
