//! What is particular to one tool, and workspaces.

use super::{package, project, write_tests};
use crate::support::results::Results;
use crate::support::{self, Project, assert_error, assert_verdict};
use serde_json::json;

#[test]
fn jest_keeps_the_projects_reporters_environment_and_retries() {
    let project = project("jest");
    let reporter = "module.exports = class { onRunComplete(_, all) { require('fs').writeFileSync('count', '' + all.numTotalTests) } }";
    project.write("reporter.cjs", reporter).write("setup.cjs", "globalThis.tries = 0; jest.retryTimes(2);");
    project.write(
        "jest.config.json",
        json!({"reporters": ["./reporter.cjs"], "setupFilesAfterEnv": ["./setup.cjs"]}).to_string(),
    );
    write_tests(
        &project,
        "a.test.js",
        "test('flaky', () => equal(++tries, 2)); test('bad', () => equal(1, 2));",
    );
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [1, 1, 0]);
    assert_eq!((&verdict["flaky"], project.read("count")), (&json!(1), "2".into()));
}

#[test]
fn jest_gives_each_file_its_own_instance_of_a_package_that_is_compiled_once() {
    let project = project("jest");
    let stateful =
        "let count = 0; module.exports = { next: () => ++count, list: [], stack: () => new Error().stack,
        strings: (all => all)`text` };";
    project.write("node_modules/stateful/index.cjs", stateful);
    project.write("node_modules/importer/index.cjs", "module.exports = () => import('../../api.js');");
    let tests = "import stateful from 'stateful/index.cjs'; import importer from 'importer/index.cjs';
        import { jest } from '@jest/globals';
        test('state', () => equal([stateful.next(), stateful.list instanceof Array], [1, true]));
        test('place', () => equal(/stateful.index.cjs:(\\d+:\\d+)/.exec(stateful.stack())[1], '1:79'));
        test('import', async () => equal((await importer()).equal, equal));
        test('reset', () => { jest.resetModules(); equal(jest.requireActual('stateful/index.cjs').strings === stateful.strings, false) });";
    ["a", "b", "c"].into_iter().for_each(|name| write_tests(&project, &format!("{name}.test.js"), tests));
    assert_verdict(&project.verdict(&["-j", "1"]), "passed", [12, 0, 0]);
}

#[test]
fn vitest_s_spare_worker_is_fresh_and_has_its_projects_settings() {
    let project = project("vitest");
    let config = "export default { test: { projects: ['one', 'two'].map(name =>
        ({ test: { name, include: [name + '/*.js'], execArgv: ['--title=' + name] } })) } }";
    project.write("vitest.config.js", config);
    for (name, file) in [("one", "a"), ("one", "b"), ("two", "a"), ("two", "b")] {
        let checks = format!(
            "equal(process.execArgv.includes('--title={name}'), true); equal(globalThis.used, undefined)"
        );
        let test = format!("test('it', () => {{ {checks}; globalThis.used = true }});");
        write_tests(&project, &format!("{name}/{file}.js"), &test);
    }
    assert_verdict(&project.verdict(&["-j", "1"]), "passed", [4, 0, 0]);
}

#[test]
fn vitest_starts_no_worker_early_that_would_run_the_projects_code() {
    let project = project("vitest");
    project.write("vitest.config.js", "export default { test: { execArgv: ['--import', './start.js'] } }");
    project.write("start.js", "import fs from 'node:fs'; fs.writeFileSync('latest', '' + process.pid)");
    let test = "test('it', async () => { await new Promise(done => setTimeout(done, 200));
        equal(fs.readFileSync('latest', 'utf8'), '' + process.pid) });";
    ["a", "b"].into_iter().for_each(|name| write_tests(&project, &format!("{name}.test.js"), test));
    assert_verdict(&project.verdict(&["-j", "1"]), "passed", [2, 0, 0]);
}

