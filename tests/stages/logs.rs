//! `verdikt parse` on the recorded logs of real tools.

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::path::PathBuf;

fn logs() -> PathBuf {
    checkout().join("tests/fixtures/logs")
}

fn is_listed(wanted: &Value, failure: &Value) -> bool {
    let text = |value: &Value, key: &str| value[key].as_str().unwrap_or_default().to_owned();
    text(failure, "var").contains(&text(wanted, "test"))
        && text(failure, "file").ends_with(&text(wanted, "file"))
        && wanted.get("line").is_none_or(|line| *line == failure["line"])
}

#[test]
fn every_recorded_log_gives_its_expected_verdict() {
    let project = Project::new();
    let files = logs().read_dir().unwrap().flat_map(|folder| folder.unwrap().path().read_dir()).flatten();
    let recorded: Vec<_> = files
        .map(|file| file.unwrap().path())
        .filter(|path| !path.to_str().unwrap().ends_with(".expect.json"))
        .collect();
    assert!(recorded.len() > 100);
    for log in recorded {
        let expected: Value =
            serde_json::from_slice(&fs::read(log.with_extension("expect.json")).unwrap()).unwrap();
        let verdict =
            project.pipe(fs::read(&log).unwrap(), "verdikt", &["parse", "--format", "verdict"]).verdict();
        let context = format!("{}: {verdict:#}", log.display());
        for key in ["status", "passed", "failed", "skipped"] {
            assert!(expected.get(key).is_none_or(|value| *value == verdict[key]), "{key} of {context}");
        }
        let failures = verdict["failures"].as_array().unwrap();
        for wanted in expected["failures"].as_array().into_iter().flatten() {
            assert!(failures.iter().any(|failure| is_listed(wanted, failure)), "no {wanted} in {context}");
        }
        assert!(!verdict["raw-tail"].as_str().unwrap().is_empty(), "{context}");
    }
}

#[test]
fn output_that_is_not_recognised_is_an_error() {
    let project = Project::new();
    let parse = |args: &[&str]| {
        project.pipe("1..1\nok 1\n", "verdikt", &[&["parse", "--format", "verdict"], args].concat()).verdict()
    };
    assert_verdict(&parse(&["--from", "TAP"]), "passed", [1, 0, 0]);
    assert_error(&parse(&["--from", "cargo"]), "not recognised as cargo");
    let unknown = project.pipe("All good!\n", "verdikt", &["parse", "--format", "verdict"]).verdict();
    assert_error(&unknown, "no test results in a recognised format");
    assert_eq!(unknown["raw-tail"], "All good!");
}

#[test]
fn a_summary_beside_the_reports_adds_no_tests_and_hides_no_failure() {
    let project = Project::new();
    project.write("green.xml", "<testsuite><testcase name='opens'/></testsuite>");
    project.write("red.xml", "<testsuite><testcase name='shuts'><failure/></testcase></testsuite>");
    let parse = |summary: &str, report: &str| {
        project.write("summary.xml", summary);
        project.pipe("", "verdikt", &["parse", "summary.xml", report, "--format", "verdict"]).verdict()
    };
    let failsafe = |attributes: &str, inside: &str| {
        format!("<failsafe-summary {attributes}><completed>1</completed>{inside}</failsafe-summary>")
    };
    let green = failsafe("result='null' timeout='false'", "<failures>0</failures><failureMessage/>");
    for summary in [&green, "<testng-results passed='1' failed='0'/>"] {
        assert_verdict(&parse(summary, "green.xml"), "passed", [1, 0, 0]);
    }
    for summary in [&failsafe("result='255'", "<failures>1</failures>"), "<testng-results failed='1'/>"] {
        assert_verdict(&parse(summary, "red.xml"), "failed", [0, 1, 0]);
        assert_error(&parse(summary, "green.xml"), "summary.xml says that tests failed");
    }
    assert_error(&parse(&failsafe("timeout='true'", ""), "green.xml"), "timed out");
    let crash = failsafe("result='255'", "<failureMessage>The forked VM terminated</failureMessage>");
    assert_error(&parse(&crash, "green.xml"), "The forked VM terminated");
}
