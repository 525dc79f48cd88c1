//! A whole run is the package's `test` script, and a partial run is the part of it that runs tests.

use super::{FLAKY, package, project, write_tests};
use crate::support::results::Results;
use crate::support::{self, Project, assert_error, assert_verdict, failed_ids};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

/// A project with one passing test, whose script may log a step with `sh log NAME`. That fails while a
/// file has that name.
fn scripted(tool: &str, scripts: Value) -> Project {
    let project = project(tool);
    package(&project, ".", json!({"type": "module", "scripts": scripts, "config": {"port": 80}}));
    write_tests(&project, "a.test.js", "test('it', () => {});");
    project.write("log", r#"printf '%s ' "$1" >> steps; [ ! -e "$1" ] || { echo "$1 is broken"; exit 3; }"#);
    project.write("steps", "");
    project
}

/// The steps that have run since the last call.
fn steps(project: &Project) -> String {
    let steps = project.read("steps");
    project.write("steps", "");
    steps.trim().into()
}

fn assert_step_failed(verdict: &Value, var: &str, reason: &str) {
    assert_eq!(failed_ids(verdict), [format!("(suite)/({var})")], "{verdict:#}");
    assert!(verdict["failures"][0]["message"].as_str().unwrap().contains(reason), "{verdict:#}");
}

#[test]
fn only_a_whole_run_lints_and_takes_the_later_steps() {
    let project = scripted(
        "node",
        json!({
            "pretest": "sh log lint --noEmit && sh log build && cd /",
            "test": "export A=1 && B=2 npm run unit && sh log upload",
            "unit": "node --test",
            "posttest": "sh log post",
        }),
    );
    let test = "const { A, B, npm_package_config_port } = process.env;
        test('env', () => equal(A + B + npm_package_config_port, '1280'));";
    write_tests(&project, "a.test.js", test);
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_eq!(steps(&project), "lint build upload post");
    for args in [&["a.test.js"][..], &["-f", "env"], &["--changed"], &["list"]] {
        assert_eq!(project.verdikt(args).code, 0);
        assert_eq!(steps(&project), "build", "{args:?}");
    }
    assert_verdict(&project.replace("a.test.js", "80", "81").verdict(&[]), "failed", [0, 1, 0]);
    assert_verdict(&project.replace("a.test.js", "81", "80").verdict(&["retest"]), "passed", [1, 0, 0]);
    assert_eq!(steps(&project), "lint build build");
}

#[test]
fn a_formatter_does_not_hold_up_a_selection() {
    let project = scripted("node", json!({"test": "./oxfmt --check . && node --test"}));
    project.write("oxfmt", "#!/bin/sh\nexit 1\n").shell("chmod +x oxfmt");
    assert_verdict(&project.verdict(&["a.test.js"]), "passed", [1, 0, 0]);
    assert_eq!(failed_ids(&project.verdict(&[])), ["(suite)/(before tests)"]);
}

#[test]
fn watch_takes_no_later_step() {
    let project = scripted("node", json!({"test": "node --test && sh log upload"}));
    let mut watch = project.command("verdikt");
    let mut watch = watch
        .arg("watch")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(watch.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("Watching")));
    project.write("b.test.js", project.read("a.test.js"));
    assert!(said.any(|line| line.contains("Watching")));
    project.write("b.test.js", project.read("a.test.js") + "\n");
    assert!(said.any(|line| line.contains("Watching")));
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert_verdict(&project.verdict(&["report"]), "passed", [2, 0, 0]);
    assert_eq!(steps(&project), "");
}

#[test]
fn a_later_step_that_failed_is_outstanding_by_itself() {
    let project = scripted("node", json!({"test": "node --test && sh log check"}));
    assert_step_failed(&project.write("check", "").verdict(&[]), "after tests", "check is broken");
    assert_verdict(&project.verdict(&["a.test.js"]), "passed", [1, 0, 0]);
    let verdict = project.verdict(&["retest"]);
    assert_verdict(&verdict, "failed", [0, 1, 0]);
    assert_step_failed(&verdict, "after tests", "`sh log check` exited with status 3: check is broken");
    assert_step_failed(&project.verdict(&["--var", "(suite)/(after tests)"]), "after tests", "is broken");
    project.shell("rm check");
    assert_verdict(&project.verdict(&["retest"]), "passed", [1, 0, 0]);
    assert_eq!(project.verdikt(&["retest"]).code, 0);
    assert_eq!(steps(&project), "check check check check");
}

#[test]
fn an_earlier_step_that_failed_leaves_the_tests_outstanding_too() {
    let project = scripted("node", json!({"test": "sh log types --noEmit && node --test && sh log upload"}));
    assert_step_failed(&project.write("types", "").verdict(&[]), "before tests", "types is broken");
    assert_verdict(&project.verdict(&["retest"]), "failed", [1, 1, 0]);
    project.shell("rm types");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_eq!(project.verdikt(&["retest"]).code, 0);
    assert_eq!(steps(&project), "types types types upload");
}

#[test]
fn the_steps_run_once_among_shards_and_after_retries() {
    let project = scripted("node", json!({"test": "node --test && sh log check"}));
    project.write("check", "");
    assert_step_failed(&project.verdict(&["--shard", "1/2"]), "after tests", "check is broken");
    assert_eq!((project.verdikt(&["--shard", "2/2"]).code, steps(&project)), (0, "check".into()));
    write_tests(&project, "a.test.js", FLAKY);
    assert_step_failed(&project.verdict(&["--retries", "1"]), "after tests", "check is broken");
    assert_eq!(steps(&project), "check");
}

