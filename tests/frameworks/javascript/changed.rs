//! What `--changed` selects.

use super::*;

fn shop(tool: &str) -> Project {
    let project = project(tool);
    project.copy("tests/fixtures/changed/javascript", ".");
    project
}

/// The exit status of `--changed`, and the sorted vars of the tests that it ran.
fn changed(project: &Project, args: &[&str]) -> (i32, String) {
    let ran = project.verdikt(&[&["--changed", "--format", "events"], args].concat());
    let ends = ran.events("test-end");
    let mut vars = Vec::from_iter(ends.iter().map(|end| end["var"].as_str().unwrap()));
    vars.sort_unstable();
    (ran.code, vars.join(" "))
}

pub fn an_edit_selects_the_files_that_used_it(tool: &str) {
    let project = shop(tool);
    assert_eq!(changed(&project, &[]), (0, "plain till total".into()));
    assert_eq!(changed(&project, &[]), (0, "".into()));
    for (file, from, to, vars) in [
        ("shop/prices.js", "return price +", "// Lines below move.\nreturn 0 + price +", "total"),
        ("tax.txt", "107", "107.0", "till"),
        ("shop/prices.js", "= 101", "= 100 + 1", "till total"),
    ] {
        assert_eq!(changed(project.replace(file, from, to), &[]), (0, vars.into()), "{to}");
    }
    assert_eq!(project.shell("CLOSED=1 verdikt --changed").code, 1);
}

/// Each of the numbers from 101 to 107 is in another kind of place, and some test needs it.
pub fn no_mutant_is_missed(tool: &str) {
    let project = shop(tool);
    project.shell("mv child.js child.test.js");
    assert_eq!(changed(&project, &[]).0, 0);
    let mut random = fastrand::Rng::with_seed(tool.bytes().map(u64::from).sum());
    let count = if tool == "node" { 7 } else { 2 };
    project.shell("cp -r .verdikt ../store");
    for number in random.choose_multiple(101..=107, count) {
        let file = if number == 107 { "tax.txt" } else { "shop/prices.js" };
        let original = project.read(file);
        assert_eq!(changed(project.replace(file, &number.to_string(), "0"), &[]).0, 1, "{number}");
        project.write(file, original).shell("rm -r .verdikt; cp -r ../store .verdikt");
    }
}

#[test]
fn typescript_is_traced_through_its_map_unless_a_plugin_has_spoiled_that() {
    let project = project("vitest");
    let source = "export enum Size { Small }\ninterface Unused {\n  size: Size;\n}\n\
        export function one(): number {\n  return 1;\n}\nexport function two(): number {\n  return 2;\n}\n";
    let shift = "(code, id) => id.endsWith('/moved.ts') ? { code: '\\n\\n\\n' + code, map: null } : null";
    let config =
        format!("export default {{ plugins: [{{ name: 'shift', enforce: 'pre', transform: {shift} }}] }}");
    project.write("vitest.config.js", config).write("sizes.ts", source).write("moved.ts", source);
    for (var, file, name, value) in
        [("a", "sizes", "one", 1), ("b", "sizes", "two", 2), ("c", "moved", "one", 1)]
    {
        let test =
            format!("import {{ {name} }} from './{file}'; test('{var}', () => equal({name}(), {value}));");
        write_tests(&project, &format!("{var}.test.js"), &test);
    }
    assert_eq!(changed(&project, &[]).0, 0);
    project.replace("sizes.ts", "return 2", "return 0").replace("moved.ts", "return 1", "return 0");
    assert_eq!(changed(&project, &[]), (1, "b c".into()));
}

#[test]
fn what_each_worker_of_vitest_loads_before_its_file_counts() {
    let project = project("vitest");
    let config = "export default { test: { fileParallelism: false, execArgv: ['--import=./early.mjs'] } }";
    project.write("vitest.config.js", config).write("early.mjs", "import './rate.mjs';");
    project.write("rate.mjs", "globalThis.rate = 1;");
    for var in ["a", "b", "c"] {
        write_tests(&project, &format!("{var}.test.js"), &format!("test('{var}', () => equal(rate, 1));"));
    }
    assert_eq!(changed(&project, &[]), (0, "a b c".into()));
    assert_eq!(changed(project.replace("rate.mjs", "1", "2"), &[]), (1, "a b c".into()));
}

