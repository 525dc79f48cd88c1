//! `verdikt-cache query`. The rules for `outstanding` and `passed` are also held to a model.

use super::stream::*;
use crate::support::*;
use serde_json::{Value, json};

fn load_error(ns: &str) -> Value {
    event("suite-error", json!({"problem": "load", "ns": ns, "message": "bad syntax"}))
}

#[test]
fn a_failure_is_outstanding_until_it_passes_or_is_gone() {
    let project = Project::new();
    project.store(&[test("a/x", "failed"), test("a/y", "not-run"), test("a/z", "errored"), load_error("b")]);
    project.store(&[test("c/x", "passed"), test("a/x", "skipped")]);
    assert_eq!(project.outstanding(""), ["a/x", "a/y", "a/z", "b/*"]);
    project.store(&[test("a/y", "passed"), test("a/z", "passed"), test("a/z", "failed")]);
    assert_eq!(project.outstanding(""), ["a/x", "a/z", "b/*"]);
    project.store(&[event("covered", json!({})), event("covered", json!({"ns": "a", "var": "z"}))]);
    assert_eq!(project.outstanding(""), ["a/x"]);
}

#[test]
fn an_entry_has_its_suite_and_the_prefix_that_it_was_last_given() {
    let project = Project::new();
    project.store(&[test("a/x", "failed")]);
    project.store(&[
        event("source-start", json!({"suite": lua(), "prefix": "lua:"})),
        test("lua:a/x", "failed"),
    ]);
    let entry = json!({"suite": lua(), "ns": "a", "var": "x", "prefix": "lua:"});
    assert_eq!(
        project.ask(json!({"outstanding": true})),
        json!({"last-status": "failed", "outstanding": [entry]})
    );
}

#[test]
fn failures_that_are_only_counted_make_their_scope_outstanding() {
    let project = Project::new();
    let inputs = event("inputs", json!({"ns": "a", "digest": "1"}));
    project.store(&[event("counts", json!({"ns": "a", "passed": 3})), inputs.clone()]);
    assert_eq!(project.ask(json!({"passed": true}))["passed"][0]["tests"], 3);
    project.store(&[event("counts", json!({"ns": "a", "passed": 2, "failed": 1})), inputs]);
    assert_eq!(project.outstanding(""), ["a/*"]);
    assert_eq!(project.ask(json!({"passed": true})), json!({"last-status": "failed"}));
}

#[test]
fn what_a_run_stopped_short_of_is_outstanding_and_has_not_passed() {
    let project = Project::new();
    let inputs = |ns: Option<&str>| event("inputs", json!({"ns": ns, "digest": "1"}));
    let prevented = event("prevented", json!({"ns": "b"}));
    project.store(&[test("a/x", "passed"), prevented, inputs(Some("a")), inputs(Some("b")), inputs(None)]);
    assert_eq!(project.outstanding(""), ["b/*"]);
    assert_eq!(column(items(&project.ask(json!({"passed": true}))["passed"]), "ns"), json!(["a"]));
    project.store(&[event("prevented", json!({}))]);
    assert_eq!(project.outstanding(""), ["b/*", "*/*"]);
}

#[test]
fn a_session_starts_from_the_project_and_then_goes_its_own_way() {
    let project = Project::new();
    project.store(&[test("a/x", "failed"), test("a/y", "failed")]);
    assert_eq!(project.outstanding("editor"), ["a/x", "a/y"]);
    assert_eq!(project.cache("", &["show", "--session", "editor"]).stored(), Some(1));

    let own = project.cache(run(json!({"session": "editor"}), &[test("a/x", "passed")]), &[]);
    assert_eq!(own.events("test-end")[0]["history"], json!(["failed"]));
    assert_eq!(project.cache("", &["show"]).stored(), Some(1));
    project.store(&[test("a/y", "passed")]);
    assert_eq!([project.outstanding("editor"), project.outstanding("")], [["a/y"], ["a/x"]]);
    assert_eq!(project.cache("", &["show", "--session", "editor"]).stored(), Some(2));
    let outcome =
        |session| project.ask(json!({"test": "a/x", "session": session}))["test"]["outcome"].clone();
    assert_eq!([outcome("editor"), outcome("")], ["passed", "failed"]);
    assert_eq!(column(items(&project.history(&["--session", "editor"])["runs"]), "run"), json!([2]));
}

