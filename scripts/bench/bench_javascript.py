"""A whole run beside `npm test`, and a selection beside the bare tool, on tests that take no time."""

import json
import time
from pathlib import Path

from harness import TOOLS, Command, beside_native, faster, medians

# The native command, the package's type, the start of a test file, and a check of the number `n`.
FRAMEWORKS = {
    "jest": ("node_modules/.bin/jest", "commonjs", "", "expect(n).toBe(n)"),
    "vitest": ("node_modules/.bin/vitest run", "module", "import { expect, test } from 'vitest';", "expect(n).toBe(n)"),
    "node": (
        "node --test",
        "module",
        "import assert from 'node:assert'; import test from 'node:test';",
        "assert.strictEqual(n, n)",
    ),
}


def run(scratch: Path) -> None:
    for name, (native, kind, head, check) in FRAMEWORKS.items():
        for size, files, tests, runs in [("small", 2, 10, 61), ("large", 40, 50, 5)]:
            project = scratch / name / size
            (project / "node_modules").mkdir(parents=True)
            for package in (TOOLS / "javascript/node_modules").iterdir():
                (project / "node_modules" / package.name).symlink_to(package)
            scripts = {"test": native.removeprefix("node_modules/.bin/")}
            (project / "package.json").write_text(json.dumps({"type": kind, "scripts": scripts}))
            text = "".join(f"\ntest('case {n}', () => {{ const n = {n}; {check}; }});" for n in range(tests))
            for file in range(files):
                (project / f"{file}.test.js").write_text(head + text)
            ours, peer = Command(["verdikt"], project), Command(["npm", "test"], project)
            beside_native(f"{name}, {files * tests} tests", ours, "npm test", peer, runs)
            if size == "small":
                ours, peer = (
                    Command([*words, "0.test.js"], project) for words in (["verdikt", "--cold"], native.split())
                )
                beside_native(f"{name}, one file of {tests} tests", ours, name, peer, runs)
                if name == "vitest":
                    # The pause is for the spare to get ready.
                    ours = Command(["verdikt", "0.test.js"], project, prepare=lambda: time.sleep(1))
                    peer.prepare = ours.prepare
                    own, theirs = medians(ours, peer, runs=7)
                    faster("vitest, that file with a spare", own, name, theirs, at_least=1.3)
                    Command(["verdikt", "stop"], project).run()
