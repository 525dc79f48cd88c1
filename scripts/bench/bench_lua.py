"""busted suites, beside busted on the same interpreter."""

import os
import shutil
import subprocess
from pathlib import Path

from debian import apt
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
    folder = scratch / package
    apt(folder, "source", package)
    return next(path for path in folder.iterdir() if path.is_dir())


def compare(case: str, root: Path, at_least: float, runs: int, env: dict[str, str]) -> None:
    # Some suites have tests that fail on Debian, under either runner.
    code = subprocess.run(["busted"], cwd=root, env={**os.environ, **env}, capture_output=True).returncode
    commands = [Command([program], root, code, env=env) for program in ("verdikt", "busted")]
    ours, peer = medians(*commands, runs=runs)
    faster(case, ours, "busted", peer, at_least)


def run(scratch: Path) -> None:
    suites = [
        ("one test", generate(scratch / "one", 1, 1), 0.9, 31),
        ("200 files of 50 tests", generate(scratch / "many", 200, 50), 20, 3),
        ("Penlight", debian_source(scratch, "lua-penlight"), 4, 11),
        ("luassert", debian_source(scratch, "lua-luassert"), 1, 11),
        ("argparse", debian_source(scratch, "lua-argparse"), 1, 11),
    ]
    # Both commands follow the `lua` on PATH. busted's tracebacks cost it far less before Lua 5.3.
    for version in ("5.4", "5.1"):
        folder = scratch / version
        folder.mkdir()
        (folder / "lua").symlink_to(shutil.which(f"lua{version}") or "")
        env = {"PATH": f"{folder}:{os.environ['PATH']}"}
        for name, root, at_least, runs in suites:
            compare(f"Lua {version}, {name}", root, at_least if version == "5.4" else min(at_least, 1), runs, env)
