"""verdikt beside pytest itself, without spares, on tests so quick that only the overhead shows."""

from pathlib import Path

from harness import TOOLS, Command, beside_native


def run(scratch: Path) -> None:
    for size, files, tests, runs in [("small", 2, 10, 11), ("large", 100, 50, 5)]:
        project = scratch / size
        (project / "tests").mkdir(parents=True)
        (project / "pytest.ini").write_text("[pytest]\n")
        (project / ".venv").symlink_to(TOOLS / "pytest")
        for file in range(files):
            text = "".join(f"def test_{n}():\n    assert sum(range({n})) >= 0\n" for n in range(tests))
            (project / f"tests/test_{file}.py").write_text(text)
        # Without cached bytecode, rewriting the assertions would hide everything else.
        env = {"PYTHONDONTWRITEBYTECODE": "", "CI": "true"}
        ours, native = (Command([program], project, env=env) for program in ["verdikt", ".venv/bin/pytest"])
        beside_native(f"pytest, {files * tests} tests", ours, "pytest", native, runs)
