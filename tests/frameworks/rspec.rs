//! What is particular to RSpec. tests/conformance has what all frameworks share.

use crate::support::results::Results;
use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::json;

fn outcomes() -> Project {
    Project::copy_of("tests/fixtures/rspec/outcomes")
}

fn green() -> Project {
    let project = outcomes();
    std::fs::remove_file(project.path("spec/failing_spec.rb")).unwrap();
    project
}

#[test]
fn each_kind_of_outcome_is_reported() {
    let run = Results::of(&outcomes(), &[]);
    assert_verdict(&run.verdict, "failed", [7, 4, 1]);
    let compared =
        json!({"message": "the totals differ", "expected": "[1, 3]", "actual": "[1, 2]", "line": 3});
    run.assert("Failing twice", json!({"assertions": [compared, {"expected": null, "line": 4}]}));
    run.assert("as expected", json!({"outcome": "skipped", "reason": "known"}));
    run.assert("no longer", json!({"outcome": "failed"}));
    run.assert("with bytes", json!({"outcome": "errored", "output": "\u{fffd}\t"}));
    run.assert("failing_spec.rb/(after(:context))", json!({"assertions": [{"line": 22}]}));
    run.assert("spec/failing_spec.rb/Generated runs", json!({"outcome": "passed"}));
}

#[test]
fn examples_are_selected_by_tag_by_inclusion_and_by_rspecs_ids() {
    let project = green();
    let selections: [(&[&str], &str); 5] = [
        (&["--include", "network"], "calls home"),
        (&["--include", "type:model"], "is twice"),
        (&["--var", "spec/cart_spec.rb/Cart is twice [1:3]"], "is twice [1:3]"),
        (&["--arg", "./spec/cart_spec.rb[1:3]"], "is twice [1:3]"),
        (&["spec/cart_spec.rb:4"], "is positive"),
    ];
    for (selection, name) in selections {
        let run = Results::of(&project, selection);
        assert_verdict(&run.verdict, "passed", [1, 0, 0]);
        assert_eq!(run.ids(), [format!("spec/cart_spec.rb/Cart {name}")]);
    }
}

#[test]
fn a_run_of_nothing_is_not_green() {
    let project = green();
    assert_eq!(project.verdict(&["-f", "no such name"])["status"], "no-tests");
    assert_verdict(&project.verdict(&["--arg=--dry-run"]), "no-tests", [0, 0, 5]);
}

#[test]
fn a_failure_outside_the_examples_is_not_green() {
    let hooked = |hook: &str| {
        let project = green();
        project.replace("spec/spec_helper.rb", "config.fail_if_no_examples = true", hook).verdict(&[])
    };
    assert_error(&hooked("config.before(:suite) { raise 'no database' }"), "no database");
    assert_eq!(failed_ids(&hooked("config.after(:suite) { raise 'a leak' }")), ["(suite)/(after(:suite))"]);
    assert_eq!(failed_ids(&hooked("at_exit { exit 3 }")), ["(suite)/(at_exit)"]);
    assert_eq!(hooked("exit 0")["status"], "error");
    assert_eq!(hooked("config.before(:context) { exit 0 }")["status"], "error");
    let verdict = hooked("missing_method");
    assert_error(&verdict, "missing_method");
    let first = &verdict["failures"][0];
    assert_eq!((&first["file"], &first["line"]), (&json!("spec/spec_helper.rb"), &json!(4)), "{verdict:#}");
}

#[test]
fn a_coverage_threshold_is_a_check_of_the_whole_run() {
    let project = Project::copy_of("tests/fixtures/rspec/coverage");
    assert_verdict(&project.verdict(&["spec/positive_spec.rb"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["-j", "2"]), "passed", [2, 0, 0]);
    project.replace("lib/signs.rb", "    1\n", "    return 1\n    0\n");
    assert_eq!(failed_ids(&project.verdict(&["-j", "2", "--retries", "1"])), ["(suite)/(at_exit)"]);
    assert_eq!(project.verdict(&["retest"])["status"], "failed");
}

#[test]
fn a_named_file_runs_although_the_projects_pattern_leaves_it_out() {
    let project = green();
    project.write("slow/till_spec.rb", "RSpec.describe('Till') { it('opens') { expect(1).to eq(2) } }");
    assert_verdict(&project.verdict(&["slow"]), "failed", [0, 1, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn minitest_beside_rspec_is_not_passed_over() {
    let project = green();
    project.write("spec/support/test_users.rb", "def test_user = 'Ada'");
    assert_verdict(&project.verdict(&[]), "passed", [5, 0, 0]);
    project.write("test/test_till.rb", "class TestTill < Minitest::Test\n  def test_opens = flunk\nend");
    assert_error(&project.verdict(&[]), "no suite runs the Ruby tests in ., such as test/test_till.rb");
}

#[test]
fn a_gemfile_that_cannot_be_met_is_named() {
    assert_error(&green().write("Gemfile", "gem 'no-such-gem'").verdict(&[]), "no-such-gem");
}

#[test]
fn the_rerun_command_has_the_seed_of_a_random_order() {
    let shown = outcomes().verdikt(&["--arg=--order=rand:4711"]).stdout;
    assert!(shown.contains(" --seed 4711 "), "{shown}");
}

#[test]
fn the_last_example_of_a_group_is_not_blamed_for_a_hook_that_ends_the_process() {
    let project = green();
    let spec = "RSpec.describe('Till') do
          after(:context) { exit! }
          it('opens') {}
          it('closes') {}
        end";
    let verdict = project.write("spec/till_spec.rb", spec).verdict(&["spec/till_spec.rb"]);
    assert_verdict(&verdict, "error", [2, 0, 0]);
}

#[test]
fn only_dots_that_nobody_would_see_are_left_out() {
    let project = green();
    let has_dots = |run: crate::support::Ran| (run.stdout + &run.stderr).contains("....");
    assert!(!has_dots(project.verdikt(&["--format", "events"])));
    assert!(has_dots(project.verdikt(&["-s"])));
    project.verdikt(&["--arg=--format=progress", "--arg=--out=dots"]);
    assert!(has_dots(project.shell("cat dots")));
}
