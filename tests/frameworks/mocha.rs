//! What is particular to mocha. tests/conformance has what all frameworks share.

use crate::support::results::Results;
use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::json;

fn with_mocha(project: Project) -> Project {
    let installed = crate::support::tools().join("mocha/node_modules");
    std::os::unix::fs::symlink(installed, project.path("node_modules")).unwrap();
    project
}

fn package(script: &str) -> Project {
    let project = with_mocha(Project::new());
    project.write("package.json", json!({"scripts": {"test": script}}).to_string());
    project
}

#[test]
fn the_example_of_the_manual_runs() {
    let project = with_mocha(Project::new());
    project.write(".mocharc.json", "{}").write("test/cart.js", crate::support::example("mocha.md", "js"));
    let run = Results::of(&project, &["test/cart.js:5"]);
    run.assert("test/cart.js/cart > adds up", json!({"assertions": [{"expected": "5", "actual": "4"}]}));
}

#[test]
fn each_kind_of_outcome_is_reported() {
    let project = package("mocha");
    let run = Results::of(project.copy("tests/fixtures/mocha/outcomes", "."), &[]);
    assert_verdict(&run.verdict, "failed", [4, 7, 2]);
    let hook = |error: &str| json!({"outcome": "errored", "assertions": [{"fixture": true, "error": error}]});
    run.assert("bad set-up > inner > second", hook("Error: no database"));
    run.assert("bad afterEach > ran", hook("Error: dirty"));
    run.assert("bad afterEach > given up", hook("Error: dirty"));
    run.assert("bad teardown > last", hook("Error: still open"));
    run.assert("absent > prints", json!({"outcome": "skipped"}));
    let tries = run.tests.iter().filter(|test| test["var"] == "others > is retried");
    assert_eq!(Vec::from_iter(tries.map(|one| &one["outcome"])), ["failed", "passed"]);
    assert_eq!(run.verdict["flaky"], 1);
    run.assert("is too slow", json!({"outcome": "errored"}));
    run.assert("sees no probe", json!({"outcome": "passed", "output": null}));
    run.assert("late > added", json!({"outcome": "failed"}));
    // The hooks of blocks that are left out do not run.
    assert_verdict(&project.verdict(&["-f", "sees no"]), "passed", [1, 0, 0]);
}

#[test]
fn mocharc_loaders_root_hooks_and_reporters_apply_with_or_without_workers() {
    let project = with_mocha(Project::copy_of("tests/fixtures/mocha/configured"));
    for args in [&[][..], &["--arg=--parallel"], &["-j", "2"]] {
        let run = Results::of(&project, args);
        assert_verdict(&run.verdict, "failed", [1, 1, 0]);
        let values = json!({"expected": "{ total: 5 }", "actual": "{ total: 4 }", "line": 9});
        run.assert("spec/cart.spec.ts/adds up", json!({"assertions": [values]}));
        let output = run.get("has the root hook")["output"].to_string();
        assert_eq!(output.contains("worker undefined"), args.is_empty(), "{output}");
        assert!(project.read("own.xml").contains("has the root hook"));
    }
    assert_eq!(failed_ids(&project.verdict(&["spec/cart.spec.ts:7"])), ["spec/cart.spec.ts/adds up"]);
}

#[test]
fn a_selection_loads_the_files_that_may_set_something_up_and_no_others() {
    let project = package("mocha");
    project.write("test/a.js", "it('a', () => require('assert').ok(ready && !global.hasLoadedOther));");
    project.write("test/hooks.js", "before(() => { global.ready = true });\nit('own', () => {});");
    project.write("test/other.js", "describe('other', () => {\n  global.hasLoadedOther = true;\n});");
    assert_verdict(&project.verdict(&["test/a.js"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&[]), "failed", [1, 1, 0]);
}

#[test]
fn only_grep_and_bail_keep_their_meaning() {
    let project = package("mocha --grep slow --invert");
    project.write("test/a.js", "it.only('a', () => {}); it('b', () => {}); it('slow', () => {});");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 1]);
    project.write("test/a.js", "it('a', () => { throw 1 }); it('b', () => {});");
    assert_verdict(&project.verdict(&["--arg=--bail"]), "failed", [0, 1, 0]);
    assert_verdict(&project.replace("test/a.js", "throw 1", "").verdict(&["retest"]), "passed", [2, 0, 0]);
}

