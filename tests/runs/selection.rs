use crate::*;

#[test]
fn the_stages_in_a_shell_pipe_give_the_same_verdict() {
    let project = shop();
    let piped =
        project.shell("verdikt-runner | verdikt-parser | verdikt-cache | verdikt-reporter --format verdict");
    assert_verdict(&piped.verdict(), "failed", [3, 1, 1]);
    assert_eq!(run(&project, &["retest"]), ["refunds"]);
    assert_eq!(piped.verdict(), project.verdict(&[]));
    assert_eq!(piped.verdict(), project.verdict(&["report"]));
    assert_eq!(piped.verdict(), project.verdict(&["--stage", "runner=verdikt-runner"]));
}

#[test]
fn each_way_of_selecting_narrows_the_others() {
    let project = shop();
    let listed = project.verdikt(&["list", "--format", "json"]).json();
    let adds = listed[0]["id"].as_str().unwrap();
    for (args, expected) in [
        (&["tests/stock_test.lua"][..], &["counts", "reserves"][..]),
        (&["tests/cart_test.lua:9"], &["refunds"]),
        (&["tests/cart_test.lua:4", "tests/stock_test.lua"], &["adds", "counts", "reserves"]),
        (&["-C", "tests", "stock_test.lua:8"], &["reserves"]),
        (&["--var", adds, "--ns", "tests/stock_test.lua"], &["adds", "counts", "reserves"]),
        (&["-f", "re"], &["refunds", "reserves"]),
        (&["-f", "re", "tests/cart_test.lua"], &["refunds"]),
        (&["--module", "tests", "-f", "adds", "-f", "reserves"], &["adds", "reserves"]),
        (&["--query", r#"{"ns-query":{"exclude-regexps":["^tests/c"]},"search":"ts$"}"#], &["counts"]),
    ] {
        assert_eq!(run(&project, args), expected, "{args:?}");
    }
}

#[test]
fn a_name_that_matches_nothing_is_an_error_beside_any_that_do() {
    let project = green_shop();
    for (args, cause) in [
        (&["--ns", "tests/cart_test.lua", "--ns", "nowhere"][..], "there is no namespace nowhere"),
        (
            &["--ns", "tests/cart_test.lua", "--var", "tests/stock_test.lua/x"],
            "there is no test tests/stock_test.lua/x",
        ),
        (&["--module", "billing"], "there is no module billing"),
        (&["tests/cart_test.lua:1"], "there is no test at tests/cart_test.lua:1"),
        (&["tests/gone_test.lua"], "cannot find tests/gone_test.lua"),
        (&["--query", r#"{"search":"("}"#], "cannot use the pattern"),
        (&["--query", r#"{"exatcly":[]}"#], "unknown field `exatcly`"),
    ] {
        assert_error(&project.verdict(args), cause);
    }
    assert_error(&project.verdict(&["retest"]), "the last run was an error");
    let ran = project.verdikt(&["-f", "nothing", "--format", "verdict"]);
    assert_eq!((ran.code, ran.json()["status"].as_str()), (2, Some("no-tests")));
}

#[test]
fn a_failure_stays_outstanding_until_it_passes_or_is_gone() {
    let project = shop();
    assert_error(&project.verdict(&["retest"]), "no stored run");
    project.verdict(&[]);
    assert_verdict(&project.verdict(&["tests/stock_test.lua"]), "passed", [2, 0, 0]);
    assert_eq!(run(&project, &["retest"]), ["refunds"]);
    project.replace("tests/cart_test.lua", "refunds", "repays").replace(
        "tests/cart_test.lua",
        "equal(5",
        "equal(4",
    );
    assert_verdict(&project.verdict(&["retest"]), "passed", [2, 0, 1]);
    let ran = project.verdikt(&["retest", "--format", "verdict"]);
    assert_eq!((ran.code, ran.json()["status"].as_str()), (0, Some("no-tests")), "{ran:#?}");
}

#[test]
fn retest_takes_up_all_that_fail_fast_prevented() {
    let project = shop();
    assert_eq!(project.verdict(&["--fail-fast"])["status"], "failed");
    assert_eq!(run(&project, &["retest"]), ["refunds", "discounts", "counts", "reserves"]);
    assert_eq!(run(&project, &["retest"]), ["refunds"]);
}

#[test]
fn sessions_keep_their_failures_apart() {
    let project = shop();
    project.verdict(&["--session", "green", "-f", "adds"]);
    project.verdict(&["--session", "red"]);
    assert_eq!(run(&project, &["retest", "--session", "red"]), ["refunds"]);
    assert!(run(&project, &["--session", "green", "retest"]).is_empty());
}

#[test]
fn a_given_command_is_judged_by_its_output_and_its_exit_status() {
    let project = Project::new();
    let tap = |script: &str| project.verdict(&["run", "--", "sh", "-c", &format!("echo 1..1; {script}")]);
    assert_verdict(&tap("echo ok 1"), "passed", [1, 0, 0]);
    assert_error(&tap("echo ok 1; exit 3"), "exited with status 3, although no test failed");
    assert_error(&tap("echo ok 1; kill -9 $$"), "SIGKILL");
    assert_verdict(&tap("echo not ok 1; exit 1"), "failed", [0, 1, 0]);
    assert_error(&project.verdict(&["run", "--", "no-such-program"]), "cannot run no-such-program");
    assert_error(&project.verdict(&["run", "-f", "x", "--", "true"]), "runs as it is");
}

#[test]
fn trace_shows_a_stored_exception_or_says_that_there_is_none() {
    let project = plugin(&[("throws", "error('out of stock')"), ("passes", "")]);
    let tests = project.verdikt(&["--format", "events"]).events("test-end");
    let trace = |at: usize| {
        project.verdikt(&[
            "trace",
            "tests/a_test.lua",
            tests[at]["var"].as_str().unwrap(),
            "0",
            "--format",
            "json",
        ])
    };
    let cause = &trace(0).json()[0];
    assert!(cause["message"].as_str().unwrap().contains("out of stock") && cause["stacktrace"].is_array());
    assert!(trace(1).code == 2 && trace(1).stderr.contains("no-error"));
}

#[test]
fn retest_reuses_the_arguments_without_which_a_failed_test_does_not_exist() {
    let project = Project::new();
    project
        .write("go.mod", "module shop\n")
        .write("a_test.go", "package shop\nimport \"testing\"\nfunc TestA(t *testing.T) {}\n");
    project.write(
        "b_test.go",
        "//go:build slow\npackage shop\nimport \"testing\"\nfunc TestB(t *testing.T) { t.Fail() }\n",
    );
    assert_verdict(&project.verdict(&["--arg=-tags=slow"]), "failed", [1, 1, 0]);
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

fn two_shops() -> Project {
    let project = Project::new();
    project.copy("tests/fixtures/core", "a").copy("tests/fixtures/core", "b");
    project
}

#[test]
fn a_retest_keeps_to_its_paths_and_takes_in_a_suite_that_fail_fast_prevented() {
    let project = two_shops();
    project.verdict(&["--fail-fast", "a", "b"]);
    assert_verdict(&project.verdict(&["retest", "b"]), "failed", [3, 1, 1]);
    assert_eq!(failed_ids(&project.verdict(&["retest", "a"])), ["a/tests/cart_test.lua/cart / refunds"]);
}

#[test]
fn a_run_that_fail_fast_cut_short_is_not_green_when_a_filter_excuses_the_failure() {
    let filter = r#"filter=sed -u 's/"outcome":"failed"/"outcome":"skipped"/'"#;
    assert_error(
        &two_shops().verdict(&["-f", "refunds", "--fail-fast", "--stage", filter]),
        "stopped at a failure",
    );
}
