//! What the stage passes on, and what it replays.

use super::stream::*;
use crate::support::*;
use serde_json::{Value, json};

fn kinds(ran: &Ran) -> Value {
    ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].clone()).collect()
}

#[test]
fn a_replay_is_the_stream_that_was_passed_on() {
    let project = Project::named("a project, déjà vu?");
    let events = [
        with(test("a/x", "failed"), json!({"extra": {"ticket": 7}, "output": "naïve\u{0}\n"})),
        json!({"event": "of-a-later-release", "size": [1, 2]}),
        event("output", json!({"text": "raw\n"})),
        event("stored", json!({"run": 77})),
    ];
    let late = lines(&[event("suite-error", json!({"message": "a filter died"}))]);
    let live = project.cache(run(json!({"root": project.root}), &events) + &late, &[]);
    let expected = "run-start source-start test-end of-a-later-release output suite-error stored run-end";
    assert_eq!(kinds(&live), json!(expected.split(' ').collect::<Vec<_>>()));
    assert_eq!(live.events("test-end")[0]["extra"], json!({"ticket": 7}));
    assert_eq!(live.stored(), Some(1));

    let second = project.store(&[test("a/x", "passed")]);
    assert_eq!(project.cache("", &["show", "1"]).stdout, live.stdout);
    assert_eq!(project.cache("", &["show"]).stdout, second.stdout);
    assert_eq!(column(items(&project.history(&[])["runs"]), "status"), json!(["passed", "error"]));
}

#[test]
fn a_missing_run_is_an_error_that_names_it() {
    let project = Project::new();
    assert_error(&project.verdict_of(&project.cache("", &["show"])), "there is no stored run");
    assert!(!project.path(".verdikt").exists());
    project.store(&[test("a/x", "passed")]);
    for number in ["0", "2", "9223372036854775807"] {
        let verdict = project.verdict_of(&project.cache("", &["show", number]));
        assert_error(&verdict, &format!("there is no stored run {number}:"));
    }
}

#[test]
fn each_result_carries_its_final_outcomes_in_earlier_runs() {
    let project = Project::new();
    let retry = with(test("a/x", "passed"), json!({"attempt": 1}));
    project.store(&[test("a/x", "errored"), test("a/x", "passed")]);
    project.store(&[test("a/x", "failed"), retry]);
    project.store(&[test("a/x", "not-run"), test("a/y", "failed")]);
    project.store(&[test("a/x", "skipped")]);
    let other_suite = json!({"framework": "lua", "root": "lib"});
    let last = project.store(&[
        event("source-start", json!({"suite": lua(), "prefix": "lua:"})),
        event("source-start", json!({"suite": other_suite, "source": 2})),
        test("lua:a/x", "failed"),
        with(test("a/x", "failed"), json!({"source": 2, "history": ["failed"]})),
    ]);
    assert_eq!(column(&last.events("test-end"), "history"), json!([["errored", "passed", "skipped"], null]));
    assert_eq!(column(&last.events("test-end"), "flaky-history"), json!([[1], null]));
}

#[test]
fn a_cut_or_garbled_stream_is_stored_as_an_error() {
    let project = Project::new();
    let whole = run(json!({}), &[test("a/x", "failed")]);
    let cut = whole.replace("{\"event\":\"run-end\"}\n", "");
    assert_eq!(project.cache(&cut, &[]).stored(), Some(1));
    assert_error(&project.verdict_of(&project.cache("", &["show"])), "was cut");
    assert_eq!(project.outstanding(""), ["a/x"]);

    let garbled = project.pipe(whole + "nonsense\n", CACHE, &["--project=."]);
    assert_eq!((garbled.code, garbled.stored()), (2, Some(2)));
    assert_error(&project.verdict_of(&garbled), "line 5");
    assert_error(&project.verdict_of(&project.cache("", &["show"])), "line 5");
}

#[test]
fn a_listing_and_an_empty_input_are_not_stored() {
    let project = Project::new();
    let listed = project.cache(run(json!({"list": true}), &[]), &[]);
    assert_eq!(kinds(&listed), json!(["run-start", "source-start", "run-end"]));
    assert_eq!(project.cache("", &[]).stdout, "");
    assert!(!project.path(".verdikt").exists());
}

#[test]
fn a_run_is_stored_after_its_reader_has_left() {
    let project = Project::new();
    let events: Vec<_> = (0..3000).map(|number| test(&format!("a/{number}"), "passed")).collect();
    project.write("events", run(json!({}), &events));
    assert_eq!(project.shell("verdikt-cache --project . < events | head -n 1").stderr, "");
    assert_eq!(project.history(&[])["runs"][0]["passed"], 3000);
}

#[test]
fn a_moved_project_keeps_its_runs() {
    let (before, after) = (Project::new(), Project::new());
    before.cache(run(json!({"root": before.root}), &[test("a/x", "failed")]), &[]);
    std::fs::rename(before.path(".verdikt"), after.path(".verdikt")).unwrap();
    assert_eq!(after.cache("", &["show"]).events("run-start")[0]["root"], json!(after.root));
}

#[test]
fn projects_that_share_a_state_folder_are_kept_apart() {
    let shared = Project::new();
    let [one, other] = [(); 2].map(|()| Project::new().with_env("VERDIKT_STATE_DIR", &shared.root));
    one.store(&[test("a/x", "failed")]);
    assert_eq!(other.ask(json!({"outstanding": true})), json!({}));
    assert_eq!(other.store(&[test("a/y", "failed")]).stored(), Some(1));
    assert_eq!([one.outstanding(""), other.outstanding("")], [["a/x"], ["a/y"]]);
    assert!(!one.path(".verdikt").exists() && !shared.path(".gitignore").exists());
}

#[test]
fn the_store_is_at_the_top_of_the_project_and_git_ignores_it() {
    let project = Project::new();
    project.write("src/events", run(json!({}), &[]));
    let script = "git init -q && (cd src && verdikt-cache < events > /dev/null) && git status --porcelain";
    assert_eq!(project.shell(script).stdout, "?? src/\n");
    assert!(project.path(".verdikt/store.db").exists());
}
