use super::*;

/// It has passed with this interpreter.
fn shop(lua: &str) -> Project {
    let project = Project::copy_of("tests/fixtures/changed/lua");
    project.write("verdikt.toml", format!("[[suite]]\nframework = 'busted'\nargs = ['--lua={lua}']"));
    assert_eq!(changed(&project), ["cart", "computed", "files", "labels"]);
    project
}

/// A plugin, whose files share one state, with a test file for each text.
fn plugin(files: &[(&str, &str)], tests: &[&str]) -> Project {
    let project = Project::named("plugin");
    files.iter().chain(&[("init.lua", "")]).for_each(|(file, text)| _ = project.write(file, text));
    for (at, body) in tests.iter().enumerate() {
        let text = format!("describe('a', function() it('{at}', function() {body} end) end)");
        project.write(&format!("tests/{at}_test.lua"), text);
    }
    assert_eq!(changed(&project).len(), tests.len());
    project
}

#[test]
fn a_spec_runs_for_what_it_loaded_or_read_on_each_interpreter() {
    for lua in ["lua5.4", "lua5.1", "luajit"] {
        let project = shop(lua);
        assert_eq!(after_touching(&project, "src/shop/money.lua"), ["cart"], "{lua}");
        assert_eq!(after_touching(&project, "src/shop/stock.lua"), ["computed"]);
        assert_eq!(after_touching(&project, "src/shop/rate.lua"), ["files"]);
        assert_eq!(after_touching(&project, "tax.txt"), ["files"]);
        // The helper's module keeps it for all.
        assert_eq!(after_touching(&project, "src/shop/names.lua").len(), 4);
        assert_eq!(after_touching(&project, ".busted").len(), 4);
        assert!(changed(project.write("README.md", "")).is_empty());
        assert_seen(&project, "touch src/shop/missing.lua", "rm src/shop/missing.lua");
    }
}

#[test]
fn a_spec_that_starts_a_process_runs_after_any_change() {
    let project = shop("lua5.4");
    project.write("spec/child_spec.lua", "it('child', function() assert(os.execute('true')) end)");
    assert_eq!(changed(&project), ["child"]);
    assert_eq!(changed(project.write("README.md", "")), ["child"]);
}

#[test]
fn errors_of_watched_functions_keep_their_place() {
    let project = shop("lua5.4");
    project.write(
        "spec/errors_spec.lua",
        "it('a', function() require('no') end) it('b', function() io.lines('no') end) it('c', function() io.open({}) end)",
    );
    let messages = |args: &[&str]| {
        let failures = project.verdict(args)["failures"].as_array().unwrap().clone();
        Vec::from_iter(failures.iter().map(|one| (one["message"].clone(), one["line"].clone())))
    };
    assert_eq!(messages(&["--changed"]), messages(&[]));
}

#[test]
fn what_a_module_keeps_counts_for_all_that_require_it() {
    let lazy =
        "local rate\nreturn function()\n  rate = rate or io.open('rate'):read('n')\n  return rate\nend";
    let files = [("lua/lazy.lua", lazy), ("rate", "1"), ("lua/front.lua", "return require('lazy')")];
    let project = plugin(&files, &["require('front')()", "assert(require('front')() == 1)", ""]);
    assert_eq!(after_touching(&project, "rate"), ["a / 0", "a / 1"]);
    assert_eq!(after_touching(&project, "lua/lazy.lua"), ["a / 0", "a / 1"]);
}

#[test]
fn a_cache_that_two_modules_fill_counts_for_all_that_share_it() {
    let caches = [
        "local M = {}\nfunction M.get(make) M.kept = M.kept or make() return M.kept end\nreturn M",
        "local kept\nreturn { get = function(make) kept = kept or make() return kept end }",
        "return { get = function(make) KEPT[1] = KEPT[1] or make() return KEPT[1] end }",
    ];
    for cache in caches {
        let project = Project::new();
        project.write(".busted", "return { default = { ['auto-insulate'] = false, helper = 'helper.lua' } }");
        project.write("helper.lua", "_G.KEPT = {}").write("src/cache.lua", cache);
        for (name, check) in [("a", "> 0"), ("b", "== 1")] {
            project.write(&format!("src/{name}.lua"), "return require('cache').get(function() return 1 end)");
            let spec = format!("it('{name}', function() assert(require('{name}') {check}) end)");
            project.write(&format!("spec/{name}_spec.lua"), spec);
        }
        assert_eq!(changed(&project), ["a", "b"]);
        let verdict = project.replace("src/a.lua", "1", "2").verdict(&["--changed"]);
        assert_eq!(failed_ids(&verdict), ["spec/b_spec.lua/b"], "{cache}");
    }
}

