use super::{INTERPRETERS, busted_suite, outcomes, plugin, results};
use crate::support::{assert_error, assert_verdict};
use serde_json::json;

const KILL_SELF: &str = "os.execute('kill -KILL $PPID')";

#[test]
fn an_exit_a_crash_or_a_hang_costs_one_test() {
    let tests = format!(
        "it('exits', function() pcall(os.exit, 0) end)
        it('crashes', function() print('last words') {KILL_SELF} end)
        it('hangs', function() while true do pcall(string.rep, 'a', 9) end end)
        it('passes', function() end)"
    );
    for project in [plugin(&tests), busted_suite(&tests)] {
        for lua in ["embedded", "luajit"] {
            let found = results(&project, &["--lua", lua, "--timeout", "1"]);
            let ends: Vec<_> = found.iter().map(|test| test["outcome"].as_str().unwrap()).collect();
            assert_eq!(ends, ["errored", "errored", "errored", "passed"], "{found:#?}");
            assert_eq!(found[0]["assertions"][0]["line"], 1);
            assert_eq!(found[1]["output"], "last words\n");
        }
    }
}

#[test]
fn a_stack_overflow_is_an_error_like_any_other() {
    let project = busted_suite("it('recurses', function() local function f() return 1 + f() end f() end)");
    for lua in INTERPRETERS {
        let found = results(&project, &["--lua", lua]);
        assert!(found[0]["assertions"][0]["error"].as_str().unwrap().contains("stack overflow"), "{lua}");
    }
}

#[test]
fn a_tail_call_or_a_message_that_looks_like_a_place_does_not_mislead() {
    let project = busted_suite(
        "local function define(name) return it(name, function() error(name .. ': boom', 0) end) end
        define('nowhere.lua:7')
        define('spec/a_spec.lua:99999999999')",
    );
    for lua in INTERPRETERS {
        let places: Vec<_> = results(&project, &["--lua", lua])
            .iter()
            .map(|test| json!([test["line"], test["assertions"][0]["file"], test["assertions"][0]["line"]]))
            .collect();
        assert_eq!(json!(places), json!([[2, "spec/a_spec.lua", 1], [3, "spec/a_spec.lua", 1]]), "{lua}");
    }
}

#[test]
fn kept_bytecode_never_outlives_its_source() {
    let project = busted_suite(
        "it('reloads', function()
          for _, word in ipairs({ 'one', 'two' }) do
            local file = io.open('src/made.lua', 'w') file:write('return \"', word, '\"') file:close()
            package.loaded.made = nil
            assert.equal(word, (require('made')))
          end
          assert.equal(1, (require('number')))
        end)",
    );
    for lua in ["embedded", "luajit"] {
        project.write("src/number.lua", "return 1");
        assert_verdict(&project.verdict(&["--lua", lua]), "passed", [1, 0, 0]);
        assert_verdict(&project.verdict(&["--lua", lua]), "passed", [1, 0, 0]);
        assert_eq!(project.shell("truncate -s -9 .verdikt/lua/*/*a_spec.lua").code, 0);
        project.write("src/number.lua", "return 2");
        assert_eq!(project.verdict(&["--lua", lua])["failures"][0]["message"], "expected 1, got 2");
    }
}

#[test]
fn a_crash_while_loading_costs_one_file() {
    let project = plugin(KILL_SELF);
    project.write("tests/b_test.lua", "describe('b', function() it('runs', function() end) end)");
    let verdict = project.verdict(&[]);
    assert_error(&verdict, "while loading or setting up tests/a_test.lua");
    assert_eq!(verdict["passed"], 1);
}

#[test]
fn output_is_filed_under_its_test() {
    let project = plugin(
        "it('prints', function()
          print('a', nil, 1) io.write('b', 2) io.stdout:write('c'):write('\\0\\n') io.stderr:write('d')
          local file = io.tmpfile() io.output(file) io.write('kept') file:seek('set')
          io.output(io.stdout) expect.equal('kept', file:read('*a'))
        end)
        it('floods', function() print(('é'):rep(1e5 + 1), 'end') end)",
    );
    for lua in INTERPRETERS {
        let found = results(&project, &["--lua", lua]);
        assert_eq!(outcomes(&found), ["a / prints: passed", "a / floods: passed"]);
        assert_eq!(found[0]["output"], "a\tnil\t1\nb2c\0\nd", "{lua}");
        let flood = found[1]["output"].as_str().unwrap();
        assert!(flood.ends_with("é\tend\n") && !flood.contains('\u{fffd}'), "{lua}");
    }
}

