"""From an edit to a verdict in Clojure, beside plain clojure.main with clojure.test."""

import itertools
import json
import shutil
import subprocess
import time
from pathlib import Path

from harness import TOOLS, Command, faster, medians, overhead, under

SMALL_SOURCE = """(ns app.core (:require [clojure.string :as string]))
(defn words [text] (map string/lower-case (re-seq #"\\w+" text)))
"""
HEAVY_SOURCE = """(ns app.core
  (:require [clojure.core.async :as async] [clojure.core.match :refer [match]] [clojure.data.json :as json]
            [clojure.string :as string] [clojure.test.check.generators :as gen] [clojure.tools.logging :as log]
            [schema.core :as s]))
(s/defschema Order {:id s/Int :items [s/Str]})
(s/defn words :- [s/Str] [text :- s/Str] (map string/lower-case (re-seq #"\\w+" text)))
(defn kind [order] (match [order] [{:items []}] :empty [{:id 0}] :draft :else :placed))
(defn submit [orders] (async/go (log/debug "submitting") (json/write-str (async/<! orders))))
(defn some-orders [] (gen/sample (gen/hash-map :id gen/nat)))
"""
FUNCTION = "(defn top-{n} [text] (let [counts (frequencies (words text))] (take {n} (sort-by (comp - val) counts))))\n"
TEST_HEAD = "(ns app.core-test (:require [app.core :as core] [clojure.test :refer [deftest is testing]]))\n"
TEST = """(deftest counts-{n}
  (testing "the most frequent word"
    (is (= ["a" 2] (first (core/top-{n} "a b A"))))
    (is (empty? (core/top-{n} "")))))
"""
BUSY_TEST = """(deftest computes
  (is (pos? (reduce (fn [sum n] (+ sum (count (core/top-3 (str "a b " n " c a b"))))) 0 (range {rounds})))))
"""
PLAIN = """(require 'app.core-test)
(System/exit (if (clojure.test/successful? (clojure.test/run-tests 'app.core-test)) 0 1))"""


class Project:
    def __init__(self, root: Path, source: str, jars: list[str]) -> None:
        self.root = root
        self.classpath = ["src", "test", *jars]
        self.cache = root.with_name(f"{root.name}-cache")
        self.env = {"VERDIKT_CACHE_DIR": str(self.cache), "CI": ""}
        self.edits = itertools.count()
        self.tests = TEST_HEAD + "".join(TEST.format(n=n) for n in range(1, 11))
        self.write(
            "verdikt.toml",
            f'[[suite]]\nframework = "clojure"\nclasspath = {json.dumps(self.classpath)}\n',
        )
        self.write(
            "src/app/core.clj",
            source + "".join(FUNCTION.format(n=n) for n in range(1, 11)),
        )

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def edit(self) -> None:
        self.wait_until_quiet()
        self.write(
            "test/app/core_test.clj",
            f"{self.tests}(deftest edit-{next(self.edits)} (is true))\n",
        )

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
        self.edit()

    def stop(self) -> None:
        subprocess.run(["verdikt", "stop"], check=True)

    def plain(self) -> Command:
        words = ["java", "-cp", ":".join(self.classpath), "clojure.main", "-e", PLAIN]
        return Command(words, self.root, prepare=self.edit)

    def verdikt(self, *flags: str) -> Command:
        words = ["verdikt", "--ns", "app.core-test", "--format", "verdict", *flags]
        return Command(words, self.root, env=self.env, prepare=self.edit)


def jars(name: str) -> list[str]:
    return (TOOLS / "clojure" / name).read_text().strip().split(":")


def edit_loop(name: str, project: Project, target: float) -> None:
    first = project.verdikt()
    first.prepare = project.forget
    plain_first = project.plain()
    plain_first.prepare = project.forget
    plain, ours = medians(plain_first, first, runs=3, warm_up=False)
    overhead(f"Clojure, {name}: the very first run", ours, "clojure.test", plain, 10, 0)

    started = time.perf_counter()
    while project.ticks() is None:
        time.sleep(0.05)
    under(
        f"Clojure, {name}: filling the caches",
        (time.perf_counter() - started) / plain,
        4,
        "plain runs",
    )

    plain, cold, warm = medians(project.plain(), project.verdikt("--cold"), project.verdikt(), runs=3)
    faster(f"Clojure, {name}: --cold", cold, "clojure.test", plain, 2)
    faster(f"Clojure, {name}: with a spare", warm, "clojure.test", plain, target)

    at_once = project.verdikt()
    at_once.prepare = lambda: None
    faster(
        f"Clojure, {name}: again at once",
        medians(at_once, runs=3)[0],
        "clojure.test",
        plain,
        1,
    )
    project.stop()


def long_suite(project: Project) -> None:
    """Sized from a sample, so that it takes about 30 seconds on any machine."""
    sample = 500_000
    project.tests = TEST_HEAD + BUSY_TEST.format(rounds=sample)
    seconds = project.plain().run()[0]
    project.tests = TEST_HEAD + BUSY_TEST.format(rounds=int(sample * 30 / max(seconds - 0.7, 0.3)))
    project.forget()
    plain, ours = medians(project.plain(), project.verdikt(), runs=1, warm_up=False)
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
    project.edit()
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
    heavy = [*jars("heavy"), "/usr/share/java/schema.jar"]
    edit_loop("small project", Project(scratch / "small", SMALL_SOURCE, jars("1.11.1")), 4)
    edit_loop("heavy libraries", Project(scratch / "heavy", HEAVY_SOURCE, heavy), 8)
    long_suite(Project(scratch / "long", SMALL_SOURCE, jars("1.11.1")))
    nothing_changed(Project(scratch / "large", SMALL_SOURCE, jars("1.11.1")))
