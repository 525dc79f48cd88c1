use super::{INTERPRETERS, busted_suite, outcomes, results};
use crate::support::{Project, assert_error, assert_verdict};
use serde_json::json;

#[test]
fn specs_behave_as_under_busted_on_every_interpreter() {
    let project = Project::copy_of("tests/fixtures/lua/semantics");
    let peer = project.shell("lua5.4 \"$(command -v busted)\"");
    assert!(peer.stdout.contains("11 successes / 0 failures / 0 errors / 2 pending"), "{peer:#?}");
    for lua in INTERPRETERS {
        assert_verdict(&project.verdict(&["--lua", lua]), "passed", [11, 0, 2]);
    }
    assert_error(&project.verdict(&["--include", "database"]), "an excluded block must not run");
}

#[test]
fn luassert_failures_carry_their_values() {
    let project = busted_suite(
        "it('same', function() assert.are.same({ a = 1, b = { 2 } }, { a = 1, b = { 3 } }, 'note') end)
        it('nil', function() assert.is_nil(4) end)
        it('error', function() assert.has_error(function() end, 'boom') end)
        it('spy', function() local s = spy.new(function() end) s(1) assert.spy(s).was_called_with(2) end)
        it('negated', function() assert.is_not_equal(1, 1) end)
        it('plain', function() assert(false, 'why') end)",
    );
    for lua in INTERPRETERS {
        let tests = results(&project, &["--lua", lua]);
        let found: Vec<_> = tests.iter().map(|test| &test["assertions"][0]).collect();
        let values: Vec<_> = found
            .iter()
            .map(|one| json!([one["type"], one["line"], one["expected"], one["actual"]]))
            .collect();
        let wanted = json!([
            ["fail", 1, "{ a = 1, b = { 2 } }", "{ a = 1, b = { 3 } }"],
            ["fail", 2, "type nil", "4"],
            ["fail", 3, "\"boom\"", "(no error)"],
            ["fail", 4, "{ 2 }", "{ 1 }"],
            ["fail", 5, null, null],
            ["fail", 6, null, null],
        ]);
        assert_eq!(json!(values), wanted, "{lua}");
        assert_eq!(json!([found[0]["message"], found[5]["message"]]), json!(["note", "why"]), "{lua}");
    }
}

#[test]
fn every_assertion_agrees_with_luassert_itself() {
    let project = busted_suite(
        "local equal_to_all = setmetatable({}, { __eq = function() return true end })
        local values = { true, false, 0, 1, 0 / 0, '', '1', print, {}, {}, { 1 }, { { 1 } }, equal_to_all, io.stdout }
        local names = 'equal equals same truthy falsy true false nil boolean number string table function'
        local function agree()
          math.randomseed(11)
          for name in names:gmatch('%a+') do
            for _, words in ipairs({ name, 'is_' .. name, 'is_not_' .. name, 'has_no_not_' .. name }) do
              for _ = 1, 30 do
                local given = { values[math.random(15)], values[math.random(15)] }
                given[2] = math.random(3) == 1 and given[1] or given[2]
                local function call(subject)
                  local results = { pcall(subject[words], (table.unpack or unpack)(given, 1, given.n)) }
                  return results[1] and #results
                end
                given.n = math.min(math.random(0, 5), 2)
                if call(assert) ~= call(assert.state()) then error(words) end
              end
            end
          end
        end
        it('as shipped', agree)
        it('redefined', function()
          assert:register('assertion', 'same', function(_, given) return given[1] == 1 end, 'assertion.same.positive', 'assertion.same.negative')
          assert:register('assertion', 'is_table', function() return false end, 'assertion.truthy.positive', 'assertion.truthy.negative')
          agree()
        end)",
    );
    for lua in ["embedded", "lua5.1"] {
        assert_verdict(&project.verdict(&["--lua", lua]), "passed", [2, 0, 0]);
    }
}

