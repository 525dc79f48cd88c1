"""verdikt beside `go test`, with the build cache warm and the result cache off."""

from pathlib import Path

from harness import Command, medians, overhead


def write_module(root: Path, packages: int, tests: int) -> None:
    for package in range(packages):
        folder = root / f"p{package}"
        folder.mkdir(parents=True)
        body = "".join(f"func Test{n}(t *testing.T) {{ if {n} < 0 {{ t.Fail() }} }}\n" for n in range(tests))
        (folder / "p_test.go").write_text(f'package p\n\nimport "testing"\n\n{body}')
    (root / "go.mod").write_text("module example.com/bench\n\ngo 1.22\n")


def run(scratch: Path) -> None:
    for packages, tests in [(1, 10), (20, 100)]:
        root = scratch / f"go-{packages}"
        write_module(root, packages, tests)
        ours, native = medians(
            Command(["verdikt", "--arg=-count=1"], root),
            Command(["go", "test", "-count=1", "./..."], root),
            runs=9,
        )
        overhead(
            f"go, {packages * tests} tests",
            ours,
            "go test",
            native,
            percent=3,
            plus_ms=15,
        )