#[test]
fn a_module_that_names_another_source_counts_for_each_worker_of_vitest() {
    let project = project("vitest");
    project.write("vitest.config.js", "export default { test: { fileParallelism: false } }");
    project.write("rate.js", "export function rate() {\n  return 1;\n}\n//# sourceURL=/elsewhere/rate.js\n");
    for var in ["a", "b"] {
        let test = format!("test('{var}', async () => equal((await import('./rate.js')).rate(), 1));");
        write_tests(&project, &format!("{var}.test.js"), &test);
    }
    assert_eq!(changed(&project, &[]), (0, "a b".into()));
    assert_eq!(changed(project.replace("rate.js", "1", "22"), &[]), (1, "a b".into()));
}

#[test]
fn a_module_that_node_loads_itself_counts_under_its_own_name() {
    let project = project("vitest");
    let config =
        "export default { test: { fileParallelism: false, server: { deps: { external: [/rate/] } } } }";
    project.write("vitest.config.js", config);
    project.write("rate.mjs", "export { rate } from './inner.mjs';\n");
    project
        .write("inner.mjs", "export function rate() {\n  return 1;\n}\n//# sourceURL=/elsewhere/inner.mjs\n");
    for var in ["a", "b"] {
        let test = format!("test('{var}', async () => equal((await import('./rate.mjs')).rate(), 1));");
        write_tests(&project, &format!("{var}.test.js"), &test);
    }
    assert_eq!(changed(&project, &[]), (0, "a b".into()));
    assert_eq!(changed(project.replace("inner.mjs", "1", "22"), &[]), (1, "a b".into()));
}

#[test]
fn statements_that_the_compiler_adds_do_not_spoil_a_map() {
    let project = project("jest");
    let compile = "exports.process = (text, fileName) => {
        const compilerOptions = { module: 'commonjs', target: 'es2020', inlineSourceMap: true };
        return { code: require('typescript').transpileModule(text, { fileName, compilerOptions }).outputText };
    };";
    let source = "export class Cart {
        constructor(
            private first: number,
            private second: number,
        ) {}
        one(): number {
            return this.first;
        }
        two(): number {
            return this.second;
        }
    }\n";
    project.write("package.json", json!({"jest": {"transform": {"\\.ts$": "./compile.js"}}}).to_string());
    project.write("compile.js", compile).write("cart.ts", source);
    for (var, value) in [("one", 1), ("two", 2)] {
        let cart = "new (require('./cart').Cart)(1, 2)";
        project.write(
            &format!("{var}.test.js"),
            format!("test('{var}', () => expect({cart}.{var}()).toBe({value}));"),
        );
    }
    assert_eq!(changed(&project, &[]), (0, "one two".into()));
    assert_eq!(changed(project.replace("cart.ts", "this.second;", "0;"), &[]), (1, "two".into()));
}

#[test]
fn the_project_s_own_v8_coverage_is_kept_and_files_count_whole() {
    let project = shop("vitest");
    let args = ["--arg=--coverage.enabled", "--arg=--coverage.reporter=json-summary"];
    assert_eq!(changed(&project, &args).0, 0);
    let summary: Value = serde_json::from_str(&project.read("coverage/coverage-summary.json")).unwrap();
    let (_, prices) =
        summary.as_object().unwrap().iter().find(|(file, _)| file.ends_with("prices.js")).unwrap();
    assert_eq!(prices["lines"]["covered"], 7);
    assert_eq!(changed(project.replace("shop/prices.js", "103", "0"), &args), (1, "till total".into()));
}

#[test]
fn jest_s_workers_see_set_up_files_and_json() {
    let project = project("jest");
    project.write("package.json", json!({"jest": {"setupFiles": ["./set-up.js"]}}).to_string());
    project
        .write("set-up.js", "function rate() {\n  return 1;\n}\nglobalThis.rate = rate();\n")
        .write("b.json", "1");
    project.write("a.test.js", "test('a', () => expect(rate).toBe(1));");
    project.write("b.test.js", "test('b', () => expect(require('./b')).toBe(1));");
    assert_eq!(changed(&project, &["-j2"]), (0, "a b".into()));
    assert_eq!(changed(project.write("b.json", "2"), &["-j2"]), (1, "b".into()));
    assert_eq!(changed(project.replace("set-up.js", "1", "2"), &["-j2"]), (1, "a b".into()));
}

#[test]
fn a_build_in_the_script_may_have_used_anything() {
    let project = shop("node");
    package(
        &project,
        ".",
        json!({"type": "module", "scripts": {"test": "cp -p tax.in tax.txt && node --test"}}),
    );
    project.write("tax.in", "107").write(".gitignore", "tax.txt");
    (0..2).for_each(|_| assert_eq!(changed(&project, &[]).0, 0));
    assert_eq!(changed(project.write("tax.in", "0"), &[]).0, 1);
}