#[test]
fn vitest_keeps_the_projects_reporters_and_tells_of_stray_errors() {
    let project = project("vitest");
    let config =
        "export default { test: { pool: 'threads', reporters: ['junit'], outputFile: 'report.xml' } }";
    project.write("vitest.config.js", config).replace(
        "package.json",
        "vitest",
        "vitest --watch --exclude b.*",
    );
    let tests = "test('skips', t => t.skip()); test('lacks', t => t.expect([1]).toContain(2)); test('stray', () => { Promise.reject(new Error('late')) });";
    write_tests(&project, "a.test.js", tests);
    project.write("b.test.js", "throw 1");
    write_tests(
        &project,
        "c.test.js",
        "import a from 'node:assert'; test('node', () => a.strictEqual(4, 5));",
    );
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [1, 2, 1]);
    for message in ["expected [ 1 ] to include 2", "expected 5, got 4"] {
        assert!(
            verdict["failures"].as_array().unwrap().iter().any(|one| one["message"] == message),
            "{verdict:#}"
        );
    }
    assert_error(&verdict, "Error: late");
    assert_eq!(verdict["failures"][0]["line"], 2);
    assert!(project.read("report.xml").contains("stray"));
}

#[test]
fn node_counts_leaves_and_scripts() {
    let project = Project::copy_of("tests/fixtures/javascript/subtests");
    let run = Results::of(&project, &[]);
    assert_verdict(&run.verdict, "failed", [2, 2, 1]);
    run.assert("parent/bad", json!({"assertions": [{"expected": "2", "actual": "1", "line": 6}]}));
    run.assert("late", json!({"reason": "no need"}));
    run.assert("last", json!({"assertions": [{"fixture": true, "line": 16}]}));
    run.assert("script.test.cjs/(file)", json!({"outcome": "passed"}));
    project.replace("a.test.mjs", "throw new Error", "String");
    assert_verdict(&project.verdict(&["retest"]), "failed", [2, 1, 0]);
    assert_verdict(&project.verdict(&["--var", "a.test.mjs/parent/bad"]), "failed", [1, 1, 0]);
    assert_error(&project.verdict(&["--var", "a.test.mjs/parent/worse"]), "parent/worse");
}

#[test]
fn node_s_subtests_are_retried_and_not_run_again_after_a_crash() {
    let project = project("node");
    let tests = "test('a', t => t.test('flaky', () => { const seen = fs.existsSync('seen'); fs.writeFileSync('seen', ''); equal(seen, true) }));
        test('b', async t => { await t.test('fine', () => {}); equal(1, 2) });
        test('c', t => t.test('dies', () => process.exit(0))); test('after', () => {});
        test('d', async t => { await t.test('fine', () => {}); process.kill(process.pid, 9) });";
    write_tests(&project, "a.test.js", tests);
    let ids =
        ["a/flaky", "after", "b", "b/fine", "c/dies", "d", "d/fine"].map(|name| format!("a.test.js/{name}"));
    assert_eq!(Results::of(&project, &[]).ids(), ids);
    project.shell("rm seen");
    assert_verdict(&project.verdict(&["--retries", "1", "--var", "a.test.js/a"]), "passed", [1, 0, 0]);
}

#[test]
fn jest_explains_node_s_assertions_and_an_error_that_ends_it() {
    let project = project("jest");
    write_tests(
        &project,
        "a.test.js",
        "import a from 'node:assert'; test('node', () => a.strictEqual(4, 5));",
    );
    let compared = json!({"expected": "5", "actual": "4", "line": 2});
    Results::of(&project, &[]).assert("node", json!({"outcome": "failed", "assertions": [compared]}));
    write_tests(&project, "a.test.js", "test('stray', () => { Promise.reject(new Error('late')) });");
    let verdict = project.verdict(&[]);
    assert_error(&verdict, "Error: late");
    assert_eq!(verdict["failures"][0]["line"], 2);
}

#[test]
fn node_tells_of_an_error_after_a_test_and_of_a_missing_import() {
    let project = project("node");
    write_tests(
        &project,
        "a.test.js",
        "test('early', () => { setTimeout(() => { throw new Error('late') }, 5) });",
    );
    project.write("b.test.js", "import './nowhere.js';");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [1, 0, 0]);
    let failures = verdict["failures"].to_string();
    assert!(failures.contains("Error: late") && failures.contains("Cannot find module"), "{verdict:#}");
}

