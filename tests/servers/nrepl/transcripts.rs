//! What cider-nrepl answered for examples/shop, asked again of this server.

use super::client::Server;
use super::repls::{Repl, clojure_project};
use crate::support::checkout;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const REPORTS: &[&str] = &["ns-failing", "defspec", "output-empty-nested", "two-namespaces"];
const FOLLOW_UPS: &[&str] = &["retest-after-failure", "retest-nothing-failed", "stacktrace-causes"];
const REQUEST_SHAPES: &[&str] = &["namespace-not-found", "unknown-op", "client-shapes"];

fn replay(names: &[&str]) {
    replay_on(&Server::start(&clojure_project("examples/shop")), names);
}

fn replay_on(server: &Server, names: &[&str]) {
    for name in names {
        let mut client = server.session();
        let file = checkout().join(format!("tests/fixtures/servers/transcripts/{name}.jsonl"));
        for line in std::fs::read_to_string(file).unwrap().lines() {
            let step: Value = serde_json::from_str(line).unwrap();
            let mut answer = client.ask(step["request"].clone());
            assert!(answer.iter().all(|message| message.get("session") == client.session.as_ref()));
            // cider-nrepl sends no progress, and silences what test.check prints.
            let is_progress = |one: &Value| one.get("testing-ns").is_some() && one.get("results").is_none();
            let is_output = |one: &Value| one.get("out").or(one.get("err")).is_some();
            answer.retain(|one| !(is_progress(one) || *name == "defspec" && is_output(one)));
            answer.dedup_by(join_output);
            let request = &step["request"];
            let [found, recorded] = [&answer.into(), &step["responses"]].map(|all| essence("", all));
            assert!(found == recorded, "{name}: {request}\nfound {found:#}\nrecorded {recorded:#}");
        }
    }
}

/// Where output is split into messages depends on timing.
fn join_output(next: &mut Value, first: &mut Value) -> bool {
    ["out", "err"].into_iter().any(|key| {
        let joined = first[key].as_str().zip(next[key].as_str()).map(|(first, next)| [first, next].concat());
        joined.map(|text| first[key] = text.into()).is_some()
    })
}

/// A value without its times, folders, order of keys and frames outside the project.
fn essence(key: &str, value: &Value) -> Value {
    match (key, value) {
        ("file" | "file-url" | "resource", Value::String(path)) => path.rsplit('/').next().into(),
        ("stacktrace", Value::Array(frames)) => {
            let ours =
                frames.iter().filter(|one| one["flags"].as_array().unwrap().contains(&json!("project")));
            ours.take(1).map(|frame| essence("", frame)).collect()
        }
        // After a retest, cider-nrepl has nil for no message.
        ("message", Value::Array(_)) => "".into(),
        // test.check prints its times.
        ("message", Value::String(text)) if text.contains(":num-tests") => "".into(),
        (_, Value::String(text)) if text.contains(":num-tests") => {
            text.split([',', '\n']).filter(|part| !part.contains("-ms ")).collect()
        }
        ("data", Value::String(map)) => json!(BTreeSet::from_iter(map.split(['{', ',', '}']).map(str::trim))),
        // A printed exception ends with its stack.
        (_, Value::String(text)) if text.starts_with("#error") => text.split(" :trace").next().into(),
        ("status", Value::Array(all)) => json!(BTreeSet::from_iter(all.iter().map(Value::as_str))),
        (_, Value::Array(items)) => items.iter().map(|item| essence("", item)).collect(),
        (_, Value::Object(dict)) => {
            // For an error, cider-nrepl's `file` is where it was thrown, and not that of its `line`.
            let is_error = value["type"] == "error";
            // It also leaves the report's own `gen-input` empty.
            let is_report = dict.contains_key("results");
            let varies = |key: &str| {
                ["session", "testing-ns"].contains(&key)
                    || key.ends_with("elapsed-time")
                    || is_error && key == "file"
                    || is_report && key == "gen-input"
            };
            dict.iter().filter(|(key, _)| !varies(key)).map(|(key, one)| (key, essence(key, one))).collect()
        }
        _ => value.clone(),
    }
}

#[test]
fn reports() {
    replay(REPORTS);
}

#[test]
fn follow_ups() {
    replay(FOLLOW_UPS);
}

#[test]
fn request_shapes() {
    replay(REQUEST_SHAPES);
}

#[test]
fn all_hold_in_front_of_a_repl() {
    let project = clojure_project("examples/shop");
    let repl = Repl::jvm(&project);
    replay_on(&repl.proxy(&project, &[]), &[REPORTS, FOLLOW_UPS, REQUEST_SHAPES].concat());
}
