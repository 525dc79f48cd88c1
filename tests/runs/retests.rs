//! A retest, or `--changed`, clears only what it has really checked.

use crate::*;

const TRIPS: &str = "assert(not os.getenv('STRICT') and not io.open('leak'), 'a leak')";
const LEAKS: &str = "io.open('leak', 'w'):close()";

fn note(verdict: &serde_json::Value) -> &str {
    verdict["note"].as_str().unwrap_or_default()
}

/// The leak is a file, so each run starts by removing it.
fn afresh(project: &Project, args: &[&str]) -> serde_json::Value {
    _ = std::fs::remove_file(project.path("leak"));
    project.verdict(args)
}

fn exit_code(project: &Project, args: &[&str]) -> i32 {
    project.verdikt(args).code
}

#[test]
fn a_failure_that_passes_unedited_runs_among_its_namespace() {
    let project = plugin(&[("leaks", LEAKS), ("trips", TRIPS)]);
    project.write("tests/b_test.lua", test_file(&[("apart", "")]));
    assert_verdict(&afresh(&project, &[]), "failed", [2, 1, 0]);
    for _ in 0..2 {
        let verdict = afresh(&project, &["retest"]);
        assert_verdict(&verdict, "failed", [1, 1, 0]);
        assert!(note(&verdict).contains("no source was edited, so the whole namespace ran"), "{verdict:#}");
    }
    project.replace("tests/a_test.lua", "io.open('leak'),", "false,");
    assert_verdict(&afresh(&project, &["retest"]), "passed", [1, 0, 0]);
}

#[test]
fn and_then_among_its_suite() {
    for again in ["retest", "--changed"] {
        let project = plugin(&[("leaks", LEAKS)]);
        project.write("tests/b_test.lua", test_file(&[("trips", TRIPS)])).write(".gitignore", "leak");
        assert_verdict(&afresh(&project, &[]), "failed", [1, 1, 0]);
        let verdict = afresh(&project, &[again]);
        assert_verdict(&verdict, "failed", [1, 1, 0]);
        // `--changed` runs everything anyway, as it cannot tell who wrote `leak`.
        assert!(again == "--changed" || note(&verdict).contains("so the whole suite ran"), "{verdict:#}");
    }
}

#[test]
fn a_failure_that_passes_even_then_is_cleared_and_counted_once() {
    let project = plugin(&[("steady", ""), ("trips", TRIPS)]);
    project.write("tests/b_test.lua", test_file(&[("apart", "")]));
    assert_eq!(project.shell("STRICT=1 verdikt").code, 1);
    assert_verdict(&project.verdict(&["retest"]), "passed", [3, 0, 0]);
    assert_verdict(&project.verdict(&["retest"]), "no-tests", [0, 0, 0]);
}

#[test]
fn a_test_that_is_not_found_is_looked_for_in_its_namespace_and_then_in_its_suite() {
    let project = plugin(&[("old", "error('still')"), ("beside", "")]);
    project.write("tests/b_test.lua", test_file(&[("apart", "")]));
    project.verdict(&[]);
    let verdict = project.replace("tests/a_test.lua", "old", "new").verdict(&["retest"]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert!(note(&verdict).contains("a / old could not be found, so the whole namespace ran"), "{verdict:#}");
    project.shell("mv tests/a_test.lua tests/c_test.lua");
    let verdict = project.verdict(&["retest"]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["tests/c_test.lua/a / new"]);
}

#[test]
fn a_failure_whose_file_is_absent_comes_back_with_the_file() {
    let project = plugin(&[("steady", "")]);
    project.write("tests/b_test.lua", test_file(&[("broken", "error('still')")])).verdict(&[]);
    project.shell("mv tests/b_test.lua elsewhere");
    assert_verdict(&project.verdict(&["retest"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["retest"]), "no-tests", [0, 0, 0]);
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    project.shell("mv elsewhere tests/b_test.lua");
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn a_skip_clears_a_failure_only_in_a_green_run_of_everything() {
    let project = plugin(&[("steady", ""), ("broken", "error('still')")]);
    project.verdict(&[]);
    project.replace("tests/a_test.lua", "it(\"broken", "pending(\"broken");
    for _ in 0..2 {
        assert_error(&project.verdict(&["retest"]), "a / broken failed before and was now skipped");
    }
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 1]);
    assert_eq!(exit_code(&project, &["retest"]), 0);
}

#[test]
fn after_a_red_run_that_could_not_be_stored_only_a_whole_run_is_trusted() {
    let project = plugin(&[("steady", ""), ("trips", TRIPS)]);
    project.write("tests/b_test.lua", test_file(&[("apart", "")]));
    assert_eq!(exit_code(&project, &[]), 0);
    let unstored = project.shell("ulimit -f 0; STRICT=1 verdikt --format verdict").verdict();
    assert!(note(&unstored).contains("was not stored"), "{unstored:#}");
    assert_error(&project.verdict(&["retest"]), "could not be stored");
    assert_eq!(exit_code(&project, &["tests/b_test.lua"]), 0);
    assert_error(&project.verdict(&["retest"]), "could not be stored");
    assert_verdict(&project.verdict(&["--changed"]), "passed", [3, 0, 0]);
    assert_eq!(exit_code(&project, &["retest"]), 0);
}

#[test]
fn a_given_command_that_failed_runs_again_in_its_own_folder() {
    let project = Project::new();
    project.write(".git/HEAD", "").write("checks/out.tap", "1..1\nnot ok 1 - adds\n");
    let given = ["-C", "checks", "run", "--from", "tap", "--", "cat", "out.tap"];
    assert_verdict(&project.verdict(&given), "failed", [0, 1, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
    assert_verdict(
        &project.replace("checks/out.tap", "not ok", "ok").verdict(&["retest"]),
        "passed",
        [1, 0, 0],
    );
    assert_verdict(&project.verdict(&["retest"]), "no-tests", [0, 0, 0]);

    let events = project.shell("verdikt --format events run -- printf '1..1\\nnot ok 1\\n' >run.jsonl; verdikt merge --save run.jsonl");
    assert_ne!(events.code, 0);
    assert_error(&project.verdict(&["retest"]), "run it again");
}
