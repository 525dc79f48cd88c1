//! `--explain`. The conformance table tries it on every framework.

use crate::*;
use serde_json::Value;

fn texts<'a>(verdict: &'a Value, topic: &str) -> Vec<&'a str> {
    let lines = verdict["explain"].as_array().unwrap().iter().filter(|line| line["topic"] == topic);
    lines.map(|line| line["text"].as_str().unwrap()).collect()
}

#[test]
fn it_is_given_only_when_asked_for_and_is_stored_with_the_run() {
    let project = shop();
    assert_eq!(project.verdict(&[]).get("explain"), None);
    assert!(project.verdikt(&["--format", "events"]).events("explanation").is_empty());

    let verdict = project.verdict(&["--explain"]);
    assert_eq!(project.verdict(&["report"])["explain"], verdict["explain"]);
    assert_eq!(project.verdikt(&["report", "--format", "report"]).json()["explain"], verdict["explain"]);
    let shown = project.verdikt(&["report"]).stdout;
    for part in ["   command │ ", "      time │ start · ", "           │ tests · "] {
        assert!(shown.contains(part), "no {part:?} in {shown}");
    }
}

#[test]
fn a_command_that_tells_nothing_has_only_its_whole_time() {
    let verdict = Project::new().verdict(&["run", "--explain", "--", "sh", "-c", "echo 1..1; echo ok 1"]);
    assert_eq!(texts(&verdict, "command"), ["sh -c 'echo 1..1; echo ok 1'"]);
    assert_eq!(texts(&verdict, "time"), ["in all"]);
}
