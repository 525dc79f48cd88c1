//! What people rely on in their tool's own command: prints, debuggers, familiar ids and flags.

use crate::support::{Project, Ran, assert_error, assert_verdict, checkout, tools};
use serde_json::Value;

const HELLO: &str = "hello from the test";

fn fixture(name: &str) -> Project {
    Project::copy_of(&format!("tests/fixtures/everyday/{name}"))
}

/// With one of the virtualenvs of scripts/setup/python.sh.
fn pytest(venv: &str) -> Project {
    let project = fixture("pytest");
    std::os::unix::fs::symlink(tools().join(venv), project.path(".venv")).unwrap();
    project
}

/// Runs verdikt on a pseudo-terminal, and types the keys of each pair once its prompt is shown.
fn at_terminal(project: &Project, script: &[[&str; 2]], args: &[&str]) -> Ran {
    let mut python = project.command("python3");
    python.arg(checkout().join("tests/fixtures/everyday/terminal.py")).args(script.concat());
    python.args(["--", "verdikt"]).args(args).env("NO_COLOR", "1").output().unwrap().into()
}

#[track_caller]
fn assert_once(text: &str, part: &str) {
    assert_eq!(text.matches(part).count(), 1, "{part:?} in {text}");
}

/// The verdict of the command that a report, or an error, offers after this label.
#[track_caller]
fn follow(project: &Project, shown: &str, label: &str) -> Value {
    let offered = shown.lines().find_map(|line| Some(line.split_once(label)?.1)).expect(shown);
    project.shell(&format!("verdikt {offered} --format verdict")).verdict()
}

#[test]
fn a_breakpoint_says_how_to_get_pdb_and_that_run_is_stored() {
    let project = pytest("pytest");
    let verdict = project.verdict(&["debugged.py::test_stops", "debugged.py::test_asks"]);
    assert_verdict(&verdict, "failed", [0, 2, 0]);
    for text in [&verdict["failures"][0]["message"], &verdict["note"]] {
        assert_once(text.as_str().unwrap(), "`verdikt retest --interactive`");
    }
    let script = [
        ["(Pdb) ", "p total * 3\n"],
        ["(Pdb) ", "total = 42\n"],
        ["(Pdb) ", "continue\n"],
        ["Your name? ", "Ada\n"],
    ];
    let ran = at_terminal(&project, &script, &["retest", "--interactive"]);
    assert!(ran.code == 0 && ran.stdout.contains("\n123\r\n"), "{ran:#?}");
    assert_verdict(&project.verdict(&["report"]), "passed", [2, 0, 0]);
}

