"""The command line and shell pipes on inputs ten times the usual size."""

from pathlib import Path

from harness import Command, medians, under


def write_plugin(root: Path, files: int, tests: int, failing_every: int = 0) -> Path:
    (root / "tests").mkdir(parents=True)
    (root / "init.lua").write_text("return {}\n")
    for file in range(files):
        numbers = range(file * tests, (file + 1) * tests)
        expected = [number + bool(failing_every and number % failing_every == 0) for number in numbers]
        lines = [
            f'it("case {number}", function() expect.deep_equal({{ n = {want} }}, {{ n = {number} }}) end)\n'
            for number, want in zip(numbers, expected, strict=True)
        ]
        (root / f"tests/part{file}_test.lua").write_text(f'describe("part", function()\n{"".join(lines)}end)\n')
    return root


def timed(case: str, limit: float, root: Path, script: str, exit_code: int = 0) -> None:
    (seconds,) = medians(Command(["sh", "-c", script], root, exit_code), runs=3)
    under(case, seconds, limit, "s")


def run(scratch: Path) -> None:
    large = write_plugin(scratch / "large", files=1000, tests=100, failing_every=10)
    stages = "verdikt-runner | verdikt-parser | verdikt-cache | verdikt-reporter"
    timed("100,000 Lua tests, 10,000 failing: verdict", 3, large, "verdikt --format verdict", 1)
    timed("the same: pretty, every failure", 3, large, "verdikt --limit 0", 1)
    timed("the same: four stages in a shell pipe", 4, large, f"{stages} --format verdict", 1)
    timed("the same: `report`", 1, large, "verdikt report --format verdict", 1)
    timed("the same: `list`", 1.5, large, "verdikt list")
    under("the same: largest process", Command(["verdikt", "--format", "verdict"], large, 1).peak_mib(), 256, "MiB")
    shards = "for i in 1 2 3 4; do verdikt --shard $i/4 --format events >../$i.jsonl; done; true"
    Command(["sh", "-c", shards], large).run()
    timed("the same: `merge` of 4 shards", 1.5, large, "verdikt merge ../?.jsonl --format verdict", 1)

    red = write_plugin(scratch / "red", files=1000, tests=100, failing_every=20)
    Command(["verdikt"], red, 1).run()
    timed("`retest` of 5,000 names among 100,000", 2, red, "verdikt retest --format verdict", 1)

    repository = scratch / "repository"
    write_plugin(repository / "plugin", files=1, tests=1)
    for folder in range(5000):
        (repository / f"src/{folder // 70}/{folder}").mkdir(parents=True)
        for file in range(20):
            (repository / f"src/{folder // 70}/{folder}/{file}.txt").write_text("x")
    timed("one test in a repository of 100,000 files", 1, repository, "verdikt")
    timed("the same: by path", 0.05, repository, "verdikt plugin")
    timed("the same: `--changed`, nothing to do", 1, repository, "verdikt --changed")
