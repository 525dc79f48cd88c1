use super::{INTERPRETERS, outcomes, plugin, results};
use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::{Value, json};

#[test]
fn the_examples_pass() {
    assert_verdict(&Project::copy_of("examples/greeter").verdict(&[]), "passed", [11, 0, 0]);
    assert_verdict(&Project::copy_of("examples/busted").verdict(&[]), "passed", [3, 0, 0]);
}

#[test]
fn mocks_and_the_host_api_work_on_every_interpreter() {
    let project = Project::new();
    project.copy("examples/greeter", "greeter");
    project.copy("tests/fixtures/lua/greeter", "greeter").copy("tests/fixtures/lua/host", "host");
    for lua in INTERPRETERS {
        assert_verdict(&project.verdict(&["--lua", lua]), "passed", [86, 0, 1]);
    }
    assert_verdict(&project.verdict(&["./greeter", "-f", "search"]), "passed", [2, 0, 0]);
}

#[test]
fn failures_are_located_on_every_interpreter() {
    let project = Project::named("a folder whose name is too long for Lua to show in a message/broken");
    project.copy("tests/fixtures/lua/broken", ".");
    let wanted: Value = serde_json::from_str(&project.read("expect.json")).unwrap();
    for lua in INTERPRETERS {
        let verdict = project.verdict(&["--lua", lua]);
        assert_verdict(&verdict, "failed", [4, 24, 1]);
        for want in wanted["failures"].as_array().unwrap() {
            let name = format!("/ {}", want["test"].as_str().unwrap());
            let at = failed_ids(&verdict).iter().position(|id| id.ends_with(&name)).unwrap();
            let found = &verdict["failures"][at];
            assert_eq!(found["line"], want["line"], "{lua}: {found}");
            assert!(want["file"].as_str().unwrap().ends_with(found["file"].as_str().unwrap()), "{found}");
        }
    }
}

#[test]
fn failures_are_told_from_errors_and_carry_their_values() {
    let project = plugin(
        "it('tables', function() expect.deep_equal({ 1, k = { 'x' } }, { 1, k = { 'y' }, z = true }) end)
        it('same contents', function() expect.equal({}, {}) end)
        it('assert', function() assert(false, 'why') end)
        it('assert in the plugin', function() require('demo').check() end)
        it('caught, then an error', function() pcall(expect.truthy, nil) error('boom') end)
        describe('inner', function() it('first', function() end) end)",
    );
    project.write("init.lua", "return { check = function() assert(nil, 'no file') end }");
    let tests = results(&project, &[]);
    let wanted = [
        "a / inner / first: passed",
        "a / tables: failed",
        "a / same contents: failed",
        "a / assert: failed",
        "a / assert in the plugin: errored",
        "a / caught, then an error: errored",
    ];
    assert_eq!(outcomes(&tests), wanted);
    let tables = &tests[1]["assertions"][0];
    assert_eq!(tables["expected"], r#"{ 1, k = { "x" } }"#);
    assert_eq!(tables["diffs"][0][1], json!([r#"{ k = { "x" } }"#, r#"{ k = { "y" }, z = true }"#]));
    assert_eq!(tests[2]["assertions"][0]["message"], "the tables have the same contents, but are not equal");
}

#[test]
fn a_file_that_does_not_load_keeps_its_closed_blocks_and_spares_the_others() {
    let project = plugin("it('closed', function() end) end)\ndescribe('open', function()\nerror('boom')");
    project.write("tests/b_test.lua", "it('outside', function() end)");
    project
        .write("tests/c_test.lua", "describe('c', function() require('bad') end)")
        .write("lua/bad.lua", "\n\n=");
    project.write("d_test.lua", "describe('d', function() it('runs', function() end) end)");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [2, 0, 0]);
    assert_error(&verdict, r#"cannot load tests/a_test.lua in "open": boom"#);
    let places: Vec<_> =
        (0..3).map(|at| &verdict["failures"][at]).map(|one| json!([one["file"], one["line"]])).collect();
    assert_eq!(json!(places), json!([["tests/a_test.lua", 3], ["tests/b_test.lua", 1], ["lua/bad.lua", 3]]));
}

#[test]
fn a_plugin_from_before_expect_has_the_modules_of_its_time() {
    let project =
        plugin("it('b', function() assert.equal(200, http.get(cru.paths.join('a', 'b')).status) end)");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    project.replace("tests/a_test.lua", "assert.equal", "expect.equal");
    assert_verdict(&project.verdict(&[]), "failed", [0, 1, 0]);
}

#[test]
fn fennel_and_luau_are_refused() {
    let project = plugin("it('b', function() end)");
    project.write("tests/b_test.fnl", "(describe :b (fn []))");
    let verdict = project.verdict(&[]);
    assert_error(&verdict, "tests/b_test.fnl is written in Fennel");
    assert_eq!(verdict["passed"], 1);
    project.write("tests/b_test.lua", "");
    assert_error(&project.verdict(&[]), "tests/b_test.fnl is written in Fennel");

    let project = Project::new();
    project.write("typed/init.luau", "return {}").write("typed/tests/a_test.luau", "");
    assert_error(&project.verdict(&[]), "Luau");
}

#[test]
fn a_check_that_fails_in_a_spawned_task_fails_the_run() {
    let project = plugin("");
    project.copy("tests/fixtures/lua/tasks", "tests");
    for lua in INTERPRETERS {
        let tests = results(&project, &["--lua", lua]);
        let wanted = [
            "tasks / expect: failed",
            "tasks / assert: failed",
            "tasks / an error is only logged: passed",
            "tasks / ends first: passed",
            "tasks / sleeps: passed",
            "tasks / never sleeps: passed",
            "(late): failed",
        ];
        assert_eq!(outcomes(&tests), wanted, "{lua}");
        let failures = tests.iter().filter_map(|test| test["assertions"].as_array()).flatten();
        let found: Vec<_> = failures.map(|one| json!([one["line"], one["actual"]])).collect();
        assert_eq!(json!(found), json!([[3, "2"], [8, null], [18, "4"], [32, "6"]]), "{lua}");
    }
}