#[test]
fn a_debugger_flag_gives_the_terminal_and_is_not_taken_over() {
    let project = pytest("pytest");
    let script = [["(Pdb) ", "p secret.upper()\n"], ["(Pdb) ", "quit\n"]];
    let ran = at_terminal(&project, &script, &["--arg=--pdb", "debugged.py::test_fails"]);
    assert!(ran.code == 1 && ran.stdout.contains("'HIDDEN'"), "{ran:#?}");
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn quitting_the_debugger_or_ctrl_c_ends_the_run_and_is_never_green() {
    let project = pytest("pytest");
    at_terminal(&project, &[["(Pdb) ", "quit\n"]], &["-i", "debugged.py"]);
    let verdict = project.verdict(&["report"]);
    assert_verdict(&verdict, "failed", [0, 1, 0]);
    assert_eq!(verdict["failures"][0]["message"], "the debugger was quit");
    at_terminal(&project, &[["waiting", "\x03"]], &["-i", "debugged.py::test_waits"]);
    assert_error(&project.verdict(&["report"]), "interrupted");
}

#[test]
fn a_prompt_shows_through_output_that_is_decoded() {
    let project = fixture("cargo");
    let ran = at_terminal(&project, &[["Your name? ", "Ada\n"]], &["--interactive"]);
    assert_eq!(ran.code, 0, "{ran:#?}");
    assert_once(&ran.stdout, "Your name? ");
    assert_once(&ran.stdout, "warning │ function `unused` is never used");
    let shown = project.verdikt(&["-v", "cart::totals"]).stdout;
    assert_once(&shown, &format!("PASS shop/cart::totals\n    output │ {HELLO}\n"));
}

#[test]
fn what_was_asked_for_is_shown_on_a_green_run() {
    let project = pytest("pytest-checks");
    let quiet = project.verdikt(&["--arg=--cov=.", "--arg=--durations=1"]).stdout;
    for part in ["TOTAL", "slowest 1 durations", "warning │ test_shop.py:11: DeprecationWarning: tax"] {
        assert_once(&quiet, part);
    }
    assert!(!quiet.contains(HELLO), "{quiet}");
    assert_once(&project.verdikt(&["--arg=-s"]).stdout, HELLO);
    let listed = project.verdikt(&["report", "-v"]).stdout;
    assert_eq!(listed.matches("PASS test_shop.py/").count(), 5, "{listed}");
}

#[test]
fn go_s_coverage_is_shown_and_a_cached_result_has_no_start() {
    let project = fixture("go");
    // Go may have this package's result from an earlier run of this test.
    project.write("fresh.go", format!("package shop\n\nconst Folder = {:?}\n", project.root));
    for has_start in [true, false] {
        let shown = project.verdikt(&["-v", "--arg=-cover", "--out", "html=report.html"]).stdout;
        assert_once(&shown, "example.com/shop: coverage: 66.7% of statements");
        assert_once(&shown, HELLO);
        assert_eq!(project.read("report.html").contains(r#"<section id="timeline""#), has_start);
    }
}

#[test]
fn go_s_own_flags_get_advice_and_its_seed_is_repeated() {
    let project = fixture("go").with_env("FREE", "1");
    for flags in [&["-run", "^TestTotal$"][..], &["-run=Total"]] {
        assert_verdict(&follow(&project, &project.verdikt(flags).stderr, "use: "), "failed", [0, 1, 0]);
    }
    assert_verdict(&project.verdict(&["example.com/shop/TestTotal"]), "failed", [0, 1, 0]);
    assert_error(&project.verdict(&["TestTotal"]), "use -f TestTotal");
    let seed = || project.verdikt(&["report", "--format", "events"]).events("seed")[0]["seed"].take();
    let shown = project.verdikt(&["--arg=-shuffle=on"]).stdout;
    let first = seed();
    assert_verdict(&follow(&project, &shown, "rerun │ verdikt "), "failed", [0, 1, 0]);
    assert_eq!(seed(), first);
}

#[test]
fn pytest_s_own_ids_select_and_its_flags_get_advice() {
    let project = pytest("pytest");
    let ids =
        ["test_shop.py::TestCart::test_total", "test_shop.py::test_count", "test_shop.py::test_nothing"];
    let verdict = project.verdict(&ids);
    assert_error(&verdict, "there is no test test_nothing in test_shop.py");
    assert_verdict(&verdict, "error", [3, 0, 0]);
    let ids = ["test_shop.py::test_count[2]", "test_shop.py/test_db", "test_shop.TestCart.test_total"];
    assert_verdict(&project.verdict(&ids), "passed", [3, 0, 0]);
    for (flags, passed) in [(&["-k", "count"][..], 2), (&["-k", "count or db"], 3), (&["-x"], 5)] {
        assert_verdict(&follow(&project, &project.verdikt(flags).stderr, "use: "), "passed", [passed, 0, 0]);
    }
}

#[test]
fn the_rerun_command_carries_what_made_the_test_fail() {
    let project = pytest("pytest");
    let shown = project.verdikt(&["--arg=--db=my db", "--timeout", "30", "--seed", "7"]).stdout;
    assert_once(&shown, "--var test_shop.py/test_db --seed 7 --timeout 30 --arg='--db=my db'\n");
    assert_verdict(&follow(&project, &shown, "rerun │ verdikt "), "failed", [0, 1, 0]);
}

#[test]
fn the_rerun_command_of_a_namespace_s_own_failure_runs_all_of_it() {
    let project = fixture("go");
    let main = "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(3)\n}\n";
    project.write("shop_test.go", project.read("shop_test.go") + main);
    let shown = project.verdikt(&[]).stdout;
    assert_once(&shown, "--var 'example.com/shop/(TestMain)'");
    assert_verdict(&follow(&project, &shown, "rerun │ verdikt "), "failed", [1, 1, 0]);
    assert_error(&project.verdict(&["--var", "example.com/gone/(TestMain)"]), "there is no test");
}
