//! `--format report`.

use super::*;

fn report(events: impl IntoIterator<Item = Value>) -> Value {
    render(&Project::new(), &run_of(events), "report").json()
}

fn column(results: &Value, key: &str) -> Value {
    results.as_array().unwrap().iter().map(|result| result[key].clone()).collect()
}

#[test]
fn has_every_assertion_and_counts_them() {
    let project = shop();
    let report = render(&project, &project.read("run.jsonl"), "report").json();
    let (results, times) = (&report["results"]["cart-test"], &report["var-elapsed-time"]["cart-test"]);
    let time = |ms: u32| json!({"ms": ms, "humanized": format!("Completed in {ms} ms")});
    assert_eq!(report["summary"], json!({"ns": 1, "var": 7, "test": 8, "pass": 5, "fail": 2, "error": 1}));
    assert_eq!((&report["elapsed-time"], &report["ns-elapsed-time"]["cart-test"]), (&time(1234), &time(170)));
    assert_eq!(report["flaky"], json!(["cart-test/gateway"]));
    assert_eq!(
        results["refund"][1],
        json!({"type": "fail", "ns": "cart-test", "var": "refund", "index": 1, "context": "a paid cart",
               "message": "the whole price comes back", "expected": "5\n", "actual": "4\n",
               "file": "test/cart_test.clj", "line": 5})
    );
    assert_eq!(column(&results["total"], "index"), json!([0, 1, 2]));
    assert_eq!(column(&results["total"], "elapsed-time"), json!([null, null, null]));
    assert_eq!(results["summary"][0]["elapsed-time"], time(40));
    assert_eq!((&results["checkout!"][0]["var-elapsed-time"], times.get("checkout!")), (&time(5), None));
    assert_eq!((results.get("empty"), &times["empty"]), (None, &json!({"elapsed-time": time(0)})));
    assert_eq!((results.get("gift-wrap"), &times["helper"]), (None, &json!({"elapsed-time": null})));
}

#[test]
fn a_fixture_fault_is_an_error_and_no_assertion() {
    let fault =
        json!({"assertions": [{"type": "error", "fault": true, "fixture": true, "error": "no database"}]});
    let report = report([with(test("a", "errored"), fault)]);
    assert_eq!(report["summary"], json!({"ns": 1, "var": 0, "test": 0, "pass": 0, "fail": 0, "error": 1}));
    assert_eq!(report["results"]["ns"]["a"][0]["fault"], true);
}

#[test]
fn results_follow_outcomes_where_assertions_do_not() {
    let forgiven = with(failing("forgiven", json!({})), json!({"outcome": "passed"}));
    let counts = json!({"event": "counts", "passed": 2, "failed": 1});
    let report = report([test("twin", "passed"), test("twin", "failed"), forgiven, counts]);
    assert_eq!(column(&report["results"]["ns"]["twin"], "type"), json!(["pass", "fail"]));
    assert_eq!(column(&report["results"]["ns"]["twin"], "index"), json!([0, 1]));
    assert_eq!(column(&report["results"]["ns"]["forgiven"], "type"), json!(["pass"]));
    assert_eq!(report["summary"], json!({"ns": 1, "var": 6, "test": 6, "pass": 4, "fail": 2, "error": 0}));
}

#[test]
fn suite_errors_are_error_results() {
    let load = json!({"event": "suite-error", "problem": "load", "ns": "ns", "message": "bad", "file": "a", "line": 2});
    let report = report([load, json!({"event": "suite-error", "message": "no JVM"})]);
    assert_eq!((&report["status"], &report["summary"]["error"]), (&json!("error"), &json!(2)));
    assert_eq!(
        report["results"]["ns"]["load-error"],
        json!([{"type": "error", "ns": "ns", "var": "load-error", "index": 0, "context": null,
                "message": "bad", "error": "bad", "fault": true, "file": "a", "line": 2}])
    );
    assert_eq!(report["results"]["verdikt"]["suite-error"][0]["message"], "no JVM");
}

#[test]
fn an_exception_is_placed_in_the_tests_own_file() {
    let frames = json!([{"file": "cart.clj", "line": 30}, {"file": "cart_test.clj", "line": 6}]);
    let thrown = json!({"type": "error", "file": "cart.clj", "line": 30, "causes": [{"stacktrace": frames}]});
    let report = report([with(failing("a", thrown), json!({"file": "cart_test.clj", "line": 5}))]);
    let result = &report["results"]["ns"]["a"][0];
    assert_eq!((&result["file"], &result["line"]), (&json!("cart_test.clj"), &json!(6)));
}

#[test]
fn a_failed_property_gives_its_input() {
    let report = report([failing("a", json!({"gen-input": "[10]"}))]);
    assert_eq!([&report["gen-input"], &report["results"]["ns"]["a"][0]["gen-input"]], ["[10]\n", "[10]\n"]);
}
