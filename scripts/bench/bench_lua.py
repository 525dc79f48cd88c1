"""busted suites, beside busted on the same interpreter."""

import subprocess
from pathlib import Path

from harness import Command, faster, medians


def generate(root: Path, files: int, tests: int) -> Path:
    (root / "spec").mkdir(parents=True)
    for file in range(files):
        cases = "".join(
            f'  it("adds {n}", function()\n    assert.equal({n + 1}, {n} + 1)\n  end)\n' for n in range(tests)
        )
        (root / f"spec/m{file}_spec.lua").write_text(f'describe("module {file}", function()\n{cases}end)\n')
    return root


def debian_source(scratch: Path, package: str) -> Path:
    """The unpacked source of a Debian package, with a sources list and an index of our own."""
    apt = scratch / "apt"
    settings = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "."}
    command = ["apt-get", "-qq", *(f"-oDir::{key}={apt / name}" for key, name in settings.items())]
    if not apt.exists():
        (apt / "lists/partial").mkdir(parents=True)
        shown = ["apt-get", "indextargets", "--no-release-info", "--format", "deb-src $(REPO_URI) $(RELEASE) main"]
        (apt / "sources.list").write_text(subprocess.check_output(shown, text=True).splitlines()[0] + "\n")
        subprocess.run([*command, "update"], check=True)
    folder = scratch / package
    folder.mkdir()
    subprocess.run([*command, "source", package], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return next(path for path in folder.iterdir() if path.is_dir())


def compare(case: str, root: Path, at_least: float, runs: int) -> None:
    # Some suites have tests that fail on Debian, under either runner.
    code = subprocess.run(["busted"], cwd=root, capture_output=True).returncode
    ours, peer = medians(Command(["verdikt"], root, code), Command(["busted"], root, code), runs=runs)
    faster(case, ours, "busted", peer, at_least)


def run(scratch: Path) -> None:
    compare("Lua, one test", generate(scratch / "one", 1, 1), 1, runs=31)
    compare("Lua, 200 files of 50 tests", generate(scratch / "many", 200, 50), 20, runs=5)
    for package, at_least in [("lua-penlight", 4), ("lua-luassert", 1), ("lua-argparse", 1)]:
        compare(f"Lua, the suite of {package}", debian_source(scratch, package), at_least, runs=11)
