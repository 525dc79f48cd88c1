"""From an edit to a verdict in Clojure, beside plain clojure.main with clojure.test."""

import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from clojure_projects import PROJECTS, Real
from harness import TOOLS, Command, faster, medians, middle_pair, overhead, row, show_floor, shown, time_of, under

SMALL_SOURCE = """(ns app.core (:require [clojure.string :as string]))
(defn words [text] (map string/lower-case (re-seq #"\\w+" text)))
"""
FUNCTION = "(defn top-{n} [text] (let [counts (frequencies (words text))] (take {n} (sort-by (comp - val) counts))))\n"
TEST_HEAD = "(ns app.core-test (:require [app.core :as core] [clojure.test :refer [deftest is testing]]))\n"
BUSY_TEST = """(deftest computes
  (is (pos? (reduce (fn [sum n] (+ sum (count (core/top-3 (str "a b " n " c a b"))))) 0 (range {rounds})))))
"""
PLAIN = "(require '{0}) (System/exit (if (clojure.test/successful? (clojure.test/run-tests '{0})) 0 1))"
# For each case: the least ratio for the median project, and for every project.
TARGETS = {"test edited": (15, 6), "source edited": (10, 4), "--cold, source edited": (4, 2.5)}
# What a case would take if the project and its libraries loaded in no time.
FLOORS = {
    "test edited": ("the tests alone", {"tests"}),
    "--cold, source edited": ("--cold, the start of Clojure and the tests alone", {"start", "tests"}),
}
RUNS = 5


class Project:
    def __init__(self, root: Path, classpath: list[str], namespace: str) -> None:
        self.root, self.classpath, self.tests = root, classpath, f"{namespace}-test"
        self.cache = root.with_name(f"{root.name}-cache")
        self.env = {"VERDIKT_CACHE_DIR": str(self.cache), "CI": ""}
        self.edits = itertools.count()
        self.write("verdikt.toml", f'[[suite]]\nframework = "clojure"\nclasspath = {json.dumps(classpath)}\n')

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def editor(self, namespace: str, adds_line: bool = False) -> Callable[[], None]:
        """Changes the function or the test that starts nearest to the middle of the file."""
        path = namespace.replace(".", "/").replace("-", "_")
        file = next(found for folder in self.classpath[:2] for found in (self.root / folder).glob(f"{path}.clj*"))

        def edit() -> None:
            self.wait_until_quiet()
            text = file.read_text()
            starts = re.finditer(r"(?m)^\((?:s/|schema/)?def(?:n-?|test) ", text)
            at = min((start.end() for start in starts), key=lambda end: abs(end - len(text) / 2))
            rest = re.sub(r"^\^\{:edit \d+\} ", "", text[at:])
            file.write_text(f"{text[:at]}^{{:edit {next(self.edits)}}} {chr(10) * adds_line}{rest}")

        return edit

    def ticks(self) -> int | None:
        """The processor time of what runs in the background, or None while a preparer is at work."""
        total = 0
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"VERDIKT_CACHE_DIR={self.cache}\0".encode() in (process / "environ").read_bytes():
                    if (process / "cmdline").read_bytes().endswith(b"\0prepare\0"):
                        return None
                    total += sum(
                        map(
                            int,
                            (process / "stat").read_text().rsplit(")", 1)[1].split()[11:13],
                        )
                    )
            except OSError:
                continue
        return total

    def wait_until_quiet(self) -> None:
        before = None
        while (now := self.ticks()) is None or before is None or now - before > 1:
            before = now
            time.sleep(0.15)

    def forget(self) -> None:
        self.stop()
        shutil.rmtree(self.cache, ignore_errors=True)

    def stop(self) -> None:
        subprocess.run(["verdikt", "stop"], check=True)

    def plain(self, prepare: Callable[[], None]) -> Command:
        words = ["java", "-cp", ":".join(self.classpath), "clojure.main", "-e", PLAIN.format(self.tests)]
        return Command(words, self.root, prepare=prepare)

    def verdikt(self, prepare: Callable[[], None], *flags: str) -> Command:
        words = ["verdikt", "--ns", self.tests, "--format", "verdict", *flags]
        return Command(words, self.root, env=self.env, prepare=prepare)

    def explained(self, *flags: str) -> bytes:
        """The verdict of a run with --explain."""
        self.wait_until_quiet()
        words = self.verdikt(self.stop, "--explain", *flags).words
        done = subprocess.run(words, cwd=self.root, env={**os.environ, **self.env}, capture_output=True, check=True)
        return done.stdout