#[test]
fn the_latest_result_is_found_by_its_whole_id() {
    let project = Project::new();
    let source = event("source-start", json!({"suite": lua(), "prefix": "lua:"}));
    let result = |var: &str, message: &str| {
        let keys = json!({"ns": "lua:spec/a.lua", "var": var, "assertions": [{"message": message}]});
        with(test("/", "errored"), keys)
    };
    project.store(&[
        source.clone(),
        result("1/2 \"x\"", "old"),
        result("twin", "one"),
        result("twin", "two"),
    ]);
    project.store(&[source.clone(), result("1/2 \"x\"", "new"), load_error("lua:spec/b.lua")]);
    project.store(&[source, result("other", ""), test("lua:spec/a.lua/twin", "not-run")]);

    let messages = |id| column(items(&project.ask(json!({"test": id}))["test"]["assertions"]), "message");
    assert_eq!(messages("lua:spec/a.lua/1/2 \"x\""), json!(["new"]));
    assert_eq!(messages("spec/a.lua/1/2 \"x\""), json!(["new"]));
    assert_eq!(messages("spec/a.lua/twin"), json!(["one", "two"]));
    assert_eq!(project.ask(json!({"test": "spec/b.lua"}))["error"]["message"], "bad syntax");
    for unknown in ["spec/a.lua", "spec/a.lua/1", "spec", ""] {
        assert_eq!(project.ask(json!({"test": unknown})), json!({"last-status": "failed"}));
    }
}

#[test]
fn paths_in_an_answer_are_relative_to_the_project() {
    let project = Project::new();
    let files = |root: &str| {
        let frames = json!([{"file": format!("{root}/lib.lua"), "project": true}, {"file": "core.lua"}]);
        let assertion = json!({"file": "./a.lua", "causes": [{"stacktrace": frames}]});
        let result = with(test("a/x", "errored"), json!({"file": "/opt/b.lua", "assertions": [assertion]}));
        project.cache(run(json!({"root": root}), &[result]), &[]);
        let test = &project.ask(json!({"test": "a/x"}))["test"];
        let frames = column(items(&test["assertions"][0]["causes"][0]["stacktrace"]), "file");
        json!([test["file"], test["assertions"][0]["file"], frames])
    };
    let inside = project.path("sub");
    assert_eq!(
        files(inside.to_str().unwrap()),
        json!(["/opt/b.lua", "sub/a.lua", ["sub/lib.lua", "core.lua"]])
    );
    assert_eq!(files("/home/ci/app"), json!(["/opt/b.lua", "a.lua", ["lib.lua", "core.lua"]]));
}

#[test]
fn the_time_of_a_namespace_is_that_of_all_of_its_tests() {
    let project = Project::new();
    let timed = |id, ms: f64| with(test(id, "passed"), json!({"ms": ms}));
    let timings = || project.ask(json!({"timings": true}))["timings"].clone();
    project.store(&[
        timed("a/x", 1.0),
        timed("a/y", 10.0),
        timed("b/x", 1.0),
        event("ns-end", json!({"ns": "b", "ms": 5})),
    ]);
    project.store(&[timed("a/x", 2.0)]);
    assert_eq!(timings(), json!([{"ns": "a", "ms": 12.0}, {"ns": "b", "ms": 5.0}]));
    project.store(&[timed("a/x", 3.0), event("covered", json!({}))]);
    assert_eq!(timings(), json!([{"ns": "a", "ms": 3.0}]));
    assert_eq!(project.history(&[])["slowest"], json!([{"var": "a/x", "ms": 3.0}]));
}

#[test]
fn a_bad_question_or_project_is_refused() {
    let project = Project::new();
    let refusal = |input, args: &[&str]| {
        let ran = project.pipe(input, CACHE, args);
        assert_eq!((ran.code, ran.stdout.as_str()), (2, ""));
        ran.stderr
    };
    assert!(refusal("{\"test\": 1}", &["query"]).contains("stdin is not a question"));
    assert!(refusal("{}", &["query", "--project", "nowhere"]).contains("no project nowhere"));
}
