//! What is particular to jest, vitest and node:test. tests/conformance has what all frameworks share.

mod changed;
mod scripts;
mod selecting;
mod tools;

use crate::support::results::Results;
use crate::support::{Project, assert_verdict, failed_ids};
use changed::{an_edit_selects_the_files_that_used_it, no_mutant_is_missed};
use selecting::a_test_spans_the_lines_of_its_definition;
use serde_json::{Value, json};

/// A project of ES modules, with the tools installed and an `api.js` that hides their differences.
fn project(tool: &str) -> Project {
    let project = Project::new().with_env("TOOLS", crate::support::tools());
    // The tools write their caches in `node_modules`, so that is no link itself.
    project.shell(r#"mkdir node_modules && cd "$TOOLS/javascript/node_modules" && ln -s "$PWD"/* "$PWD/.bin" "$OLDPWD/node_modules""#);
    let names = "{ afterAll as after, beforeAll as before, describe, test }";
    let (script, api) = match tool {
        "node" => (
            "node --test",
            "export * from 'node:test'; export { deepStrictEqual as equal } from 'node:assert';".into(),
        ),
        "jest" => (
            "NODE_OPTIONS=--experimental-vm-modules jest",
            format!("import {{ expect }} from '@jest/globals'; export {names} from '@jest/globals'; {EQUAL}"),
        ),
        _ => ("vitest", format!("import {{ expect }} from 'vitest'; export {names} from 'vitest'; {EQUAL}")),
    };
    project.write("api.js", api);
    project.write("package.json", json!({"type": "module", "scripts": {"test": script}}).to_string());
    project
}

const EQUAL: &str = "export const equal = (actual, expected) => expect(actual).toStrictEqual(expected);";

/// Fails the first time.
const FLAKY: &str = "test('flaky', () => {
    const seen = fs.existsSync('seen'); fs.writeFileSync('seen', ''); equal(seen, true) });";

fn write_tests(project: &Project, path: &str, body: &str) {
    let api = "../".repeat(path.matches('/').count()) + "api.js";
    project
        .write(path, format!("import {{ test, equal }} from './{api}'; import fs from 'node:fs';\n{body}"));
}

fn package(project: &Project, folder: &str, json: Value) {
    project.write(&format!("{folder}/package.json"), json.to_string());
}

/// Makes one test of each scenario for each tool.
macro_rules! for_each_tool {
    ($($scenario:ident)*) => {$(
        mod $scenario {
            #[test] fn jest() { super::$scenario("jest") }
            #[test] fn vitest() { super::$scenario("vitest") }
            #[test] fn node() { super::$scenario("node") }
        }
    )*};
}

for_each_tool! { each_kind_of_outcome workers_crash_and_retry a_late_assertion_fails_the_run a_test_spans_the_lines_of_its_definition }
for_each_tool! { an_edit_selects_the_files_that_used_it no_mutant_is_missed }

#[test]
fn another_tools_test_that_borrows_from_node_test_makes_no_suite() {
    for imports in [
        "import { describe } from 'node:test';\nimport { test } from 'vitest';",
        "import { mock } from 'node:test';\nimport { test } from '../api.js';",
    ] {
        let project = project("vitest");
        project.write("test/a.test.js", format!("{imports}\ntest('adds', () => {{}});"));
        assert_verdict(&project.verdict(&["test/a.test.js:3"]), "passed", [1, 0, 0]);
        assert!(!project.verdikt(&["doctor"]).stdout.contains("node in"));

        project.write("tools/b.test.js", "import { test, mock } from 'node:test';");
        assert!(project.verdikt(&["doctor"]).stdout.contains("node in tools"));
    }
}

#[test]
fn a_retry_does_not_hide_what_a_global_teardown_finds() {
    let check = "() => { if (fs.existsSync('leak')) { fs.rmSync('leak'); process.exit(1) } }";
    for (tool, file, config, export) in [
        ("jest", "jest.config.js", "{ globalTeardown: './end.js' }", "default"),
        ("vitest", "vitest.config.js", "{ test: { globalSetup: './end.js' } }", "const teardown ="),
    ] {
        let project = project(tool);
        project.write(file, format!("export default {config}"));
        project.write("end.js", format!("import fs from 'node:fs'; export {export} {check}"));
        write_tests(&project, "a.test.js", FLAKY);
        write_tests(&project, "b.test.js", "test('leaks', () => fs.writeFileSync('leak', ''));");
        assert_verdict(&project.verdict(&["--retries=1"]), "error", [2, 0, 0]);
    }
}