def copy_of(real: Real, scratch: Path) -> Project:
    root = shutil.copytree(
        real.sources(), scratch / real.name, ignore=shutil.ignore_patterns("pom.xml", "package.json")
    )
    # Leiningen would have made it, and tests write there.
    (root / "target").mkdir(exist_ok=True)
    return Project(root, [*real.folders, *real.jars()], real.namespace)


def made_up(root: Path) -> Project:
    jars = (TOOLS / "clojure/1.11.1").read_text().strip().split(":")
    project = Project(root, ["src", "test", *jars], "app.core")
    project.write("src/app/core.clj", SMALL_SOURCE + FUNCTION.format(n=3))
    return project


def edit_loop(real: Real, project: Project) -> dict[str, float]:
    """Returns the ratio of each case."""
    first, plain = middle_pair(project.verdikt(project.forget), project.plain(project.forget), RUNS)
    overhead(f"{real.name}: the very first run", first, "clojure.test", plain, 10, 0)
    started = time.perf_counter()
    while project.ticks() is None:
        time.sleep(0.05)
    row(f"{real.name}: filling the caches", shown(time.perf_counter() - started), "", "", "", True)

    ratios, peer = {}, project.plain(project.wait_until_quiet)
    for case, (median, least) in TARGETS.items():
        edited, flags = project.tests if case == "test edited" else real.namespace, re.findall("--cold", case)
        if flags:
            project.stop()
        ours, plain = middle_pair(project.verdikt(project.editor(edited), *flags), peer, RUNS)
        faster(f"{real.name}: {case}", ours, "clojure.test", plain, least)
        ratios[case] = plain / ours
        if not flags:
            ours, plain = middle_pair(project.verdikt(project.editor(edited, adds_line=True)), peer, 1)
            faster(f"{real.name}: {case}, adding a line", ours, "clojure.test", plain, least)
        if case in FLOORS:
            name, phases = FLOORS[case]
            floor = time_of(phases, project.explained(*flags))
            reach = "" if plain / floor >= median else f"{median}x is out of reach"
            show_floor(f"{real.name}: {name}", floor, plain, reach)
    project.stop()
    return ratios


def long_suite(project: Project) -> None:
    """Sized from a sample, so that it takes about 15 seconds on any machine."""
    sample = 500_000
    project.write("test/app/core_test.clj", TEST_HEAD + BUSY_TEST.format(rounds=sample))
    seconds = project.plain(project.forget).run()[0]
    rounds = int(sample * 15 / max(seconds - 0.7, 0.3))
    project.write("test/app/core_test.clj", TEST_HEAD + BUSY_TEST.format(rounds=rounds))
    ours, plain = middle_pair(project.verdikt(project.forget), project.plain(project.forget), 3)
    overhead("Clojure: a CPU-bound suite", ours, "clojure.test", plain, 10, 0)
    project.stop()


def nothing_changed(project: Project) -> None:
    body = "".join(f";; Part {n} of a source file of a usual size.\n" + FUNCTION.format(n=n) for n in range(20))
    for n in range(1000):
        below = f"[app.part{n // 2} :as below]" if n else ""
        head = f"(ns app.part{n} (:require [app.core :refer [words]] {below}))\n"
        project.write(f"src/app/part{n}.clj", f"{head}(comment\n{body})\n")
    for n in range(500, 1000, 5):
        head = f"(ns app.part{n}-test (:require [app.part{n}] [clojure.test :refer [deftest is]]))\n"
        project.write(f"test/app/part{n}_test.clj", f"{head}(deftest works (is true))\n")
    changed = Command(
        ["verdikt", "--changed", "--cold"],
        project.root,
        env={**project.env, "VERDIKT_PRECOMPILE": "off"},
    )
    under(
        "Clojure: --changed with nothing to do, 1,000 files",
        medians(changed, runs=9)[0] * 1000,
        50,
        "ms",
    )


def run(scratch: Path) -> None:
    ratios = [edit_loop(real, copy_of(real, scratch)) for real in PROJECTS]
    for case, (least, _) in TARGETS.items():
        median = statistics.median(one[case] for one in ratios)
        row(f"Clojure, the median project: {case}", "", "", f"{median:.2f}x", f"{least}x", median >= least)
    long_suite(made_up(scratch / "long"))
    nothing_changed(made_up(scratch / "large"))
