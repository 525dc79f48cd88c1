//! Repositories with several suites.

use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::Value;

const CRATE: &str = "[package]\nname = 'shop'\nversion = '0.1.0'\n[lib]\ndoctest = false\n";

fn repository() -> Project {
    let project = Project::new();
    project.write(".git/HEAD", "");
    project
}

fn add_go(project: &Project, folder: &str, body: &str) {
    project.write(&format!("{folder}/go.mod"), "module shop\ngo 1.22\n");
    let test = format!("package shop\nimport \"testing\"\nfunc TestIt(t *testing.T) {{ {body} }}\n");
    project.write(&format!("{folder}/it_test.go"), test);
}

fn add_crate(project: &Project, folder: &str, body: &str) {
    project.write(&format!("{folder}/Cargo.toml"), CRATE);
    project.write(&format!("{folder}/src/lib.rs"), format!("#[test] fn TestIt() {{ {body} }}"));
}

/// `FRAMEWORK ROOT` for each suite that the arguments concern, none of which is run.
fn found(project: &Project, args: &[&str]) -> Vec<String> {
    let here = project.root.to_str().unwrap();
    let path = |path: &&str| serde_json::json!({ "path": project.path(path) });
    let query = serde_json::json!({ "project": here, "cwd": here, "dry-run": true, "paths": Vec::from_iter(args.iter().map(path)) });
    let ran: crate::support::Ran =
        project.command("verdikt-runner").env("VERDIKT_QUERY", query.to_string()).output().unwrap().into();
    let name = |start: &Value| {
        format!(
            "{} {}",
            start["suite"]["framework"].as_str().unwrap(),
            start["suite"]["root"].as_str().unwrap()
        )
    };
    ran.events("source-start").iter().filter(|start| start["command"].is_null()).map(name).collect()
}

#[test]
fn one_report_has_unambiguous_ids_and_a_retest_crosses_suites() {
    let project = repository();
    add_go(&project, "a", "t.Fail()");
    add_go(&project, "b c", "t.Fail()");
    add_crate(&project, "b c", "panic!()");
    add_go(&project, "fine", "");
    project.write("web/package.json", r#"{"scripts": {"test": "node --test"}}"#);
    project.write("web/it.test.js", "require('node:test')('it', () => { throw new Error('no') })");
    let ids = ["a:shop/TestIt", "b c:cargo:shop/TestIt", "b c:go:shop/TestIt", "web/it.test.js/it"];
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "failed", [1, 4, 0]);
    assert_eq!(failed_ids(&verdict), ids);
    assert_eq!(verdict["failures"][0]["file"], "a/it_test.go");

    assert_eq!(failed_ids(&project.verdict(&["--var", ids[2]])), [ids[2]]);
    let verdict = project.replace("a/it_test.go", "t.Fail()", "").verdict(&["retest"]);
    assert_verdict(&verdict, "failed", [1, 3, 0]);
    assert_eq!(failed_ids(&verdict), ids[1..]);
}

#[test]
fn one_broken_suite_hides_no_other() {
    let project = repository();
    project.write("a/Cargo.toml", "[package");
    add_go(&project, "b", "missing()");
    add_go(&project, "c", "");
    project.write("d/verdikt.toml", "[[suite]]\nframework = 'command'\ncommand = ['no-such-tool']\n");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [1, 0, 0]);
    assert_eq!(verdict["failures"].as_array().unwrap().len(), 3, "{verdict:#}");

    let doctor = project.verdikt(&["doctor"]);
    for part in ["cargo test", "go test -json", "no-such-tool", "not installed"] {
        assert!(doctor.stdout.contains(part), "no {part:?} in {doctor:#?}");
    }
    assert_ne!(doctor.code, 0);
}

#[test]
fn a_faulty_configuration_hides_no_other_suite_and_its_own_stay_outstanding() {
    let project = repository();
    ["a", "b", "c"].iter().for_each(|folder| add_go(&project, folder, "t.Fail()"));
    project.write("a/verdikt.toml", "[[suite]]\nfarmework = 'go'\n");
    project.write("verdikt.toml", "[[suite]]\nroot = 'gone'\n[[suite]]\nroot = 'b'\nframework = 'og'\n");
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [0, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["c:shop/TestIt"]);
    for cause in ["a/verdikt.toml, line 2", "no root", "unknown framework"] {
        assert!(verdict["failures"].to_string().contains(cause), "no {cause:?} in {verdict:#}");
    }
    assert_verdict(&project.verdict(&["retest"]), "error", [0, 1, 0]);

    project.write("a/verdikt.toml", "").write("verdikt.toml", "");
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 3, 0]);
    ["a", "b", "c"].iter().for_each(|folder| add_go(&project, folder, ""));
    assert_verdict(&project.verdict(&["retest"]), "passed", [3, 0, 0]);
    assert_eq!(project.verdict(&["retest"])["status"], "no-tests");
}

