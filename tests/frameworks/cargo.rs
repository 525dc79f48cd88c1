//! Cargo workspaces, beyond the conformance table.

use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::{Value, json};

const ITEMS: &str = "crates/cart/src/items.rs";
const COUNTS: &str = "my-cart/items::tests::counts";
const DOCTEST: &str = "app (doc)/src/lib.rs - double";

fn workspace() -> Project {
    let project = Project::named("it's here").with_env("CARGO_TARGET_DIR", "target");
    project.copy("tests/fixtures/cargo", ".");
    project
}

fn place(verdict: &Value) -> Value {
    json!([verdict["failures"][0]["file"], verdict["failures"][0]["line"]])
}

#[test]
fn every_binary_of_every_member_runs_once() {
    let project = workspace();
    for args in [&[][..], &["-j", "2"], &["--timeout", "60"]] {
        let verdict = project.verdict(args);
        assert_verdict(&verdict, "failed", [6, 2, 0]);
        assert!([COUNTS, DOCTEST].iter().all(|id| failed_ids(&verdict).contains(id)), "{verdict:#}");
    }
    // A doctest is still the same one when its line has moved.
    project.replace(
        "src/lib.rs",
        "/// ```\n/// assert_eq!(app::double(2), 4)",
        "/// Twice.\n/// ```\n/// assert_eq!(app::double(2), 4)",
    );
    assert_verdict(&project.verdict(&["retest"]), "failed", [1, 2, 0]);
    assert_verdict(&project.verdict(&["src/lib.rs:3"]), "passed", [1, 0, 0]);

    // A line below it is no longer within it.
    let source = project.read("src/lib.rs") + "#[test]\nfn last() {}\n";
    let place = format!("src/lib.rs:{}", source.lines().count());
    assert_verdict(&project.write("src/lib.rs", source).verdict(&[&place]), "passed", [1, 0, 0]);
}

