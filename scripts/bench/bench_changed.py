"""`--changed` beside pytest-testmon, on two real projects."""

import ast
import random
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import mutants
import mutants_python
from harness import TOOLS, Command, middle_pair, over_edits, overhead, time_of

PROJECTS = ["flask==3.1.2", "marshmallow==4.0.1"]
LIBRARIES = "pytest==8.4.2 pytest-testmon==2.1.3 werkzeug==3.1.3 click==8.2.1 asgiref python-dotenv simplejson tzdata"
EDITS = 25
# Without cached bytecode, compiling would hide everything else.
ENV = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": "src"}
OURS = {**ENV, "PYTEST_ADDOPTS": "-p no:pytest-testmon"}


def fetch(scratch: Path) -> list[Path]:
    """The sources of each project, with a virtualenv of a Python that has `sys.monitoring`."""
    venv = scratch / "venv"
    subprocess.run([TOOLS / "pytest-new/bin/python", "-m", "venv", venv], check=True)
    pip: list[str | Path] = [venv / "bin/pip", "-q", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "flit_core", *PROJECTS, *LIBRARIES.split()], check=True)
    sdists = ["--no-deps", "--no-binary=:all:", "--no-build-isolation"]
    subprocess.run([*pip, "download", *sdists, *PROJECTS], cwd=scratch, check=True)
    projects = [scratch / name.replace("==", "-") for name in PROJECTS]
    for project in projects:
        with tarfile.open(f"{project}.tar.gz") as archive:
            archive.extractall(scratch, filter="data")
        # They are projects of their own, whose libraries are not installed.
        shutil.rmtree(project / "examples", ignore_errors=True)
        (project / ".venv").symlink_to(venv)
    return projects


def recording(project: Path) -> None:
    def forget() -> None:
        shutil.rmtree(project / ".verdikt", ignore_errors=True)

    ours, peer = (
        Command(["verdikt", "--cold", *args], project, env=OURS, prepare=forget) for args in (["--changed"], [])
    )
    recorded, plain = middle_pair(ours, peer, runs=11)
    overhead(f"{project.name}, recording a whole run", recorded, "a plain run", plain, percent=25, plus_ms=0)


def edits(project: Path) -> None:
    twin = project.with_name(f"{project.name}-testmon")
    shutil.copytree(project, twin, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    verdict = project.with_name("verdict.json")
    ours = Command(["verdikt", "--changed", "--explain", f"--out=verdict={verdict}"], project, env=OURS)
    testmon = Command(["sh", "-c", ".venv/bin/pytest --testmon || [ $? = 5 ]"], twin, env=ENV)
    for command in (ours, testmon):
        command.run()
    generator, times = random.Random(1), list[tuple[float, float, float]]()
    while len(times) < EDITS:
        files = sorted(project.glob("src/**/*.py"))
        file, function = generator.choice(
            [(file, one) for file in files for one in mutants_python.functions(ast.parse(file.read_bytes()))]
        )
        for text in mutants_python.with_statement(file.read_text(encoding="utf-8"), function, "len(())"):
            # The time that a person takes to edit, in which a spare gets ready.
            time.sleep(1.5)
            for copy in (project, twin):
                mutants.write(copy / file.relative_to(project), text)
            # The peer goes first, so that it does not share the cores with the spares that our run leaves.
            peer, own = testmon.run()[0], ours.run()[0]
            times.append((own, peer, time_of({"tests"}, verdict.read_bytes())))
    over_edits(f"{project.name}, --changed", times, "pytest-testmon", 3, "the selected tests alone")


def run(scratch: Path) -> None:
    for project in fetch(scratch):
        recording(project)
        edits(project)
        Command(["verdikt", "stop"], project).run()
