//! Repositories with several suites.

use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::Value;

fn repository() -> Project {
    let project = Project::new();
    project.write(".git/HEAD", "");
    project
}

/// Copies a suite of one test from `tests/fixtures/mixed` to the folder, and gives that test a body.
fn add(project: &Project, suite: &str, folder: &str, body: &str) {
    let (file, placeholder) = match suite {
        "go" => ("it_test.go", "// body"),
        "cargo" => ("src/lib.rs", "// body"),
        "node" => ("it.test.js", "// body"),
        "pytest" => ("test_it.py", "pass  # body"),
        _ => panic!("there is no fixture for {suite}"),
    };
    project.copy(&format!("tests/fixtures/mixed/{suite}"), folder);
    project.replace(&format!("{folder}/{file}"), placeholder, body);
}

/// `FRAMEWORK ROOT` for each suite that the arguments concern, none of which is run.
fn found(project: &Project, args: &[&str]) -> Vec<String> {
    let here = project.root.to_str().unwrap();
    let path = |path: &&str| serde_json::json!({ "path": project.path(path) });
    let paths = Vec::from_iter(args.iter().map(path));
    let query = serde_json::json!({ "project": here, "cwd": here, "dry-run": true, "paths": paths });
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
    add(&project, "go", "a", "t.Fail()");
    add(&project, "go", "b c", "t.Fail()");
    add(&project, "cargo", "b c", "panic!()");
    add(&project, "go", "fine", "");
    add(&project, "node", "web", "throw new Error('no');");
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
    add(&project, "go", "b", "missing()");
    add(&project, "go", "c", "");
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
    for folder in ["a", "b", "c"] {
        add(&project, "go", folder, "t.Fail()");
    }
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
    for folder in ["a", "b", "c"] {
        add(&project, "go", folder, "");
    }
    assert_verdict(&project.verdict(&["retest"]), "passed", [3, 0, 0]);
    assert_eq!(project.verdict(&["retest"])["status"], "no-tests");
}

