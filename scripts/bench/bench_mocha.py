"""verdikt beside `npm test` in a mocha project, on tests that take no time."""

import json
from pathlib import Path

from harness import TOOLS, Command, beside_native


def run(scratch: Path) -> None:
    for files, tests, runs in [(2, 10, 31), (40, 50, 15)]:
        project = scratch / f"mocha-{files}"
        (project / "test").mkdir(parents=True)
        (project / "node_modules").symlink_to(TOOLS / "mocha/node_modules")
        (project / "package.json").write_text(json.dumps({"scripts": {"test": "mocha"}}))
        cases = "".join(f"  it('case {n}', () => assert.strictEqual({n}, {n}));\n" for n in range(tests))
        for file in range(files):
            text = f"const assert = require('node:assert');\ndescribe('sums', () => {{\n{cases}}});\n"
            (project / f"test/{file}.js").write_text(text)
        ours, peer = Command(["verdikt"], project), Command(["npm", "test"], project)
        beside_native(f"mocha, {files * tests} tests", ours, "npm test", peer, runs)
