"""verdikt beside `python -m unittest` and `manage.py test`, on tests so quick that only the overhead shows."""

import shutil
from pathlib import Path

from harness import TOOLS, Command, beside_native

SITE = Path(__file__).parents[2] / "crates/frameworks/python/conformance/django/project"


def run(scratch: Path) -> None:
    tools = [("unittest", "unittest", ["-m", "unittest"]), ("Django", "django.test", ["manage.py", "test"])]
    for name, module, words in tools:
        for size, files, tests, runs in [("small", 2, 10, 11), ("large", 100, 50, 5)]:
            project = scratch / name / size
            (project / "tests").mkdir(parents=True)
            (project / "tests/__init__.py").touch()
            (project / ".venv").symlink_to(TOOLS / "django")
            for source in SITE.glob("*.py") if name == "Django" else []:
                shutil.copy(source, project)
            cases = "".join(f"    def test_{n}(self):\n        self.assertEqual({n}, {n})\n" for n in range(tests))
            for file in range(files):
                text = f"from {module} import TestCase\nclass Sums(TestCase):\n{cases}"
                (project / f"tests/test_{file}.py").write_text(text)
            env = {"PYTHONDONTWRITEBYTECODE": ""}
            ours, native = (Command(argv, project, env=env) for argv in [["verdikt"], [".venv/bin/python", *words]])
            beside_native(f"{name}, {files * tests} tests", ours, " ".join(words), native, runs)