#[test]
fn a_shared_table_is_still_watched_when_the_first_module_to_hold_it_is_forgotten() {
    let project = Project::new();
    project.write(".busted", "return { default = { helper = 'helper.lua' } }");
    project.write("helper.lua", "require('store')");
    project.write("src/store.lua", "local store\nreturn function() store = store or {} return store end");
    let fills = "local store = require('store')()\nstore.kept = store.kept or 1\nreturn store.kept";
    for (name, module, check) in
        [("a", "return { require('store')() }", ""), ("b", fills, ""), ("c", fills, "== 1")]
    {
        project.write(&format!("src/{name}.lua"), module);
        let spec = format!("it('{name}', function() assert(require('{name}') {check}) end)");
        project.write(&format!("spec/{name}_spec.lua"), spec);
    }
    assert_eq!(changed(&project), ["a", "b", "c"]);
    let verdict = project.replace("src/b.lua", "1", "22").verdict(&["--changed"]);
    assert_eq!(failed_ids(&verdict), ["spec/c_spec.lua/c"]);
}

#[test]
fn recording_keeps_no_object_alive() {
    let module = "local M = { handle = {} }
        M.weak = setmetatable({ M.handle }, { __mode = 'v' })
        return M";
    let spec = "it('a', function()
        require('files').handle = nil
        collectgarbage()
        assert.is_nil(require('files').weak[1])
    end)";
    for lua in ["lua5.4", "lua5.1", "luajit"] {
        let project = shop(lua);
        project.write("src/files.lua", module).write("spec/a_spec.lua", spec);
        assert_verdict(&project.verdict(&["--changed"]), "passed", [1, 0, 0]);
    }
}

#[test]
fn recording_adds_no_frame_to_the_stack_of_a_file_that_loads() {
    let spec = "it('a', function()
        local _, required = pcall(function() local _ = require('blames') end)
        local _, done = pcall(function() local _ = dofile('src/blames.lua') end)
        assert.same({ 'spec/a_spec.lua:2: no', 'spec/a_spec.lua:3: no' }, { required, done })
        assert.equal('no', select(2, pcall(dofile, 'src/plain.lua')))
        assert.equal('C', debug.getinfo(require).what)
        assert.equal(require('lfs'), debug.getregistry()._LOADED.lfs)
    end)";
    for lua in ["lua5.4", "lua5.1", "luajit"] {
        let project = shop(lua);
        project.write("src/plain.lua", "error('no', 2)");
        project.write("src/blames.lua", "error('no', 3)").write("spec/a_spec.lua", spec);
        assert_verdict(&project.verdict(&["--changed"]), "passed", [1, 0, 0]);
        assert_verdict(&project.verdict(&["spec/a_spec.lua"]), "passed", [1, 0, 0]);
    }
}

#[test]
fn a_function_or_a_global_that_is_left_for_others_counts_for_them() {
    let files = [
        ("lua/hooks.lua", "return {}"),
        ("lua/tax.lua", "return function() end"),
        ("lua/rate.lua", "return 1"),
    ];
    let tests = ["require('hooks').tax = require('tax')", "RATE = require('rate')", "require('hooks').tax()"];
    let project = plugin(&files, &tests);
    assert_eq!(after_touching(&project, "lua/tax.lua"), ["a / 0", "a / 2"]);
    assert_eq!(after_touching(&project, "lua/rate.lua").len(), 3);
}

#[test]
fn an_edit_that_makes_a_module_act_as_it_loads_runs_all_tests() {
    let project = plugin(&[("lua/rates.lua", "")], &["require('rates')", "assert(not string.rate)"]);
    assert_seen(&project, "echo 'string.rate = 2' >lua/rates.lua", ": >lua/rates.lua");
}

#[test]
fn against_a_revision_a_spec_that_does_more_than_require_reaches_every_module() {
    let project = shop("lua5.4");
    project
        .shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start");
    project.replace("spec/files_spec.lua", "it(", "it (");
    assert_eq!(run(&project, &["--changed=HEAD"]), ["computed", "files"]);
}
