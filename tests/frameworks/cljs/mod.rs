//! ClojureScript on the real nbb and the real compiler. The conformance table has the basics.

mod compiled;
mod detection;
mod nbb;

use crate::support::Project;
use serde_json::{Value, json};

/// Checks the last run of tests/fixtures/cljs, which must be reported alike on every runtime.
#[track_caller]
fn assert_shop_report(project: &Project) {
    let results = project.verdikt(&["report", "--format", "events"]).events("test-end");
    let first_failure = |result: &Value| {
        let assertions = result["assertions"].as_array().unwrap();
        assertions.iter().find(|one| one["type"] != "pass").cloned().unwrap_or_default()
    };
    let row = |result: &Value| {
        let failure = first_failure(result);
        json!([result["var"], result["outcome"], failure["file"], failure["line"]])
    };
    let expected = json!([
        ["throws-in-a-timer", "errored", "test/shop/async_test.cljs", 10],
        ["fails-later", "failed", "test/shop/async_test.cljs", 13],
        ["has-its-fixtures", "passed", null, null],
        ["adds", "passed", null, null],
        ["compares", "failed", "test/shop/cart_test.cljs", 14],
        ["throws", "errored", "src/shop/cart.cljc", 5],
        ["uses-a-helper", "failed", "test/shop/checks.cljs", 5],
        ["never-ends", "failed", "test/shop/cart_test.cljs", 23],
        ["reports-its-own-way", "failed", "test/shop/cart_test.cljs", 28],
        ["first-of-two", "passed", null, null],
        ["last-of-two", "errored", "test/shop/teardown_test.cljc", 4],
    ]);
    assert_eq!(results.iter().map(row).collect::<Value>(), expected);

    let compared = json!({
        "type": "fail", "file": "test/shop/cart_test.cljs", "line": 14,
        "context": "a cart of two", "message": "adds up",
        "expected": "{:count 2, :total 4}", "actual": "{:count 2, :total 3}",
        "diffs": [["{:total 3, :count 2}", ["{:total 4}", "{:total 3}"]]],
    });
    assert_eq!(
        (first_failure(&results[4]), &results[4]["output"]),
        (compared, &json!("comparing\nwarned\n"))
    );

    let cause = &first_failure(&results[5])["causes"][0];
    assert_eq!((&cause["message"], &cause["data"]), (&json!("empty cart"), &json!("{:prices []}")));
    let own = cause["stacktrace"].as_array().unwrap().iter().filter(|frame| frame["project"] == true);
    let own: Vec<_> = own.map(|frame| json!([frame["name"], frame["line"]])).collect();
    assert_eq!((&own[0], &own.last().unwrap()[1]), (&json!(["shop.cart/total", 5]), &json!(17)));
}

#[track_caller]
fn assert_first_failure_at(verdict: &Value, file: &str, line: u32) {
    let first = &verdict["failures"][0];
    assert_eq!((&first["file"], &first["line"]), (&json!(file), &json!(line)), "{verdict:#}");
}
