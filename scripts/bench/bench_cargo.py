"""verdikt beside `cargo test`, with everything built."""

from pathlib import Path

from harness import Command, beside_native


def write_workspace(root: Path, members: int, tests: int) -> None:
    for member in range(members):
        folder = root / f"crates/c{member}"
        (folder / "src").mkdir(parents=True)
        (folder / "Cargo.toml").write_text(f'[package]\nname = "c{member}"\nversion = "0.1.0"\nedition = "2021"\n')
        body = "".join(f"#[test]\nfn t{n}() {{ assert_eq!({n} + 1, {n + 1}) }}\n" for n in range(tests))
        (folder / "src/lib.rs").write_text(body)
    (root / "Cargo.toml").write_text('[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n')


def run(scratch: Path) -> None:
    for members, tests in [(1, 10), (10, 500)]:
        root = scratch / f"cargo-{members}"
        write_workspace(root, members, tests)
        ours, native = Command(["verdikt"], root), Command(["cargo", "test"], root)
        beside_native(f"cargo, {members * tests} tests", ours, "cargo test", native, runs=31)