#[test]
fn any_value_prints_safely_and_within_bounds() {
    let project = plugin(
        "local hostile = setmetatable({}, { __tostring = error, __index = error, __pairs = error, __len = error })
        local deep, wide, shared = {}, {}, {}
        for n = 1, 1e4 do deep, wide[n], wide['k' .. n] = { deep }, ('x'):rep(99), n end
        for _ = 1, 99 do shared = { shared, shared } end
        wide[1] = wide
        local values = { hostile, deep, wide, shared, ('\\255'):rep(1e6), 0 / 0, io.stdout, { [{}] = print } }
        for n, value in ipairs(values) do
          it('compares ' .. n, function() expect.deep_equal({ 0 }, value) end)
          it('throws ' .. n, function() error(value) end)
        end
        it('wrecks the library', function()
          for _, library in ipairs({ string, table, io, os, math, debug }) do
            for name in pairs(library) do library[name] = nil end
          end
          error('still reported')
        end)",
    );
    for lua in INTERPRETERS {
        let found = results(&project, &["--lua", lua]);
        assert_eq!(found.len(), 17, "{lua}");
        for test in &found {
            let is_comparison = test["var"].as_str().unwrap().contains("compares");
            assert_eq!(test["outcome"], if is_comparison { "failed" } else { "errored" }, "{lua}: {test}");
            assert!(
                test["assertions"][0]["line"].is_u64() && test.to_string().len() < 400_000,
                "{lua}: {test}"
            );
        }
    }
}

#[test]
fn any_name_selects_its_own_test() {
    let mut random = fastrand::Rng::with_seed(3);
    let alphabet: Vec<char> = "ab \"\\/%.#[]\t\n\u{7f}é😀".chars().collect();
    let mut name =
        |at| format!("{at}{}", (0..8).map(|_| random.choice(&alphabet).unwrap()).collect::<String>());
    let names: Vec<String> = (0..6).map(&mut name).collect();
    let project =
        busted_suite(&names.iter().map(|name| format!("it([=[{name}]=], print)\n")).collect::<String>());
    for (name, lua) in names.iter().zip(INTERPRETERS) {
        let found = results(&project, &["--lua", lua, "--var", &format!("spec/a_spec.lua/{name}")]);
        assert_eq!(outcomes(&found), [format!("{name}: passed")]);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let project = busted_suite("\u{feff}it('a', function()\r\n\r\n  error('boom')\r\nend)\r\n");
    project.write(".busted", "\u{feff}return {}\r\n");
    for lua in INTERPRETERS {
        assert_eq!(project.verdict(&["--lua", lua])["failures"][0]["line"], 3, "{lua}");
    }
}

#[test]
fn jobs_spread_files_over_workers() {
    let project = busted_suite("it('a', function() end)");
    for name in ["b", "c", "d"] {
        project.write(&format!("spec/{name}_spec.lua"), "it('a', function() end)");
    }
    let ran = project.verdikt(&["-j", "2", "--format", "events"]);
    let mut sources: Vec<_> = ran.events("test-end").iter().map(|test| test["source"].as_u64()).collect();
    sources.sort();
    assert!(sources.len() == 4 && sources[0] == sources[1] && sources[1] != sources[2], "{sources:?}");
    assert_verdict(&project.verdict(&["-j", "8"]), "passed", [4, 0, 0]);
}

#[test]
fn a_module_that_is_loaded_again_starts_afresh() {
    let project = busted_suite(
        "it('reloads', function()
          local first = require('sealed')
          package.loaded.sealed = nil
          assert.same({ 1, 1, 2 }, { first(), require('sealed')(), first() })
        end)",
    );
    let seal = "if setfenv then setfenv(1, { n = 0 }) else _ENV = { n = math.floor(0) } end";
    let padding = "-".repeat(200_000);
    project.write("src/sealed.lua", format!("{padding}\n{seal} return function() n = n + 1 return n end"));
    for lua in INTERPRETERS {
        assert_verdict(&project.verdict(&["--lua", lua]), "passed", [1, 0, 0]);
    }
}

#[test]
fn a_bad_argument_to_a_mock_is_blamed_on_the_test() {
    let found = results(&plugin("it('logs', function() cru.log('info', {}) end)"), &[]);
    let assertion = &found[0]["assertions"][0];
    assert!(assertion["error"].as_str().unwrap().starts_with("bad argument"), "{assertion}");
    assert_eq!(assertion["file"], "tests/a_test.lua");
}

#[test]
fn the_first_line_of_a_block_selects_its_tests() {
    let tests = "
        describe('b', function()
          it('c', function() end)
          describe('d', function() it('e', function() end) end)
        end)
        it('f', function() end)";
    for (project, file) in [(plugin(tests), "tests/a_test.lua"), (busted_suite(tests), "spec/a_spec.lua")] {
        assert_verdict(&project.verdict(&[&format!("{file}:2")]), "passed", [2, 0, 0]);
        assert_verdict(&project.verdict(&[&format!("{file}:3")]), "passed", [1, 0, 0]);
        assert_error(&project.verdict(&[&format!("{file}:5")]), "there is no test at");
    }
}
