"""verdikt beside `gradle test --rerun`, with everything compiled and the daemon warm."""

import shutil
from pathlib import Path

from bench_maven import write_tests
from harness import CHECKOUT, TOOLS, Command, beside_native, medians

# Its libraries are those that the set-up has fetched.
BUILD = CHECKOUT / "crates/frameworks/jvm/conformance/gradle/project/build.gradle"
ENVIRONMENT = {"GRADLE_USER_HOME": str(TOOLS / "gradle")}


def run(scratch: Path) -> None:
    for classes, tests in [(1, 10), (100, 20)]:
        root = scratch / f"gradle-{classes}"
        write_tests(root, classes, tests)
        shutil.copy(BUILD, root)
        (root / "gradle.properties").write_text(f"org.gradle.daemon.registry.base={scratch / 'gradle-daemons'}\n")
        ours = Command(["verdikt"], root, env=ENVIRONMENT)
        native = Command(["gradle", "test", "--rerun"], root, env=ENVIRONMENT)
        try:
            medians(ours, native, runs=2)
            beside_native(f"Gradle, {classes * tests} tests", ours, "gradle test", native, runs=7)
        finally:
            Command(["gradle", "--stop"], root, env=ENVIRONMENT).run()
