//! The reporter, fed with events.

mod github;
mod html;
mod injection;
mod interchange;
mod pretty;
mod report;
mod retries;
mod stage;

use crate::support::{Project, Ran};
use serde_json::{Value, json};

const FORMATS: [&str; 11] =
    ["pretty", "verdict", "report", "edn", "events", "junit", "tap", "ctrf", "github", "markdown", "html"];

/// Holds `run.jsonl`, a run with every kind of result, and the sources that it names.
fn shop() -> Project {
    let project = Project::copy_of("tests/fixtures/reports");
    project.replace("run.jsonl", r#""root":"ROOT""#, &format!(r#""root":{}"#, json!(project.root)));
    project.with_env("NODE_PATH", crate::support::tools().join("reports/node_modules"))
}

fn lines(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("{event}\n")).collect()
}

/// A whole run around these events.
fn run_of(events: impl IntoIterator<Item = Value>) -> String {
    let start = json!({"event": "run-start", "protocol": 1});
    lines([start].into_iter().chain(events).chain([json!({"event": "run-end"})]))
}

fn test(var: &str, outcome: &str) -> Value {
    json!({"event": "test-end", "ns": "ns", "var": var, "outcome": outcome})
}

fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

fn failing(var: &str, assertion: Value) -> Value {
    with(test(var, "failed"), json!({"assertions": [with(json!({"type": "fail"}), assertion)]}))
}

fn render(project: &Project, events: &str, format: &str) -> Ran {
    project.pipe(events, "verdikt-reporter", &["--format", format])
}

/// Writes `NAME.FORMAT` for every format, and returns the verdict.
fn render_all(project: &Project, events: &str, name: &str) -> Value {
    let outs = FORMATS.map(|format| format!("--out={format}={name}.{format}"));
    let args: Vec<&str> = outs.iter().map(String::as_str).chain(["--format=verdict"]).collect();
    project.pipe(events, "verdikt-reporter", &args).verdict()
}

/// Runs a reader from the fixtures, which prints a line of JSON for each file.
fn read_with(project: &Project, program: &str, script: &str, args: &[String]) -> Vec<Value> {
    let ran = Ran::from(project.command(program).arg(script).args(args).output().unwrap());
    assert_eq!(ran.code, 0, "{ran:#?}");
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn read_junit(project: &Project, files: &[String]) -> Vec<Value> {
    read_with(
        project,
        crate::support::tools().join("reports/bin/python").to_str().unwrap(),
        "read_junit.py",
        files,
    )
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