#[test]
fn a_selection_runs_in_cargo_s_environment_and_never_widens() {
    let project = workspace();
    assert_verdict(&project.verdict(&["--var", "my-cart/same"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&[&format!("{ITEMS}:5")]), "passed", [1, 0, 0]);
    let verdict = project.verdict(&[ITEMS]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(place(&verdict), json!([ITEMS, 12]));
    let from_member = project.verdict(&["-C", "crates/cart"]);
    assert_verdict(&from_member, "failed", [3, 1, 0]);
    assert_eq!(place(&from_member), json!(["src/items.rs", 12]));

    assert_eq!(project.verdict(&["tests/gated.rs"])["status"], "no-tests");
    assert_verdict(&project.verdict(&["tests/gated.rs", "--arg=--features=extra"]), "passed", [1, 0, 0]);
}

#[test]
fn a_binary_without_the_harness_is_one_test() {
    let project = workspace();
    project.write("tests/own.rs", "fn main() {\n    panic!(\"no\")\n}\n");
    let verdict = project.verdict(&["--arg=--test=own"]);
    assert_eq!((failed_ids(&verdict), place(&verdict)), (vec!["app::own/main"], json!(["tests/own.rs", 2])));
    project.write("tests/own.rs", "fn main() { loop { std::thread::park() } }");
    let verdict = project.verdict(&["retest", "--timeout", "1"]);
    assert_verdict(&verdict, "failed", [0, 1, 0]);
    assert_eq!(verdict["failures"][0]["message"], "timed out after 1 s");
}

#[test]
fn a_crash_is_pinned_on_its_test_or_else_stands() {
    let project = workspace();
    let verdict = project.replace(ITEMS, "panic!(\"no\")", "std::process::abort()").verdict(&["--arg=--lib"]);
    assert_verdict(&verdict, "failed", [3, 2, 0]);
    assert!(verdict["failures"].to_string().contains("SIGABRT"), "{verdict:#}");
    assert!(verdict["failures"].to_string().contains("expected 2, got 1"), "{verdict:#}");

    let only_in_company =
        "if !std::env::args().any(|arg| arg == \"--exact\") { std::process::exit(0) } panic!()";
    project.replace(ITEMS, "std::process::abort()", only_in_company).replace(ITEMS, "(1, 2)", "(1, 1)");
    for args in [&["--arg=--lib"], &["--ns=my-cart"]] {
        assert_eq!(project.verdict(args)["status"], "error", "{args:?}");
    }
}

#[test]
fn a_broken_manifest_is_an_error_at_its_line() {
    let project = workspace();
    project.replace("Cargo.toml", "extra = []", "extra = ?");
    for args in [&[][..], &["-f", "same"]] {
        let verdict = project.verdict(args);
        assert_error(&verdict, "extra = ?");
        assert_eq!(place(&verdict), json!(["Cargo.toml", 9]));
    }
}

#[test]
fn a_change_to_a_path_dependency_outside_the_project_counts() {
    let project = Project::new();
    let manifest =
        |name: &str| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\n[lib]\ndoctest = false\n");
    project.write("lib/Cargo.toml", manifest("lib")).write("lib/src/lib.rs", "pub const OK: bool = true;");
    project.write("app/Cargo.toml", manifest("app") + "[dependencies]\nlib = { path = \"../lib\" }\n");
    project
        .write("app/src/lib.rs", "extern crate lib; #[test] fn ok() { assert!(lib::OK) }")
        .write("app/.gitignore", "Cargo.lock");
    assert_verdict(&project.verdict(&["-C", "app"]), "passed", [1, 0, 0]);
    // The first run has written Cargo.lock.
    assert_verdict(&project.verdict(&["-C", "app", "--changed"]), "passed", [1, 0, 0]);
    assert_eq!(project.verdict(&["-C", "app", "--changed"])["status"], "no-tests");
    project.replace("lib/src/lib.rs", "true", "false");
    assert_verdict(&project.verdict(&["-C", "app", "--changed"]), "failed", [0, 1, 0]);
}

#[test]
fn a_broken_example_is_an_error_in_any_whole_run() {
    let project = Project::new();
    project.write("Cargo.toml", "[package]\nname = 'app'\n").write("src/lib.rs", "#[test] fn ok() {}");
    project.write("examples/demo.rs", "fn main() { missing() }");
    for args in [&[][..], &["-j", "2"], &["--timeout", "60"]] {
        assert_error(&project.verdict(args), "missing");
    }
}

fn fixture(name: &str) -> Project {
    Project::copy_of(&format!("tests/fixtures/{name}")).with_env("CARGO_TARGET_DIR", "target")
}

#[test]
fn every_line_of_a_test_selects_just_that_test() {
    let project = fixture("cargo-places");
    let mut count = 0;
    for file in ["README.md", "src/lib.rs", "src/nested/inner.rs", "extra/far.rs", "extra/included.rs"] {
        for (line, text) in (1..).zip(project.read(file).lines()) {
            let Some((_, var)) = text.rsplit_once("// in ") else { continue };
            let ns = if var.starts_with("src/") { "places (doc)" } else { "places" };
            let listed = project.verdikt(&["list", &format!("{file}:{line}")]);
            assert_eq!(listed.stdout, format!("{ns}/{var}\n"), "{file}:{line}: {listed:#?}");
            count += 1;
        }
    }
    assert_eq!(count, 27);
    assert_verdict(&project.verdict(&["extra"]), "passed", [2, 0, 0]);
}

#[test]
fn uncaptured_output_hides_no_result() {
    let project = workspace();
    project.write(
        "crates/cart/src/lib.rs",
        "#[test]\nfn prints() {\n    print!(\"hello\")\n}\n#[test]\nfn quiet() {}\n",
    );
    let harness = ["--arg=--", "--arg=--nocapture", "--arg=--test-threads=1"];
    for (args, passed) in [(&["--var", "my-cart/prints"][..], 1), (&["--ns=my-cart", "--timeout=60"], 2)] {
        assert_verdict(&project.verdict(&[args, &harness].concat()), "passed", [passed, 0, 0]);
    }
}

#[test]
fn under_a_timeout_a_crash_is_still_pinned_and_a_lingering_binary_is_ended() {
    let project = fixture("cargo-endings").with_env("RUST_TEST_THREADS", "2");
    let verdict = project.verdict(&["tests/aborts.rs", "--timeout=60"]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["endings::aborts/aborts"]);
    assert_error(&project.verdict(&["tests/lingers.rs", "--timeout=2"]), "still running after 2 s");
    let verdict = project.verdict(&["tests/mimics.rs", "--timeout=2"]);
    assert_error(&verdict, "timed out after 2 s");
    assert_eq!(verdict["passed"], 1);
}

#[test]
fn a_snapshot_s_diff_reaches_the_verdict_and_a_backtrace_is_shown_once() {
    let project =
        fixture("cargo-insta").with_env("CARGO_NET_OFFLINE", "true").with_env("RUST_BACKTRACE", "0");
    let verdict = project.verdict(&[]);
    assert_eq!(place(&verdict), json!(["src/lib.rs", 3]));
    let message = verdict["failures"][0]["message"].as_str().unwrap();
    assert!(message.ends_with("expected tea cream total, got tea milk total"), "{verdict:#}");

    let shown = project.with_env("RUST_BACKTRACE", "1").verdikt(&[]).stdout;
    assert_eq!(shown.matches("snapshots::receipt::{{closure}}").count(), 1, "{shown}");
}

#[test]
fn an_example_that_hangs_is_timed_out_and_not_run_again() {
    let project = fixture("cargo-endings").with_env("RUST_TEST_THREADS", "2");
    let verdict = project.verdict(&["src/lib.rs", "--timeout=4"]);
    assert_verdict(&verdict, "failed", [1, 2, 0]);
    let messages = verdict["failures"].to_string();
    assert!(
        messages.contains("timed out after 4 s") && messages.contains("expected 2, got 1"),
        "{verdict:#}"
    );
}
