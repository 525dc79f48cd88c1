//! The limits of docs/limits.md, each under a cap on memory and on processor time.

use crate::*;
use serde_json::Value;

fn capped(project: &Project, script: &str) -> Value {
    project.shell(&format!("ulimit -d 700000; ulimit -t 30; {script} --format verdict")).verdict()
}

#[test]
fn an_endless_line_is_refused() {
    for script in [
        "verdikt --stage 'runner=cat /dev/zero'",
        "verdikt merge /dev/zero",
        "verdikt --shard 1/2 --timings /dev/zero",
    ] {
        assert_error(&capped(&shop(), script), "line 1 is over 64 MiB");
    }
}

#[test]
fn a_probe_or_a_listing_that_says_too_much_is_refused() {
    let project = plugin(&[]);
    project.write("tests/a_test.lua", "describe('a', function() it(('x'):rep(40e6), function() end) end)");
    assert_error(&capped(&project, "verdikt"), "over 32 MiB");

    project.write("go.mod", "module app").write("a_test.go", "package app");
    project.write("verdikt.toml", "[[suite]]\nframework = 'go'\ncommand = ['sh', '-c', 'cat /dev/zero']");
    assert_error(&capped(&project, "verdikt -f any"), "over 256 MiB");
}

#[test]
fn blank_lines_before_a_log_take_no_longer_than_any_others() {
    let script = r"(yes '' | head -n 400000; printf '1..1\nok\n') | verdikt parse";
    assert_verdict(&capped(&Project::new(), script), "passed", [1, 0, 0]);
}

#[test]
fn deep_nesting_is_passed_on_in_an_event_and_refused_in_the_configuration() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let project = Project::new();
    let test = format!(r#"{{"event":"test-end","var":"a","outcome":"passed","extra":{}}}"#, nested(100_000));
    project
        .write("in", [r#"{"event":"run-start","protocol":1}"#, &test, r#"{"event":"run-end"}"#].join("\n"));
    assert_verdict(
        &capped(&project, "verdikt --stage 'runner=cat in' --out events=out"),
        "passed",
        [1, 0, 0],
    );
    assert!(project.read("out").contains(&nested(100_000)));
    for (depth, cause) in [(80, "unknown field"), (81, "recursion")] {
        assert_error(
            &capped(project.write("verdikt.toml", format!("a = {}", nested(depth))), "verdikt"),
            cause,
        );
    }
}

#[test]
fn what_a_test_prints_keeps_both_ends() {
    let project = plugin(&[("prints", "print('first') print(('x'):rep(5e6)) print('last') error('no')")]);
    capped(&project, "verdikt");
    let ended = project.verdikt(&["report", "--format", "events"]).events("test-end");
    let output = ended[0]["output"].as_str().unwrap();
    assert!(output.starts_with("first") && output.ends_with("last\n") && output.contains("bytes omitted"));
    assert!(output.len() < 66_000);
}
