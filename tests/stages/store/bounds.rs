//! The limits on what is kept.

use super::stream::*;
use crate::support::*;
use serde_json::json;

/// Makes the next run's number `next`, as if the runs before it had been stored.
fn skip_to(project: &Project, next: i64) {
    let insert = "INSERT INTO run VALUES (?, 'filler', 0, NULL, 'passed', 0, 0, 0, 0, 0)";
    project.database().execute(insert, [next - 1]).unwrap();
}

fn kept_runs(project: &Project) -> serde_json::Value {
    column(items(&project.history(&[])["runs"]), "run")
}

#[test]
fn old_runs_and_tests_are_pruned_and_what_is_outstanding_stays() {
    let project = Project::new();
    let timed = |id, outcome| with(test(id, outcome), json!({"ms": 1}));
    project.store(&[timed("a/gone", "passed"), timed("b/broken", "failed")]);
    project.cache(run(json!({"session": "editor"}), &[test("c/x", "failed")]), &[]);
    skip_to(&project, 51);
    project.store(&[timed("a/x", "passed")]);
    skip_to(&project, 1050);
    project.store(&[timed("a/x", "passed")]);

    assert_eq!(kept_runs(&project), json!([1050, 51]));
    assert_eq!(column(items(&project.history(&[])["slowest"]), "var"), json!(["a/x"]));
    assert_error(&project.verdict_of(&project.cache("", &["show", "1"])), "no stored run 1");
    let chunks = project.database().query_row("SELECT count(*) FROM chunk", [], |row| row.get(0));
    assert_eq!(chunks, Ok(2));
    assert_eq!(project.outstanding("editor"), ["b/broken", "c/x"]);

    skip_to(&project, 10_050);
    project.store(&[]);
    assert_eq!([project.outstanding(""), project.outstanding("editor")], [["b/broken"]; 2]);
}

#[test]
fn a_large_run_makes_room_for_itself() {
    let project = Project::new();
    project.store(&[]);
    project.store(&[]);
    project.database().execute("UPDATE run SET bytes = 128 << 20", []).unwrap();
    project.store(&[event("output", json!({"text": noise(1, 300_000)}))]);
    assert_eq!(kept_runs(&project), json!([3, 2]));
}

#[test]
fn tests_with_new_names_in_every_run_do_not_pile_up() {
    let project = Project::new();
    let named = |run, count| -> Vec<_> {
        (0..count)
            .map(|number| with(test(&format!("a/{run}-{number}"), "passed"), json!({"ms": 1})))
            .collect()
    };
    project.store(&named(0, 2000));
    project.store(&named(1, 20));
    project.store(&named(2, 20));
    assert_eq!(items(&project.history(&["--limit=0"])["slowest"]).len(), 2000);
    assert_eq!(project.ask(json!({"test": "a/1-0"}))["test"]["outcome"], "passed");
}

#[test]
fn a_flood_of_output_is_cut_in_the_middle_and_the_verdict_is_the_same() {
    let project = Project::new();
    let flood = |number| event("output", json!({"text": format!("line {number:>999}\n").repeat(100)}));
    let live = project.store(&(0..100).map(flood).chain([test("a/x", "passed")]).collect::<Vec<_>>());
    let replay = project.cache("", &["show"]);
    assert!(live.stdout.len() > 10_000_000 && replay.stdout.len() < 9_000_000);
    assert!(replay.stdout.contains("bytes omitted"));
    assert_eq!(project.verdict_of(&replay), project.verdict_of(&live));
}

#[test]
fn the_log_stays_short() {
    let project = Project::new();
    for seed in 0..12 {
        project.store(&[event("output", json!({"text": noise(seed, 200_000)}))]);
        assert!(project.path(".verdikt/store.db-wal").metadata().unwrap().len() < 1_500_000);
    }
    assert!(project.cache("", &["show", "1"]).stdout.contains(&noise(0, 200_000)));
}