#[test]
fn a_file_that_does_not_load_fails_the_script_and_spares_the_others() {
    let project = package("mocha && touch published");
    project.write("test/a.js", "describe('a', () => { it('a', () => {}); throw new Error('no config') });");
    let run = Results::of(project.write("test/b.js", "it('b', () => {});"), &[]);
    assert_error(&run.verdict, "no config");
    assert_eq!(run.ids(), ["test/b.js/b"]);
    assert!(!project.path("published").exists());
}

#[test]
fn a_fault_outside_the_tests_is_an_error() {
    let project = package("mocha --require ./setup.js");
    project.write("test/a.js", "it('a', () => {});");
    for setup in [
        "throw new Error('gone')",
        "exports.mochaGlobalSetup = () => { throw new Error('gone') }",
        "exports.mochaGlobalTeardown = () => { throw new Error('gone') }",
        "exports.mochaGlobalTeardown = () => { setTimeout(() => { throw new Error('gone') }) }",
    ] {
        assert_error(&project.write("setup.js", setup).verdict(&[]), "gone");
    }
}

#[test]
fn a_load_error_is_reported_once_although_a_new_process_meets_it_too() {
    let project = package("mocha");
    project.write("test/a.js", "not JavaScript");
    let verdict =
        project.write("test/b.js", "it('exits', () => process.exit()); it('next', () => {});").verdict(&[]);
    assert_verdict(&verdict, "error", [1, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["test/a.js", "test/b.js/exits"]);
}

#[test]
fn the_tests_of_a_worker_that_dies_go_on() {
    let project = package("mocha --parallel --jobs 2");
    project.write("test/a.js", "it('dies', () => process.kill(process.pid, 9)); it('next', () => {});");
    let verdict = project.write("test/b.js", "it('b', () => {});").verdict(&[]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["test/a.js/dies"]);
}

#[test]
fn a_program_that_uses_mocha_as_a_library_is_followed() {
    let project = package("node run.js");
    project.write("run.js", "new (require('mocha').Mocha)().addFile('a.js').run();");
    project.write("a.js", "it('a', () => {}); it('b', () => { throw 1 });");
    assert_verdict(&project.verdict(&[]), "failed", [1, 1, 0]);
}

#[test]
fn a_pending_test_is_not_blamed_for_the_hook_after_it() {
    let project = package("mocha");
    project.write("test/a.js", "it('a', () => {}); it('later'); after(() => { throw Error('still open') });");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [1, 0, 1]);
    assert_error(&verdict, "still open");
}

#[test]
fn only_the_default_reporters_unseen_passes_are_left_out() {
    let project = package("mocha");
    project.write("test/till.js", "it('opens', () => {});");
    let printed = |args: &[&str]| {
        let run = project.verdikt(&[args, &["--format", "events"]].concat());
        String::from_iter(run.events("output").iter().filter_map(|event| event["text"].as_str()))
    };
    let plain = printed(&[]);
    assert!(plain.contains("1 passing") && !plain.contains("opens"), "{plain}");
    assert!(printed(&["-s"]).contains("opens"));
    assert!(printed(&["--arg=--reporter=tap"]).contains("ok 1 opens"));
}

#[test]
fn a_plugin_still_hears_of_passes() {
    let plugin = "const { prototype } = require('mocha').Runner, { run } = prototype;
        let passes = 0;
        prototype.run = function (...args) { return run.apply(this.on('pass', () => passes++), args); };
        exports.mochaHooks = { afterAll() { if (passes > 0) throw Error('over budget'); } };";
    let project = package("mocha");
    project.write("budget.cjs", plugin).write(".mocharc.json", r#"{"require": "./budget.cjs"}"#);
    let verdict = project.write("test/till.js", "it('opens', () => {});").verdict(&[]);
    assert!(verdict["status"] != "passed" && verdict.to_string().contains("over budget"), "{verdict:#}");
}
