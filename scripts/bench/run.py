"""run.py [NAME...]: runs the benchmarks in bench_NAME.py, or all of them, and prints a table."""

import importlib
import sys
import tempfile
from pathlib import Path

import harness


def main(names: list[str]) -> int:
    everything = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    print("| case | verdikt | peer | ratio | target | |\n|---|---|---|---|---|---|")
    for name in names or everything:
        with tempfile.TemporaryDirectory(prefix="verdikt-bench-") as scratch:
            importlib.import_module(f"bench_{name}").run(Path(scratch).resolve())
    return 1 if harness.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
