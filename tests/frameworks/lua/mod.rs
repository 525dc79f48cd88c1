//! Crucible plugins and busted suites. The conformance table covers what all frameworks share.

mod busted;
mod discovery;
mod harness;
mod plugins;

use crate::support::Project;
use serde_json::Value;

const INTERPRETERS: [&str; 6] = ["embedded", "lua5.1", "lua5.2", "lua5.3", "lua5.4", "luajit"];

/// A plugin with one test file, whose first line opens a block called `a`.
fn plugin(tests: &str) -> Project {
    let project = Project::named("demo");
    project.write("init.lua", "return {}");
    project.write("tests/a_test.lua", format!("describe('a', function() {tests}\nend)"));
    project
}

fn busted_suite(spec: &str) -> Project {
    let project = Project::new();
    project.write("spec/a_spec.lua", spec);
    project
}

fn results(project: &Project, args: &[&str]) -> Vec<Value> {
    project.verdikt(&[args, &["--format", "events"]].concat()).events("test-end")
}

/// Each test's name and outcome, in order.
fn outcomes(results: &[Value]) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    results.iter().map(|test| format!("{}: {}", text(&test["var"]), text(&test["outcome"]))).collect()
}
