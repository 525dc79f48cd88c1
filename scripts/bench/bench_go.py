"""verdikt beside `go test`, with the build cache warm."""

from pathlib import Path

from harness import Command, beside_native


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
        case = f"go, {packages * tests} tests"
        ours, native = ["verdikt", "--arg=-count=1"], ["go", "test", "-count=1", "./..."]
        # Linking varies by more than the margin from one run to the next.
        beside_native(case, Command(ours, root), "go test", Command(native, root), runs=101)
        # With nothing to run, the work is to replay each result, which only `-json` asks for.
        replay = Command(["go", "test", "-json", "./..."], root)
        beside_native(f"{case}, cached", Command(["verdikt"], root), "go test -json", replay, runs=41)
