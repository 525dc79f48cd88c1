//! Selection by line and by part of a name.

use super::project;
use crate::support::assert_verdict;
use crate::support::results::Results;
use serde_json::{Value, json};

pub fn a_test_spans_the_lines_of_its_definition(tool: &str) {
    let project = project(tool);
    project.copy("tests/fixtures/javascript/lines", ".");
    let tests: Vec<Value> =
        serde_json::from_str(&project.verdikt(&["list", "--format", "json"]).stdout).unwrap();
    let spans: Vec<Value> =
        tests.iter().map(|test| json!([test["var"], test["line"], test["end-line"]])).collect();
    // node:test has no tables, so its rows are made on the line of the helper.
    let (first, last) = if tool == "node" { (17, 17) } else { (18, 23) };
    let expected = json!([
        ["awkward", 3, 6],
        [r"block > first\nline", 9, 12],
        ["block > second", 14, 14],
        ["row a", first, last],
        ["row b", first, last],
    ]);
    assert_eq!(json!(spans), expected);
    let selected = Results::of(&project, &["a.test.js:8"]).ids();
    assert_eq!(selected, [r"a.test.js/block > first\nline", "a.test.js/block > second"]);
}

#[test]
fn a_filter_finds_the_subtests_of_node() {
    let project = project("node");
    project.copy("tests/fixtures/javascript/filter", ".");
    let run = Results::of(&project, &["-f", "refund"]);
    assert_verdict(&run.verdict, "failed", [3, 1, 0]);
    run.assert("cart/refund twice", json!({"assertions": [{"expected": "2", "actual": "1"}]}));
    assert_verdict(&project.verdict(&["-f", "refund once"]), "passed", [1, 0, 0]);
}
