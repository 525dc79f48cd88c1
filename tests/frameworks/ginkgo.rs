//! What is particular to Ginkgo. tests/conformance has what all frameworks share.

use crate::support::results::Results;
use crate::support::{Project, assert_verdict, failed_ids};
use serde_json::json;

fn module() -> Project {
    Project::copy_of("crates/frameworks/go/conformance/ginkgo/project")
}

/// A package with specs and a plain test, and one without Ginkgo.
fn packages() -> Project {
    let project = module();
    project.copy("tests/fixtures/ginkgo", ".").shell("rm *_test.go");
    project
}

#[test]
fn the_example_of_the_manual_runs() {
    let project = module();
    project.write("cart_test.go", crate::support::example("ginkgo.md", "go"));
    let run = Results::of(&project, &["--var", "example.com/shop/TestShop"]);
    assert_verdict(&run.verdict, "failed", [0, 1, 0]);
    let values = json!({"expected": "5", "actual": "4", "line": 10});
    run.assert("TestShop/cart > adds up", json!({"file": "cart_test.go", "line": 9, "assertions": [values]}));
}

#[test]
fn specs_count_beside_plain_tests_and_a_cached_selection_is_no_whole_run() {
    let project = packages();
    let run = Results::of(&project, &["-f", "pays"]);
    assert_verdict(&run.verdict, "passed", [1, 0, 0]);
    let run = Results::of(&project, &[]);
    assert_verdict(&run.verdict, "passed", [9, 0, 1]);
    run.assert("is retried", json!({"flaky": true}));
    run.assert("prints", json!({"outcome": "skipped", "reason": "no printer"}));
    assert!(run.get("is loud")["output"].to_string().contains(&"é".repeat(5000)));
}

#[test]
fn specs_that_a_failure_kept_from_running_are_retested() {
    let project = packages();
    for (file, failed) in [("no-database", "(BeforeSuite)"), ("declined", "TestSpecs/checkout > pays")] {
        let verdict = project.write(&format!("specs/{file}"), "").verdict(&[]);
        assert_eq!(failed_ids(&verdict), [format!("example.com/shop/specs/{failed}")]);
        project.shell(&format!("rm specs/{file}"));
        Results::of(&project, &["retest"]).assert("ships", json!({"outcome": "passed"}));
    }
}

#[test]
fn specs_are_not_run_after_a_failed_before_suite() {
    let project = packages();
    project.write("specs/no-database", "");
    for (args, passed, not_run) in [(&[][..], 2, 8), (&["-f", "pays"], 0, 1)] {
        let run = Results::of(&project, args);
        assert_verdict(&run.verdict, "failed", [passed, 1, 0]);
        assert_eq!(run.verdict["not-run"], not_run, "{:#}", run.verdict);
        run.assert("pays", json!({"outcome": "not-run", "reason": "BeforeSuite failed"}));
    }
}

#[test]
fn a_focused_spec_fails_the_run_as_it_does_under_go_test() {
    let project = packages();
    let verdict = project.replace("specs/specs_test.go", "It(\"opens", "FIt(\"opens").verdict(&[]);
    assert_eq!(failed_ids(&verdict), ["example.com/shop/specs/TestSpecs"]);
    assert_verdict(&verdict, "failed", [3, 1, 7]);
    let failure = &verdict["failures"][0];
    assert!(failure["message"].to_string().contains("is focused") && failure["line"] == 27, "{failure:#}");
}
