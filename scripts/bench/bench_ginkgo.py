"""verdikt beside `go test` on a Ginkgo suite, with the build cache warm."""

import shutil
from pathlib import Path

from harness import Command, beside_native

MODULE = Path(__file__).parents[2] / "crates/frameworks/go/conformance/ginkgo/project"
HEAD = 'package shop\n\nimport (\n\t. "github.com/onsi/ginkgo/v2"\n\t. "github.com/onsi/gomega"\n)\n'


def run(scratch: Path) -> None:
    for specs in [20, 500]:
        root = shutil.copytree(MODULE, scratch / f"ginkgo-{specs}")
        body = "".join(f'\tIt("case {n}", func() {{ Expect({n}).To(Equal({n})) }})\n' for n in range(specs))
        (root / "cart_test.go").write_text(f'{HEAD}\nvar _ = Describe("sums", func() {{\n{body}}})\n')
        ours, native = ["verdikt", "--arg=-count=1"], ["go", "test", "-count=1", "./..."]
        beside_native(f"Ginkgo, {specs} specs", Command(ours, root), "go test", Command(native, root), runs=21)
