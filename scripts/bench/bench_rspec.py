"""verdikt beside RSpec itself, on examples so quick that only the overhead shows."""

from pathlib import Path

from harness import Command, beside_native


def run(scratch: Path) -> None:
    for size, files, examples, runs in [("small", 2, 10, 21), ("large", 100, 50, 7)]:
        project = scratch / f"rspec-{size}"
        (project / "spec").mkdir(parents=True)
        (project / "Gemfile").write_text("gem 'rspec'\n")
        for file in range(files):
            body = "".join(f"  it('adds {n}') {{ expect({n} + 1).to eq({n + 1}) }}\n" for n in range(examples))
            (project / f"spec/sum_{file}_spec.rb").write_text(f"RSpec.describe 'Sum {file}' do\n{body}end\n")
        ours, native = Command(["verdikt"], project), Command(["bundle", "exec", "rspec"], project)
        beside_native(f"RSpec, {files * examples} tests", ours, "rspec", native, runs)