#[test]
fn a_change_in_any_other_suite_reaches_a_command_suite() {
    let project = repository();
    add(&project, "go", "server", "");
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
    add(&project, "go", "server", "");
    for package in ["app", "lib"] {
        add(&project, "node", &format!("js/{package}"), "require('../lib/lib');");
        add(&project, "pytest", &format!("py/{package}"), "import shared");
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
    add(&project, "go", "server", "");
    add(&project, "cargo", "core", r#"assert_eq!(include_str!("../../server/version"), "1")"#);
    project.write("server/version", "1").write(".gitignore", "Cargo.lock");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert_verdict(&project.write("server/version", "2").verdict(&["--changed"]), "failed", [1, 1, 0]);
}

#[test]
fn dependencies_fixtures_and_ignored_folders_are_entered_only_on_request() {
    let project = repository();
    let hidden =
        ["node_modules/x", "app/vendor/x", "app/testdata/x", ".cache/x", "built/x", "app/old", "env/x"];
    hidden.iter().chain(&["app"]).for_each(|folder| add(&project, "go", folder, ""));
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
    for folder in ["fixtures", "old/api", "services/vendor"] {
        add(&project, "go", folder, "");
    }
    project.write(".ignore", "old\n").shell("git init -q && git add -A");
    assert_eq!(found(&project, &[]), ["go fixtures", "go old/api", "go services/vendor"]);
}

#[test]
fn an_excluded_folder_is_entered_only_on_request() {
    let project = repository();
    for folder in ["app", "demos/a", "demos/b", "old"] {
        add(&project, "go", folder, "");
    }
    project.write("verdikt.toml", "exclude = ['./demos/*', 'old/']").write("old/verdikt.toml", "[[suite]]");
    assert_eq!(found(&project, &[]), ["go app"]);
    assert_eq!(found(&project, &["demos/a"]), ["go demos/a"]);
    assert_verdict(&project.verdict(&["-C", "old"]), "passed", [1, 0, 0]);
    assert_error(&project.write("verdikt.toml", "\nexclude = ['[a']").verdict(&[]), "verdikt.toml, line 2");
}

#[test]
fn a_suite_that_cannot_run_does_not_spoil_names_that_are_found_in_another() {
    let project = repository();
    add(&project, "go", "server", "");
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
    project.copy("tests/fixtures/mixed/workspace", "rust");
    for member in ["crates/a", "crates/apart", "implied", "crates/a/demo"] {
        add(&project, "cargo", &format!("rust/{member}"), "");
    }
    project
        .copy("tests/fixtures/maven", "java")
        .write("java/old/src/it/pom.xml", "")
        .write("java/sample/pom.xml", "");

    let rust = ["cargo rust", "cargo rust/crates/a/demo", "cargo rust/crates/apart"];
    assert_eq!(found(&project, &["rust", "rust/crates/a", "rust/implied/src/lib.rs"]), rust);
    assert_eq!(found(&project, &["java"]), ["maven java", "maven java/sample"]);
    assert_eq!(found(&project, &["java/new/src"]), ["maven java"]);
}

#[test]
fn a_path_argument_reads_nothing_beside_it() {
    let project = repository();
    add(&project, "go", "services/a", "");
    project.write("other/verdikt.toml", "nonsense");
    assert_eq!(found(&project, &["services"]), ["go services/a"]);
    assert_eq!(found(&project, &["services/a/it_test.go"]), ["go services/a"]);
    assert_error(&project.verdict(&[]), "other/verdikt.toml, line 1");
}

#[test]
fn a_path_reaches_an_outer_suite_that_has_files_there() {
    let project = repository();
    add(&project, "go", ".", "");
    add(&project, "cargo", "rust", "");
    assert_eq!(found(&project, &["rust"]), ["cargo rust"]);
    project.write("rust/bindings/it_test.go", "package bindings");
    assert_eq!(found(&project, &["rust"]), ["cargo rust", "go ."]);
    assert_eq!(found(&project, &["rust/src/lib.rs"]), ["cargo rust"]);
}

#[test]
fn a_configured_suite_hides_no_other() {
    let project = repository();
    for folder in ["a", "a/example", "b"] {
        add(&project, "go", folder, "");
    }
    add(&project, "cargo", "a", "");
    let suites = "[[suite]]\nroot = 'a'\nframework = 'go'\n".repeat(2) + "args = ['-short']\n";
    project.write("verdikt.toml", &suites);
    assert_eq!(found(&project, &[]), ["go a", "go a", "cargo a", "go a/example", "go b"]);
    project.write("verdikt.toml", format!("exclude = ['a']\n{suites}"));
    assert_eq!(project.verdikt(&["list"]).stdout, "a:go:shop/TestIt\na:go-2:shop/TestIt\nb:shop/TestIt\n");
}

#[test]
fn jobs_run_suites_side_by_side() {
    let project = repository();
    project.copy("tests/fixtures/mixed/side-by-side", ".");
    assert_verdict(&project.verdict(&["-j", "2"]), "passed", [2, 0, 0]);
}

#[test]
fn a_suite_that_fail_fast_keeps_from_starting_is_outstanding_if_it_may_hold_a_selected_test() {
    for (selection, left) in [(["-f", "TestIt"], 2), (["--var", "a:shop/TestIt"], 1)] {
        let project = repository();
        add(&project, "go", "a", "t.Fail()");
        add(&project, "go", "b", "");
        assert_verdict(&project.verdict(&[&selection[..], &["--fail-fast"]].concat()), "failed", [0, 1, 0]);
        add(&project, "go", "a", "");
        assert_verdict(&project.verdict(&["retest"]), "passed", [left, 0, 0]);
    }
}

#[test]
fn each_gradle_build_that_has_tests_is_one_suite() {
    let project = Project::copy_of("tests/fixtures/gradle");
    project.copy("tests/fixtures/mixed/gradle-builds", ".");
    assert_eq!(found(&project, &[]), ["gradle .", "maven both", "gradle plugin"]);
}
