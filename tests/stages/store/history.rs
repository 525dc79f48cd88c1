//! `verdikt-cache history`.

use super::stream::*;
use crate::support::*;
use serde_json::json;

#[test]
fn it_ranks_the_flaky_and_the_slow() {
    let project = Project::new();
    for number in 0..4_u64 {
        let mut events = vec![
            with(test("a/coin", ["passed", "failed"][number as usize % 2]), json!({"ms": 2.5})),
            with(test("a/mended", if number == 1 { "failed" } else { "passed" }), json!({"ms": 1500})),
            test("b/retried", "failed"),
        ];
        events.push(with(test("b/retried", "passed"), json!({"attempt": 1, "ms": 0.25})));
        project.cache(run(json!({"started": 1_700_000_000_000 + number * 60_000}), &events), &[]);
    }
    let table = "\
Recent runs
  run               started  passed  failed  skipped  flaky  time  status
    4  2023-11-14T22:16:20Z       2       1        0      1        failed
    3  2023-11-14T22:15:20Z       3       0        0      1        passed

Flakiest tests
  runs  flaky  flips  failed  test
     4      4      0       0  b/retried
     4      0      3       2  a/coin

Slowest tests
    time  test
  1.50 s  a/mended
  2.5 ms  a/coin
";
    assert_eq!(project.cache("", &["history", "--limit", "2"]).stdout, table);
    let first_of_each = json!({
        "runs": [{"run": 4, "started": "2023-11-14T22:16:20Z", "status": "failed",
                  "passed": 2, "failed": 1, "skipped": 0, "flaky": 1}],
        "flakiest": [{"var": "b/retried", "runs": 4, "flaky": 4, "flips": 0, "failed": 0}],
        "slowest": [{"var": "a/mended", "ms": 1500.0}],
    });
    assert_eq!(project.history(&["--limit", "1"]), first_of_each);
    assert_eq!(items(&project.history(&["--limit", "0"])["flakiest"]).len(), 2);
    let timings = json!([
        {"ns": "a", "var": "coin", "ms": 2.5},
        {"ns": "a", "var": "mended", "ms": 1500.0},
        {"ns": "b", "var": "retried", "ms": 0.25},
    ]);
    let mut found = project.cache("", &["history", "--format", "timings", "--limit", "1"]).json();
    found.as_array_mut().unwrap().sort_by_key(|timing| timing["var"].to_string());
    assert_eq!(found, timings);
}

#[test]
fn it_is_empty_without_a_store() {
    let project = Project::new();
    assert_eq!(project.cache("", &["history"]).stdout, "No runs are stored.\n");
    assert_eq!(project.history(&[]), json!({"runs": [], "flakiest": [], "slowest": []}));
}

#[test]
fn names_stay_text() {
    let project = Project::new();
    project.store(&[with(test("a/\u{1b}[2J\u{9b}\r\n::error::é", "passed"), json!({"ms": 1}))]);
    let table = project.cache("", &["history"]).stdout;
    assert!(table.ends_with("::error::é\n") && table.contains("[2J"), "{table}");
    assert!(!table.contains(['\u{1b}', '\u{9b}', '\r']) && !table.contains("\n::"), "{table:?}");
}