#[test]
fn node_exiting_before_its_tests_start_is_no_pass() {
    let project = project("node");
    write_tests(&project, "a.test.js", "test('never', () => {}); process.exit(0);");
    assert_verdict(&project.verdict(&[]), "failed", [0, 1, 0]);
}

#[test]
fn what_the_projects_own_bail_prevents_stays_outstanding() {
    for (tool, flags) in [("jest", "--bail -i"), ("vitest", "--bail 1 --no-file-parallelism")] {
        let project = project(tool);
        project.replace("package.json", tool, &format!("{tool} {flags}"));
        project.write("state.js", "export default false");
        let tests = "import mended from './state.js'; test('first', () => equal(mended, true)); test('second', () => {});";
        ["a", "b"].into_iter().for_each(|name| write_tests(&project, &format!("{name}.test.js"), tests));
        let verdict = project.verdict(&[]);
        let passed = u64::from(tool == "jest");
        assert_verdict(&verdict, "failed", [passed, 1, 0]);
        assert_verdict(
            &project.replace("state.js", "false", "true").verdict(&["retest"]),
            "passed",
            [4 - passed, 0, 0],
        );
    }
}

#[test]
fn a_failure_that_a_neighbour_s_only_skips_stays_outstanding() {
    let project = project("jest");
    write_tests(&project, "a.test.js", "test('bad', () => equal(1, 2)); test ('good', () => {});");
    assert_verdict(&project.verdict(&[]), "failed", [1, 1, 0]);
    assert_verdict(
        &project.replace("a.test.js", "test (", "test.only(").verdict(&["retest"]),
        "error",
        [0, 0, 1],
    );
    assert_verdict(&project.replace("a.test.js", ".only", "").verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn node_s_lines_follow_a_loaders_source_map() {
    let project = project("node");
    project.replace("package.json", "node --test", "node --require ./loader.cjs --test");
    project.write("loader.cjs", "process.setSourceMapsEnabled(true)");
    // The second and third lines come from lines 10 and 20.
    let map = json!({"version": 3, "sources": ["a.test.js"], "names": [], "mappings": ";AASA;AAUA"});
    project.write("a.map", map.to_string());
    write_tests(
        &project,
        "a.test.js",
        "test('one', () => {});\ntest('two', () => {});\n//# sourceMappingURL=a.map",
    );
    assert_eq!(Results::of(&project, &["a.test.js:10"]).ids(), ["a.test.js/one"]);
}

#[test]
fn a_workspace_runs_each_test_once() {
    let project = project("jest");
    let script = "NODE_OPTIONS=--experimental-vm-modules jest";
    let member = |script: &str| json!({"type": "module", "scripts": {"test": script}});
    let config = json!({"projects": ["<rootDir>/packages/listed", {"testMatch": ["<rootDir>/packages/{own,bare}/*.test.js"]}]});
    project.write("jest.config.json", config.to_string());
    for (name, json) in
        [("listed", member(script)), ("own", member(script)), ("bare", json!({"type": "module"}))]
    {
        package(&project, &format!("packages/{name}"), json);
        write_tests(&project, &format!("packages/{name}/a.test.js"), "test('it', () => {});");
    }
    package(&project, "packages/other", member("node --test"));
    project.write("packages/other/a.test.js", "import test from 'node:test'; test('it', () => {});");
    let ids = ["bare", "listed", "other", "own"].map(|name| format!("packages/{name}/a.test.js/it"));
    assert_eq!(Results::of(&project, &[]).ids(), ids);
    let sources = project.verdikt(&["report", "--format", "events"]).events("source-start");
    assert!(sources.iter().all(|source| source["suite"]["root"] != "packages/listed"));
}

#[test]
fn a_file_in_two_vitest_projects_has_two_ids() {
    let project = project("vitest");
    let config = "export default { test: { projects: ['one', 'two'].map(name => ({ test: { name } })) } }";
    project.write("vitest.config.js", config);
    write_tests(&project, "a.test.js", "test('it', () => {});");
    assert_eq!(Results::of(&project, &[]).ids(), ["a.test.js/[one] it", "a.test.js/[two] it"]);
}

#[test]
fn a_configuration_that_throws_is_the_one_error() {
    for tool in ["jest", "vitest"] {
        let verdict =
            project(tool).write(&format!("{tool}.config.js"), "\nthrow new Error('bad');").verdict(&[]);
        assert_error(&verdict, "Error: bad");
        assert_eq!(verdict["failures"].as_array().unwrap().len(), 1, "{verdict:#}");
    }
}

#[test]
fn a_tool_that_is_not_installed_is_named_with_the_cure() {
    let project = Project::new().with_env("PATH", support::binaries());
    package(&project, ".", json!({"devDependencies": {"vitest": "4"}}));
    assert_error(
        &project.write("pnpm-lock.yaml", "").verdict(&[]),
        "vitest is not installed: run `pnpm install`",
    );
}

#[test]
fn a_jest_that_is_too_old_is_named_with_the_cure() {
    let project = Project::new();
    package(&project, ".", json!({"scripts": {"test": "jest"}}));
    package(&project, "node_modules/jest", json!({"version": "22.4.4"}));
    let verdict = project.write("node_modules/.bin/jest", "").verdict(&[]);
    assert_error(&verdict, "jest 22.4.4 is older than 25");
    assert_error(&verdict, "`verdikt run -- npm test`");
}

#[test]
fn vitest_reads_its_own_command_line() {
    let project = project("vitest");
    project.replace("package.json", "vitest", "vitest run --typecheck.only");
    let options = json!({"strict": true, "skipLibCheck": true, "module": "nodenext", "types": []});
    project.write("tsconfig.json", json!({"compilerOptions": options, "include": ["*.ts"]}).to_string());
    let test =
        "import { expectTypeOf, test } from 'vitest'; test('types', () => { expectTypeOf(1).toBeString() });";
    let verdict = project.write("a.test-d.ts", test).verdict(&[]);
    assert_eq!(support::failed_ids(&verdict), ["a.test-d.ts/types"], "{verdict:#}");
}

#[test]
fn a_missed_coverage_threshold_is_a_result_that_no_retry_hides() {
    let jest = json!({"collectCoverage": true, "coverageProvider": "v8", "coverageThreshold": {"global": {"functions": 100}}});
    let vitest = json!({"test": {"coverage": {"enabled": true, "thresholds": {"functions": 100}}}});
    for (tool, config) in [("jest", jest), ("vitest", vitest)] {
        let project = project(tool);
        project.copy("tests/fixtures/javascript/coverage", ".");
        project.write(&format!("{tool}.config.js"), format!("export default {config}"));
        let verdict = project.verdict(&["--retries", "1"]);
        assert_eq!(support::failed_ids(&verdict), ["(suite)/(coverage)"], "{verdict:#}");
        assert!(verdict["failures"][0]["message"].as_str().unwrap().starts_with("Coverage for functions"));
        assert_verdict(&project.verdict(&["a.test.js"]), "passed", [2, 0, 0]);
        assert_verdict(&project.verdict(&["--var", "(suite)/(coverage)"]), "failed", [2, 1, 0]);
        project
            .replace("a.test.js", "equal(seen, true)", "if (!seen) process.kill(process.pid, 9)")
            .shell("rm seen");
        let verdict = project.verdict(&["--retries", "1"]);
        assert!(support::failed_ids(&verdict).contains(&"(suite)/(coverage)"), "{verdict:#}");
    }
}

#[test]
fn a_timeout_ends_a_process_that_outlives_its_tests() {
    for tool in ["jest", "node"] {
        let project = project(tool);
        let test =
            "import net from 'node:net'; test('leaks', () => { net.createServer().listen('socket') });";
        write_tests(&project, "a.test.js", test);
        let verdict = project.verdict(&["--timeout", "2"]);
        assert_verdict(&verdict, "error", [1, 0, 0]);
        assert_error(&verdict, "was still running after 2 s");
    }
}
