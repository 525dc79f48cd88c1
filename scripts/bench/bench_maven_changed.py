"""`verdikt --changed` beside `mvn test` on Apache Commons Codec, after seeded edits of one method's body."""

import random
import re
import shutil
import statistics
import subprocess
import zipfile
from pathlib import Path

from harness import Command, faster, overhead, row

LIBRARY = "commons-codec:commons-codec:1.17.1"
POM = Path(__file__).with_name("commons-codec.pom.xml")
EDITS = 7
MUTANTS = 12
# The line that opens a method, and the changes that may break a line of code.
METHOD = re.compile(r"^    (?:public|private|protected|static) [^=(\n]+ \w+\([^)]*\)[^;{\n]*\{$", re.MULTILINE)
MUTATIONS = [(" == ", " != "), (" + 1", " + 2"), (" < ", " > "), ("return true;", "return false;")]


def fetch(root: Path) -> None:
    root.mkdir(parents=True)
    shutil.copy(POM, root / "pom.xml")
    for classifier, part in [("sources", "main"), ("test-sources", "test")]:
        get = ["dependency:copy", f"-Dartifact={LIBRARY}:jar:{classifier}", f"-DoutputDirectory={root.parent}"]
        Command(["mvn", "--batch-mode", *get], root).run()
        with zipfile.ZipFile(next(root.parent.glob(f"commons-codec-*[0-9]-{classifier}.jar"))) as jar:
            for name in (name for name in jar.namelist() if not name.startswith("META-INF")):
                jar.extract(name, root / "src" / part / ("java" if name.endswith(".java") else "resources"))


def verdict(root: Path, *words: str) -> bool:
    return subprocess.run(words, cwd=root, capture_output=True, check=False).returncode == 0


def time_edits(root: Path, sources: list[Path], whole: float) -> None:
    methods = [(file, found.end()) for file in sources for found in METHOD.finditer(file.read_text("latin-1"))]
    times = []
    # From the end of each file, so that the places of the others hold.
    for file, at in sorted(random.Random(1).sample(methods, EDITS), reverse=True):
        text = file.read_text("latin-1")
        file.write_text(f"{text[:at]} int edited = 1;{text[at:]}", "latin-1")
        times.append(Command(["verdikt", "--changed"], root).run()[0])
    faster("Maven, Commons Codec, --changed after an edit", statistics.median(times), "mvn test", whole, 2)


def count_misses(root: Path, sources: list[Path]) -> None:
    """Only a mutant that `--changed` passes needs the whole suite."""
    places = [
        (file, found.start(1), old, new)
        for file in sources
        for old, new in MUTATIONS
        for found in re.finditer(rf"^ +[^ */\n].*?({re.escape(old)})", file.read_text("latin-1"), re.MULTILINE)
    ]
    misses = 0
    for file, at, old, new in random.Random(2).sample(places, MUTANTS):
        text = file.read_text("latin-1")
        file.write_text(text[:at] + new + text[at + len(old) :], "latin-1")
        is_green = verdict(root, "verdikt", "--changed", "--timeout", "60")
        misses += is_green and not verdict(root, "mvn", "--batch-mode", "test")
        file.write_text(text, "latin-1")
        Command(["verdikt", "--changed"], root).run()
    row(f"Maven, Commons Codec, {MUTANTS} mutants", f"{misses} missed", "", "", "none missed", misses == 0)


def run(scratch: Path) -> None:
    root = scratch / "maven-changed/codec"
    fetch(root)
    sources = sorted((root / "src/main/java").rglob("*.java"))

    def after_an_edit(*words: str) -> float:
        sources[0].touch()
        return Command(words, root).run()[0]

    Command(["mvn", "--batch-mode", "test-compile"], root).run()
    whole = after_an_edit("mvn", "--batch-mode", "test")
    overhead("Maven, Commons Codec, recording", after_an_edit("verdikt", "--changed"), "mvn test", whole, 25, 0)
    time_edits(root, sources, whole)
    count_misses(root, sources)