#[test]
fn a_change_in_any_other_suite_reaches_a_command_suite() {
    let project = repository();
    add_go(&project, "server", "");
    project.write("server/says", "TAP version 13\n1..1\nok 1 - up\n");
    project
        .write("e2e/verdikt.toml", "[[suite]]\nframework = 'command'\ncommand = ['cat', '../server/says']\n");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert_eq!(project.verdict(&["--changed"])["status"], "no-tests");
    assert_verdict(
        &project.replace("server/says", "ok", "not ok").verdict(&["--changed"]),
        "failed",
        [1, 1, 0],
    );
}

#[test]
fn a_change_reaches_the_suites_that_may_import_it() {
    let project = repository();
    add_go(&project, "server", "");
    for package in ["app", "lib"] {
        project.write(&format!("js/{package}/package.json"), r#"{"scripts": {"test": "node --test"}}"#);
        project.write(
            &format!("js/{package}/it.test.js"),
            "require('node:test')('it', () => require('../lib/lib'))",
        );
        project.write(&format!("py/{package}/pytest.ini"), "[pytest]\npythonpath = ../lib\n");
        project.write(&format!("py/{package}/test_it.py"), "def test_it(): import shared");
    }
    std::os::unix::fs::symlink(crate::support::tools().join("pytest"), project.path(".venv")).unwrap();
    project.write("js/lib/lib.js", "").write("py/lib/shared.py", "");
    assert_verdict(&project.verdict(&["--changed"]), "passed", [5, 0, 0]);
    project.write("js/lib/lib.js", "throw 1").write("py/lib/shared.py", "assert 0");
    assert_verdict(&project.verdict(&["--changed"]), "failed", [1, 4, 0]);
}

#[test]
fn a_change_reaches_a_suite_whose_source_names_the_file() {
    let project = repository();
    add_go(&project, "server", "");
    add_crate(&project, "core", r#"assert_eq!(include_str!("../../server/version"), "1")"#);
    project.write("server/version", "1").write(".gitignore", "Cargo.lock");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert_verdict(&project.write("server/version", "2").verdict(&["--changed"]), "failed", [1, 1, 0]);
}

#[test]
fn dependencies_fixtures_and_ignored_folders_are_entered_only_on_request() {
    let project = repository();
    let hidden =
        ["node_modules/x", "app/vendor/x", "app/testdata/x", ".cache/x", "built/x", "app/old", "env/x"];
    hidden.iter().chain(&["app"]).for_each(|folder| add_go(&project, folder, ""));
    project.write(".gitignore", "built/\r\n").write("app/.ignore", "/old\n").write("env/pyvenv.cfg", "");
    project.write("../.gitignore", "*\n");
    std::os::unix::fs::symlink(".", project.path("loop")).unwrap();
    assert_eq!(found(&project, &[]), ["go app"]);
    assert_eq!(found(&project, &["app/testdata"]), ["go app", "go app/testdata/x"]);
    assert_eq!(found(&project, &["built/x"]), ["go built/x"]);
}

#[test]
fn a_name_hides_a_folder_only_within_a_suite_and_an_ignore_file_nothing_that_is_tracked() {
    let project = Project::new();
    ["fixtures", "old/api", "services/vendor"].iter().for_each(|folder| add_go(&project, folder, ""));
    project.write(".ignore", "old\n").shell("git init -q && git add -A");
    assert_eq!(found(&project, &[]), ["go fixtures", "go old/api", "go services/vendor"]);
}

#[test]
fn an_excluded_folder_is_entered_only_on_request() {
    let project = repository();
    ["app", "demos/a", "demos/b", "old"].iter().for_each(|folder| add_go(&project, folder, ""));
    project.write("verdikt.toml", "exclude = ['./demos/*', 'old/']").write("old/verdikt.toml", "[[suite]]");
    assert_eq!(found(&project, &[]), ["go app"]);
    assert_eq!(found(&project, &["demos/a"]), ["go demos/a"]);
    assert_verdict(&project.verdict(&["-C", "old"]), "passed", [1, 0, 0]);
    assert_error(&project.write("verdikt.toml", "\nexclude = ['[a']").verdict(&[]), "verdikt.toml, line 2");
}

#[test]
fn a_suite_that_cannot_run_does_not_spoil_names_that_are_found_in_another() {
    let project = repository();
    add_go(&project, "server", "");
    project.write("core/Cargo.toml", "[package");
    let verdict = project.verdict(&["--var", "shop/TestIt"]);
    assert_verdict(&verdict, "passed", [1, 0, 0]);
    assert!(
        verdict["note"].as_str().unwrap().contains("the cargo suite in core was left out"),
        "{verdict:#}"
    );
    assert_verdict(&project.verdict(&["--var", "shop/TestIt", "--ns", "core"]), "error", [1, 0, 0]);
    assert_verdict(&project.verdict(&["-f", "TestIt"]), "error", [1, 0, 0]);
}

#[test]
fn no_suite_is_found_twice() {
    let project = repository();
    let workspace = "[workspace]\nmembers = ['crates/*']\nexclude = ['crates/apart']\n[workspace.dependencies]\nx = { path = 'implied' }\n";
    project.write("rust/Cargo.toml", workspace);
    ["crates/a", "crates/apart", "implied", "crates/a/demo"]
        .iter()
        .for_each(|member| add_crate(&project, &format!("rust/{member}"), ""));
    project
        .copy("tests/fixtures/maven", "java")
        .write("java/old/src/it/pom.xml", "")
        .write("java/sample/pom.xml", "");
    project.write("rust/fuzz/Cargo.toml", "[package.metadata]\ncargo-fuzz = true\n");
    let rust = ["cargo rust", "cargo rust/crates/a/demo", "cargo rust/crates/apart"];
    assert_eq!(found(&project, &["rust", "rust/crates/a", "rust/implied/src/lib.rs"]), rust);
    assert_eq!(found(&project, &["java"]), ["maven java", "maven java/sample"]);
    assert_eq!(found(&project, &["java/new/src"]), ["maven java"]);
}

#[test]
fn a_path_argument_reads_nothing_beside_it() {
    let project = repository();
    add_go(&project, "services/a", "");
    project.write("other/verdikt.toml", "nonsense");
    assert_eq!(found(&project, &["services"]), ["go services/a"]);
    assert_eq!(found(&project, &["services/a/it_test.go"]), ["go services/a"]);
    assert_error(&project.verdict(&[]), "other/verdikt.toml, line 1");
}

#[test]
fn a_path_reaches_an_outer_suite_that_has_files_there() {
    let project = repository();
    add_go(&project, ".", "");
    add_crate(&project, "rust", "");
    assert_eq!(found(&project, &["rust"]), ["cargo rust"]);
    project.write("rust/bindings/it_test.go", "package bindings");
    assert_eq!(found(&project, &["rust"]), ["cargo rust", "go ."]);
    assert_eq!(found(&project, &["rust/src/lib.rs"]), ["cargo rust"]);
}

#[test]
fn a_configured_suite_hides_no_other() {
    let project = repository();
    ["a", "a/example", "b"].iter().for_each(|folder| add_go(&project, folder, ""));
    add_crate(&project, "a", "");
    let suites = "[[suite]]\nroot = 'a'\nframework = 'go'\n".repeat(2) + "args = ['-short']\n";
    project.write("verdikt.toml", &suites);
    assert_eq!(found(&project, &[]), ["go a", "go a", "cargo a", "go a/example", "go b"]);
    project.write("verdikt.toml", format!("exclude = ['a']\n{suites}"));
    assert_eq!(project.verdikt(&["list"]).stdout, "a:go:shop/TestIt\na:go-2:shop/TestIt\nb:shop/TestIt\n");
}

#[test]
fn jobs_run_suites_side_by_side() {
    let project = repository();
    // Each waits for the other to have started.
    let wait = "touch $1; for i in $(seq 600); do [ -e $2 ] && exec cat green.xml; sleep 0.1; done";
    project
        .write("wait.sh", wait)
        .write("green.xml", "<testsuite name='s'><testcase name='met'/></testsuite>");
    let suite = |words| format!("[[suite]]\nframework = 'command'\ncommand = ['sh', 'wait.sh', {words}]\n");
    project.write("verdikt.toml", suite("'a', 'b'") + &suite("'b', 'a'"));
    assert_verdict(&project.verdict(&["-j", "2"]), "passed", [2, 0, 0]);
}

#[test]
fn a_suite_that_fail_fast_keeps_from_starting_is_outstanding_if_it_may_hold_a_selected_test() {
    for (selection, left) in [(["-f", "TestIt"], 2), (["--var", "a:shop/TestIt"], 1)] {
        let project = repository();
        add_go(&project, "a", "t.Fail()");
        add_go(&project, "b", "");
        assert_verdict(&project.verdict(&[&selection[..], &["--fail-fast"]].concat()), "failed", [0, 1, 0]);
        add_go(&project, "a", "");
        assert_verdict(&project.verdict(&["retest"]), "passed", [left, 0, 0]);
    }
}

#[test]
fn each_gradle_build_that_has_tests_is_one_suite() {
    let project = Project::copy_of("tests/fixtures/gradle");
    project.write("android/settings.gradle", "").write("android/app/src/main/java/App.java", "class App {}");
    project.write("plugin/settings.gradle.kts", "");
    project.write("plugin/src/test/kotlin/PluginTest.kt", "class PluginTest { @Test fun applies() {} }");
    project.write("both/pom.xml", "<project/>").write("both/settings.gradle", "");
    project.write("both/src/test/java/BothTest.java", "class BothTest { @Test void works() {} }");
    assert_eq!(found(&project, &[]), ["gradle .", "maven both", "gradle plugin"]);
}
