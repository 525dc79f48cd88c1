use super::{busted_suite, plugin, results};
use crate::support::{Project, assert_verdict};

#[test]
fn one_file_of_a_plugin_runs_alone_whatever_its_name() {
    let project = plugin("it('b', function() require('demo') end)");
    project.write(
        "tests/odd.lua",
        "describe('odd', function() it('fails', function() error(require('demo')) end) end)",
    );
    project.write("tests/deeper/c_test.lua", "expect.equal('not', 'found')");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["-C", "..", "demo/tests/a_test.lua"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["-C", "tests"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["tests/odd.lua"]), "failed", [0, 1, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn other_frameworks_folders_are_left_alone() {
    let project = Project::new();
    project.write("unit/init.lua", "").write("unit/tests/a_test.lua", "local lu = require('luaunit')");
    project.write("plain/init.lua", "").write("plain/a_test.lua", "assert.are.same({}, {})");
    project.write("scripts/tests/smoke_test.lua", "assert(true)");
    project.write("ruby/spec/a_spec.rb", "").write("editor/init.lua", "");
    assert_eq!(project.verdikt(&["--format", "events"]).events("source-start").len(), 0);
}

#[test]
fn nested_busted_folders_run_once() {
    let spec = "it('a', function() end)";
    let project = busted_suite(spec);
    project.write(".busted", "return { default = { ROOT = { 'spec', './owned/spec' } } }");
    for file in ["spec/spec/a_spec.lua", "owned/spec/a_spec.lua", "apart/spec/a_spec.lua"] {
        project.write(file, spec);
    }
    assert_verdict(&project.verdict(&[]), "passed", [4, 0, 0]);
}

fn rerun_after(project: &Project, args: &[&str], file: &str) -> String {
    project.write(file, project.read(file) + "\n");
    let found = results(project, &[args, &["--changed"]].concat());
    found.iter().map(|test| test["var"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn changed_follows_what_was_required() {
    let project = busted_suite("require('shop.cart') it('cart', print)");
    project.write("spec/b_spec.lua", "local user = require 'user' it('user', print)");
    project.write("spec/c_spec.lua", "require('us' .. 'er') it('dynamic', print)");
    project.write("src/shop/cart/init.lua", "return require('money')");
    project.write(".busted", "return { default = { helper = 'spec/helper.lua' } }");
    for file in ["src/money.lua", "src/user.lua", "spec/helper.lua", "data.txt"] {
        project.write(file, "");
    }
    assert_verdict(&project.verdict(&["--changed"]), "passed", [3, 0, 0]);
    assert_eq!(rerun_after(&project, &[], "src/money.lua"), "cart");
    assert_eq!(rerun_after(&project, &[], "src/user.lua"), "user dynamic");
    assert_eq!(rerun_after(&project, &[], "spec/helper.lua"), "cart user dynamic");
    assert_eq!(rerun_after(&project, &[], "data.txt"), "");
    assert!(results(&project, &["--changed"]).is_empty());
}

#[test]
fn changed_sees_a_plugin_beside_this_one() {
    let project = plugin("it('b', function() require('neighbour') end)");
    project.write("../neighbour/init.lua", "return {}");
    assert_verdict(&project.verdict(&["--changed"]), "passed", [1, 0, 0]);
    assert_eq!(rerun_after(&project, &[], "../neighbour/init.lua"), "a / b");
}

#[test]
fn changed_sees_a_search_path_above_the_suite() {
    let project = busted_suite("it('a', function() require('shared') end)");
    project.write(".busted", "return { default = { lpath = './?.lua;../lib/?.lua' } }");
    project.write("../lib/shared.lua", "return {}");
    assert_verdict(&project.verdict(&["--changed"]), "passed", [1, 0, 0]);
    assert_eq!(rerun_after(&project, &[], "../lib/shared.lua"), "a");
}

#[test]
fn changed_sees_the_globals_that_one_test_file_gives_to_others() {
    let project = busted_suite("expose('helpers', function() _G.helper = print it('gives', print) end)");
    project.write("spec/b_spec.lua", "it('takes', helper)");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert_eq!(rerun_after(&project, &[], "spec/a_spec.lua"), "helpers gives takes");

    let project = plugin("it('gives', print) end)\nfunction helper() end\ndescribe('b', function()");
    project.write("tests/b_test.lua", "describe('c', function() it('takes', helper) end)");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert!(rerun_after(&project, &[], "tests/a_test.lua").ends_with("takes"));
}