#[test]
fn a_script_with_several_runs_and_tools_runs_once_and_past_a_failure() {
    let script = "sh log build && node --test a.test.js && ZONE=1 node --test a.test.js && vitest run b.test && sh log upload";
    let project = scripted("node", json!({"test": script}));
    project.write("b.test.js", "import { test } from 'vitest'; test('other', () => {});");
    assert_verdict(&project.verdict(&[]), "passed", [3, 0, 0]);
    assert_eq!(steps(&project), "build upload");
    write_tests(&project, "a.test.js", "test('it', () => equal(process.env.ZONE, '1'));");
    assert_verdict(&project.verdict(&[]), "failed", [2, 1, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [1, 1, 0]);
    assert!(!steps(&project).contains("upload"));
}

#[test]
fn a_server_that_the_script_starts_is_there_for_every_run() {
    let project =
        scripted("node", json!({"pretest": "sleep 60 & echo $! > pid; true &", "test": "node --test"}));
    write_tests(&project, "a.test.js", "test('up', () => { process.kill(+fs.readFileSync('pid'), 0) });");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["a.test.js"]), "passed", [1, 0, 0]);
}

#[test]
fn an_opaque_script_is_followed_with_the_options_of_npmrc() {
    let project = scripted("jest", json!({"test": "node run.cjs && sh log upload"}));
    project.write(".npmrc", "fund=false\r\nnode-options = \"--experimental-vm-modules\"\r\n");
    project.write("run.cjs", "require('jest').run(['--testMatch', '**/*.e2e.js'])");
    write_tests(&project, "b.e2e.js", "test('wrapped', () => {});");
    for args in [&[][..], &["-f", "wrapped"]] {
        assert_eq!(Results::of(&project, args).ids(), ["b.e2e.js/wrapped"]);
    }
    assert_eq!(steps(&project), "upload");
}

#[test]
fn a_check_within_a_wrapper_needs_the_whole_script_to_clear_it() {
    let project = scripted("node", json!({"test": "sh run.sh"}));
    project.write("run.sh", "node --test && sh log check").write("check", "");
    for args in [&[][..], &["retest"]] {
        assert_step_failed(&project.verdict(args), "test script", "check is broken");
    }
}

#[test]
fn the_plain_tool_follows_a_script_that_does_not_run_it() {
    let project = project("node");
    project.replace("package.json", "node --test", "touch ran");
    project.write("a.test.js", "import test from 'node:test'; test('it', () => {});");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_eq!(project.read("ran"), "");
}

#[test]
fn a_tool_that_finds_no_files_fails_the_script() {
    for tool in ["jest", "vitest"] {
        let project = scripted(tool, json!({"test": format!("{tool} --config config.js nothing")}));
        assert_error(&project.write("config.js", "export default {}").verdict(&[]), "found no test files");
    }
}

#[test]
fn the_package_manager_is_the_projects_own() {
    let project = scripted("node", json!({"test": "NODE_OPTIONS=--no-warnings node --test"}));
    let test = "test('it', () => equal(process.env.npm_config_user_agent.split('/')[0], 'pnpm'));";
    write_tests(&project, "a.test.js", test);
    let (ours, tools) = (support::binaries(), support::tools().join("javascript/node_modules/.bin"));
    let path = format!("{}:{}:{}", ours.display(), tools.display(), std::env::var("PATH").unwrap());
    let project = project.with_env("PATH", path);
    assert_verdict(&project.write("pnpm-lock.yaml", "").verdict(&[]), "passed", [1, 0, 0]);
}

#[test]
fn a_workspace_s_root_takes_its_steps_around_its_members_tests() {
    let project = scripted("node", json!({}));
    project.shell("rm a.test.js");
    let script = "sh log build && npm test --workspaces && sh log check";
    package(&project, ".", json!({"type": "module", "workspaces": ["a"], "scripts": {"test": script}}));
    let member = "node --test && cd .. && sh log member";
    package(&project, "a", json!({"name": "a", "type": "module", "scripts": {"test": member}}));
    write_tests(&project, "a/a.test.js", "test('it', () => {});");
    assert_step_failed(&project.write("check", "").verdict(&[]), "after tests", "check is broken");
    assert_eq!(steps(&project), "build member build check");
}

#[test]
fn a_member_that_only_the_root_s_script_reaches_can_fail_the_run() {
    let project = scripted("node", json!({}));
    project.shell("rm a.test.js");
    package(&project, "a", json!({"name": "a", "type": "module", "scripts": {"test": "node --test"}}));
    package(&project, "b", json!({"name": "b", "scripts": {"test": "test -e mended"}}));
    write_tests(&project, "a/a.test.js", "test('it', () => {});");
    for script in ["npm test --workspaces", "cd a && npm test && cd ../b && npm test"] {
        package(&project, ".", json!({"workspaces": ["a", "b"], "scripts": {"test": script}}));
        assert_step_failed(&project.verdict(&[]), "after tests", script);
    }
    assert_eq!(project.write("b/mended", "").verdict(&[])["status"], "passed");
}
