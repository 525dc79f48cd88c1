use crate::*;

/// Fails the first time that it runs in a project.
const FLAKY: &str = "local seen = io.open('seen') io.open('seen', 'w'):close() assert(seen, 'first try')";

#[test]
fn a_retry_reports_only_what_failed_and_a_pass_counts_once_as_flaky() {
    let project = plugin(&[("steady", ""), ("flaky", FLAKY), ("broken", "error('always')")]);
    assert_eq!(
        run(&project, &["--retries", "2"]),
        ["steady", "flaky", "broken", "flaky", "broken", "broken"]
    );
    let verdict = project.verdict(&["report"]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(verdict["flaky"], 1);
    assert_eq!(run(&project, &["retest"]), ["broken"]);
}

#[test]
fn flaky_fail_makes_it_a_failure_with_the_first_message() {
    let verdict = plugin(&[("flaky", FLAKY)]).verdict(&["--retries", "1", "--flaky", "fail"]);
    assert_verdict(&verdict, "failed", [0, 1, 0]);
    assert!(verdict["failures"][0]["message"].as_str().unwrap().contains("first try"));
}

#[test]
fn fail_fast_waits_for_the_retries() {
    let verdict = plugin(&[("flaky", FLAKY), ("later", "")]).verdict(&["--retries", "1", "--fail-fast"]);
    assert_verdict(&verdict, "passed", [2, 0, 0]);
}

#[test]
fn nothing_is_retried_after_a_run_that_did_not_finish() {
    let project = plugin(&[("flaky", FLAKY)]);
    project.write("tests/b_test.lua", "not lua");
    assert_eq!(run(&project, &["--retries", "3"]), ["flaky"]);
}

#[test]
fn a_test_that_passes_does_not_make_its_failing_namesake_flaky() {
    for flaky in ["pass", "fail"] {
        let project = plugin(&[("twin", ""), ("twin", "error('always')")]);
        let verdict = project.verdict(&["--retries", "2", "--flaky", flaky]);
        assert_verdict(&verdict, "failed", [1, 1, 0]);
        assert!(verdict["flaky"].is_null());
    }
}

#[test]
fn a_failure_that_needs_its_neighbours_fails_every_try() {
    let project = plugin(&[("leaks", "LEAKED = true"), ("trips", "assert(not LEAKED, 'a leak')")]);
    let verdict = project.verdict(&["--retries", "2"]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert!(verdict["flaky"].is_null(), "{verdict:#}");
}

#[test]
fn a_namesake_that_passes_does_not_hide_why_a_retry_exits_with_a_failure() {
    let events = r#"{"event":"run-start","protocol":1}
        {"event":"source-start","source":1}
        {"event":"test-end","var":"a","outcome":"failed","attempt":1,"source":1}
        {"event":"test-end","var":"a","outcome":"passed","attempt":1,"source":1}
        {"event":"source-end","code":1,"source":1}
        {"event":"run-end"}"#;
    let ran = Project::new().pipe(events, "verdikt-parser", &[]);
    assert_eq!((ran.events("test-end").len(), ran.events("suite-error").len()), (2, 0), "{ran:#?}");
}