fn each_kind_of_outcome(tool: &str) {
    let project = project(tool);
    project.copy("tests/fixtures/javascript/outcomes", ".");
    let run = Results::of(&project, &[]);
    assert_verdict(&run.verdict, "failed", [4, 6, 1]);
    let thrown = |error: &str, line: u32| json!({"outcome": "errored", "assertions": [{"fixture": true, "error": error, "line": line}]});
    run.assert("bad set-up > first", thrown("Error: no database", 6));
    run.assert("bad set-up > second", thrown("Error: no database", 6));
    run.assert("bad teardown > last", thrown("Error: still open", 14));
    let objects = &run.get("values > objects")["assertions"][0];
    assert!(objects["expected"].as_str().unwrap().contains(": 2,"), "{objects:#}");
    assert!(objects["actual"].as_str().unwrap().contains("undefined"), "{objects:#}");
    assert!(run.get("rejects with text").to_string().contains("plain text"));
    run.assert("lone \u{fffd} surrogate", json!({"outcome": "passed"}));
    run.assert("some day", json!({"outcome": "skipped", "reason": "todo"}));
    run.assert("sees no probe", json!({"outcome": "passed"}));
    // The hooks of blocks that are left out do not run.
    assert_verdict(&project.verdict(&["-f", "sees no"]), "passed", [1, 0, 0]);
}

fn workers_crash_and_retry(tool: &str) {
    let project = project(tool);
    write_tests(&project, "a.test.js", FLAKY);
    let loud = "for (let n = 0; n < 200; n++) test(n + 'x'.repeat(5000), () => {});";
    write_tests(&project, "b.test.js", loud);
    write_tests(&project, "c.test.js", loud);
    let kills = "test('before', () => {}); test('dies', () => { process.kill(process.pid, 9) }); test('after', () => {});";
    write_tests(&project, "d.test.js", kills);
    let verdict = project.verdict(&["-j", "2", "--retries", "1"]);
    assert_verdict(&verdict, "failed", [403, 1, 0]);
    assert_eq!((failed_ids(&verdict), &verdict["flaky"]), (vec!["d.test.js/dies"], &json!(1)));
}

#[test]
fn each_try_of_a_tool_s_own_retries_is_kept_and_a_coverage_table_is_shown() {
    let jest = ["--arg=--setupFilesAfterEnv=./retry.js", "--arg=--coverage"];
    let vitest = ["--arg=--retry=2", "--arg=--coverage.enabled", "--arg=--coverage.reportOnFailure"];
    for (tool, args) in [("jest", &jest[..]), ("vitest", &vitest)] {
        let project = project(tool);
        project.copy("tests/fixtures/everyday/javascript", ".");
        let shown = project.verdikt(args).stdout;
        assert!(shown.contains("printed │ ---") && shown.contains("│ All files |"), "{shown}");
        assert_verdict(&project.verdict(&["report"]), "failed", [1, 1, 0]);
        let ends = project.verdikt(&["report", "--format", "events"]).events("test-end");
        let tries: Vec<_> = ends.iter().filter(|end| end["var"] == "flaky").collect();
        assert_eq!(Vec::from_iter(tries.iter().map(|end| &end["outcome"])), ["failed", "failed", "passed"]);
        for (end, nth) in tries.into_iter().zip(1..) {
            let output = end["output"].as_str().unwrap();
            assert_eq!(output.matches("try number").count(), 1, "{output}");
            assert!(output.contains(&format!("try number {nth}")) && end["ms"].is_number(), "{end:#}");
        }
        let broken = ends.iter().filter(|end| end["var"] == "broken");
        assert_eq!(Vec::from_iter(broken.map(|end| end["assertions"].as_array().unwrap().len())), [1, 1, 1]);
    }
}

fn a_late_assertion_fails_the_run(tool: &str) {
    let project = project(tool);
    let tests = "import a from 'node:assert'; test('early', () => { setTimeout(() => a.equal(1, 2), 50) });
        test('next', () => new Promise(done => setTimeout(done, 300)));";
    write_tests(&project, "a.test.js", tests);
    let verdict = project.verdict(&[]);
    assert_ne!(verdict["status"], "passed");
    assert_eq!(
        (&verdict["failures"][0]["file"], &verdict["failures"][0]["line"]),
        (&json!("a.test.js"), &json!(2))
    );
}
