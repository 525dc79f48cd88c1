//! Tests that were tried again, in this run or in earlier ones.

use super::*;

/// A slow try that fails, a quick one that fails in another way, and then this one.
fn three_tries(last: Value) -> String {
    run_of([
        with(failing("a", json!({"message": "no answer"})), json!({"ms": 5000, "output": "connecting"})),
        with(failing("a", json!({"message": "port in use"})), json!({"ms": 20, "attempt": 1})),
        with(last, json!({"ms": 2, "attempt": 2})),
    ])
}

#[test]
fn a_person_sees_each_try_and_no_failure_twice() {
    let events = three_tries(failing("a", json!({"message": "port in use"})));
    let expected = "\
FAIL ns/a · failed all 3 tries · 5.0 s
     try 1 failed in 5.0 s
   message │ no answer
    output │ connecting
     try 2 failed in 20 ms
   message │ port in use
     try 3 failed the same way in 2 ms

FAILED 1 failed
";
    assert_eq!(render(&Project::new(), &events, "pretty").stdout, expected);
}

#[test]
fn every_report_keeps_the_first_failure_and_its_time() {
    let project = shop();
    for last in [test("a", "passed"), failing("a", json!({"message": "port in use"}))] {
        render_all(&project, &three_tries(last), "run");
        for format in FORMATS.into_iter().filter(|format| !["verdict", "edn"].contains(format)) {
            let report = project.read(&format!("run.{format}"));
            assert_holds(&report, "no answer");
            assert_holds(&report, "port in use");
            assert!(report.contains("5.0 s") || report.contains(":5000"), "{format}: {report}");
        }
        let tap = read_with(&project, "node", "read.cjs", &["run.tap".into()]).remove(0);
        let first = json!({"var": "ns/a", "message": "no answer", "ms": 5000});
        assert_eq!(tap["diagnostics"][0]["earlier_tries"][0], first);
    }
}

#[test]
fn a_verdict_names_the_first_failure() {
    let failures = |events: &str| render(&Project::new(), events, "verdict").json()["failures"].clone();
    let ending_in = |message| failures(&three_tries(failing("a", json!({"message": message}))));
    assert_eq!(ending_in("gone"), json!([{"var": "ns/a", "message": "gone", "first-try": "no answer"}]));
    assert_eq!(ending_in("no answer"), json!([{"var": "ns/a", "message": "no answer"}]));
    let strict =
        three_tries(test("a", "passed")).replace(r#""protocol":1"#, r#""flaky-fails":true,"protocol":1"#);
    assert_eq!(failures(&strict), json!([{"var": "ns/a", "message": "passed only on a retry: no answer"}]));
}

#[test]
fn a_test_that_has_been_flaky_is_no_new_failure() {
    for (earlier, remark) in [
        (&["passed", "passed"][..], "new"),
        (&["flaky"; 4], "known: flaky in the last 4 runs"),
        (&["passed", "flaky", "skipped"], "known: flaky in 1 of the last 2 runs"),
        (&["flaky", "flaky", "passed"], "known: flaky in 2 of the last 3 runs"),
        (&["flaky", "passed"], "new · flaky in 1 of the last 2 runs"),
        (&["flaky", "failed"], "known: failed in the last run, flaky in 1 of the last 2 runs"),
    ] {
        let project = Project::new();
        let store = |result: &str| {
            let events = match result {
                "flaky" => three_tries(test("a", "passed")),
                outcome => run_of([test("a", outcome)]),
            };
            project.pipe(events, "verdikt-cache", &["--project=."]).stdout
        };
        earlier.iter().for_each(|result| _ = store(result));
        assert_holds(
            &render(&project, &store("failed"), "pretty").stdout,
            &format!("FAIL ns/a · {remark}\n"),
        );
    }
}
