"""verdikt beside `mvn test`, with everything compiled."""

import shutil
from pathlib import Path

from harness import CHECKOUT, Command, beside_native

# Its plugins and libraries are those that the set-up has fetched.
POM = CHECKOUT / "crates/frameworks/jvm/conformance/maven/project/pom.xml"


def write_tests(root: Path, classes: int, tests: int) -> None:
    folder = root / "src/test/java/bench"
    folder.mkdir(parents=True)
    body = "".join(f"    @org.junit.jupiter.api.Test void t{n}() {{}}\n" for n in range(tests))
    for number in range(classes):
        (folder / f"C{number}Test.java").write_text(f"package bench;\n\nclass C{number}Test {{\n{body}}}\n")


def run(scratch: Path) -> None:
    for classes, tests in [(1, 10), (100, 20)]:
        root = scratch / f"maven-{classes}"
        write_tests(root, classes, tests)
        shutil.copy(POM, root)
        ours, native = Command(["verdikt"], root), Command(["mvn", "--batch-mode", "test"], root)
        beside_native(f"maven, {classes * tests} tests", ours, "mvn test", native, runs=3)