#[test]
fn a_throwing_fixture_errors_the_tests_that_it_hit() {
    let project = busted_suite(
        "local ran = {}
        local function note(word) return function() ran[#ran + 1] = word end end
        describe('setup', function()
          setup(function() error('no database') end)
          teardown(note('teardown'))
          it('a', note('never'))
          describe('inner', function() setup(note('never')) it('b', note('never')) end)
        end)
        describe('lazy', function() lazy_setup(error) it('a', note('never')) it('b', note('never')) end)
        describe('before', function() before_each(error) after_each(note('after')) it('a', note('never')) end)
        describe('teardown', function() teardown(error) it('a', function() end) it('b', function() end) end)
        it('finally', function() finally(note('first')) finally(error) finally(note('last')) end)
        it('saw', function() assert.same({ 'teardown', 'after', 'last', 'first' }, ran) end)",
    );
    let wanted = [
        "setup a: errored",
        "setup inner b: errored",
        "lazy a: errored",
        "lazy b: errored",
        "before a: errored",
        "teardown a: passed",
        "teardown b: errored",
        "finally: errored",
        "saw: passed",
    ];
    assert_eq!(outcomes(&results(&project, &[])), wanted);
}

#[test]
fn a_fault_outside_any_test_is_never_green() {
    let cases = [
        ("describe('a', function() setup(function() error('boom') end) pending('b') end)", "boom"),
        ("describe('a', function() teardown(function() error('boom') end) end)", "teardown of \"a\" failed"),
        ("describe('a', function() it('b', function() end) error('boom') end)", "in \"a\": boom"),
        ("pcall(os.exit, 0)", "os.exit(0) was called"),
    ];
    for (spec, cause) in cases {
        let project = busted_suite(spec);
        project.write("spec/b_spec.lua", "it('runs', function() end)");
        let verdict = project.verdict(&[]);
        assert_ne!(verdict["status"], "passed", "{spec}");
        assert_eq!(verdict["passed"], 1, "{spec}");
        assert!(verdict["failures"][0]["message"].as_str().unwrap().contains(cause), "{verdict:#}");
    }
}

#[test]
fn bad_settings_name_their_cause() {
    let project = busted_suite("it('a', function() end)");
    assert_error(&project.verdict(&["--arg=--frobnicate"]), "--frobnicate is not supported");
    assert_error(&project.verdict(&["--lua", "no-such-lua"]), "cannot run no-such-lua");
    assert_error(
        &project.verdict(&["--lua", "lua5.1 -e 'package.path = \"\"'"]),
        "luarocks --lua-version 5.1 install luassert",
    );
    let cases = [
        ("return {", ".busted:1:"),
        ("return 1", "does not return a table"),
        ("return { default = { ROOT = { 'spec', 'gone' } } }", "gone, which does not exist"),
        ("return { default = { helper = 'helper.lua' } }", "cannot start the suite: helpless"),
    ];
    project.write("helper.lua", "error('helpless')");
    for (config, cause) in cases {
        assert_error(&project.write(".busted", config).verdict(&[]), cause);
    }
}

#[test]
fn tasks_roots_and_tags_come_from_the_configuration_and_arguments() {
    let project = Project::new();
    project.write(
        ".busted",
        "return { _all = { ROOT = { 't' }, pattern = '^check' }, quick = { tags = 'a,b' } }",
    );
    project.write("t/deep/check_all.lua", "it('#a', print) it('#b', print) it('#c', print)");
    project.write("t/other_spec.lua", "it('unmatched', print)");
    assert_verdict(&project.verdict(&[]), "passed", [3, 0, 0]);
    assert_verdict(&project.verdict(&["--arg=--run=quick"]), "passed", [2, 0, 0]);
    assert_verdict(&project.verdict(&["--arg=-r", "--arg=quick", "--include", "c"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["t/other_spec.lua"]), "passed", [1, 0, 0]);
}

#[test]
fn a_seed_gives_the_order_that_it_gives_under_busted() {
    let project = busted_suite("for n = 1, 9 do it(tostring(n), function() io.stderr:write(n) end) end");
    let peer = project.shell("busted --shuffle --seed 5").stderr;
    assert_ne!(peer, "123456789");
    assert_eq!(project.verdict(&["--arg=--shuffle", "--seed", "5"])["raw-tail"], peer);
}

#[test]
fn the_interpreter_is_the_one_that_the_project_uses() {
    let project = busted_suite("it('a', function() print(jit and 'jit' or _VERSION, (require('rock'))) end)");
    let program = |project: &Project| {
        let ran = project.verdikt(&["--format", "events"]);
        let sources = ran.events("source-start");
        let program = sources.iter().rev().find_map(|source| source["command"][0].as_str()).unwrap();
        format!(
            "{} {}",
            program.rsplit('/').next().unwrap(),
            ran.events("test-end")[0]["output"].as_str().unwrap()
        )
    };
    for version in ["5.1", "5.3", "5.4"] {
        project.write(&format!("lua_modules/share/lua/{version}/rock.lua"), format!("return '{version}'"));
    }
    let wrapper = "#!/bin/sh\n\nLUAROCKS_SYSCONFDIR='/etc/luarocks' exec 'lua5.3' -e 'package.path=\"x\"' 'busted' \"$@\"";
    assert_eq!(program(project.write("lua_modules/bin/busted", wrapper)), "lua5.3 Lua 5.3\t5.3\n");
    project.write("lua_modules/bin/busted", "#!/usr/bin/env lua5.4\n");
    assert_eq!(program(&project), "verdikt-runner Lua 5.4\t5.4\n");
    project.write(".busted", "return { default = { lua = 'luajit' } }");
    assert_eq!(program(&project), "luajit jit\t5.1\n");
}

#[test]
fn a_configuration_may_be_any_program() {
    let project = Project::new();
    project.write("t/a_spec.lua", "it('a', print)").write("spec/a_spec.lua", "it('never', error)");
    let programs = [
        "local root = ('T'):lower()",
        "local root = io.open('t/a_spec.lua') and 't'",
        "local root = jit and 't' or 'spec'",
        "local root = 't' for _ = 1, 1e6 do end",
    ];
    for program in programs {
        project.write(".busted", format!("{program} return {{ default = {{ ROOT = root }} }}"));
        assert_verdict(&project.verdict(&["--lua", "luajit"]), "passed", [1, 0, 0]);
    }
}

#[test]
fn what_luassert_would_fail_is_never_passed_by_a_shortcut() {
    let project = busted_suite(
        "it('null pointer', function()
          assert.truthy(1)
          assert.truthy(require('ffi').cast('void *', 0))
        end)
        it('another type', function()
          local own = type
          finally(function() _G.type = own end)
          assert.is_table({})
          _G.type = function(value) return value == io and 'class' or own(value) end
          assert.is_table(io)
        end)
        it('patched in place', function()
          assert.equal(1, 1)
          require('luassert.namespaces').assertion.equal.callback = function() return false end
          assert.equal(1, 1)
        end)",
    );
    assert_verdict(&project.verdict(&["--lua", "luajit"]), "failed", [0, 3, 0]);
}

#[test]
fn a_change_of_directory_hides_neither_later_specs_nor_fixtures() {
    let project = busted_suite("it('leaves', function() require('lfs').chdir('/') end)");
    project.write("data/word.txt", "tea").write("spec/deep/pair.lua", "return 1, 2");
    project.write(
        "spec/deep/b_spec.lua",
        "local fixtures = require('busted.fixtures')
        it('reads', function() assert.equal('tea', fixtures.read('../../data/./word.txt')) end)
        it('loads', function() assert.same({ 1, 2 }, { fixtures.load('pair') }) end)
        it('finds', function() assert.matches('^/.*/spec/deep$', fixtures.path()) end)",
    );
    for lua in INTERPRETERS {
        assert_verdict(&project.verdict(&["--lua", lua]), "passed", [4, 0, 0]);
    }
}

#[test]
fn a_broken_setup_of_unrun_tests_counts_unless_the_user_left_them_out() {
    let project =
        busted_suite("describe('a', function() setup(error) it('#slow', print) end) it('b', print)");
    project.write(".busted", "return { default = { ['exclude-tags'] = 'slow' } }");
    assert_error(&project.verdict(&[]), "setup of \"a\" failed");
    assert_verdict(&project.verdict(&["--var", "spec/a_spec.lua/b"]), "passed", [1, 0, 0]);
}

#[test]
fn a_crash_in_a_teardown_costs_one_test() {
    let project = busted_suite(
        "describe('a', function() it('b', print) teardown(function() os.execute('kill -KILL $PPID') end) end)
        it('c', print)",
    );
    assert_verdict(&project.verdict(&[]), "failed", [1, 1, 0]);
}

#[test]
fn the_blocks_and_files_that_a_stop_prevents_stay_outstanding() {
    for stop in ["--fail-fast", "--arg=--no-keep-going"] {
        let spec = "describe('a', function() it('one', function() assert(io.open('mended')) end) end)
            describe('b', function() it('two', print) end)";
        let project = busted_suite(spec);
        project.write("spec/b_spec.lua", "it('three', print)");
        assert_verdict(&project.verdict(&[stop]), "failed", [0, 1, 0]);
        assert_verdict(&project.write("mended", "").verdict(&["retest"]), "passed", [3, 0, 0]);
    }
}

#[test]
fn a_failed_comparison_of_huge_tables_names_the_difference() {
    let project = busted_suite(
        "it('huge', function()
          local wanted, found = {}, {}
          for at = 1, 300000 do wanted[at], found[at] = at, at end
          found[250000] = 0
          assert.same(wanted, found)
        end)",
    );
    let tests = results(&project, &["--timeout", "60"]);
    assert_eq!(
        tests[0]["assertions"][0]["diffs"][0][1],
        json!(["{ [250000] = 250000 }", "{ [250000] = 0 }"])
    );
}

#[test]
fn a_negation_that_is_kept_in_a_variable_flips_as_under_busted() {
    let project = busted_suite(
        "it('a', function() local differs = assert.is_not.equal differs(1, 2) differs(1, 2) end)",
    );
    assert!(
        !std::process::Command::new("busted")
            .current_dir(project.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_verdict(&project.verdict(&[]), "failed", [0, 1, 0]);
}
