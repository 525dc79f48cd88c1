//! What is particular to unittest and Django. tests/conformance has what all frameworks share.

use crate::support::results::Results;
use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::json;

const PASSING: &str = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n";

fn with_venv(project: Project, name: &str) -> Project {
    std::os::unix::fs::symlink(crate::support::tools().join(name), project.path(".venv")).unwrap();
    project
}

fn site() -> Project {
    let project = with_venv(Project::new(), "django");
    project.copy("tests/fixtures/unittest/site", "site").write("requirements.txt", "django");
    project
}

fn frameworks(project: &Project) -> Vec<String> {
    let sources = project.verdikt(&["--format", "events"]).events("source-start");
    let mut names = Vec::from_iter(sources.iter().filter_map(|one| one["suite"]["framework"].as_str()));
    names.dedup();
    names.into_iter().map(String::from).collect()
}

#[test]
fn each_kind_of_outcome_is_reported() {
    let project = with_venv(Project::copy_of("tests/fixtures/unittest/outcomes"), "django");
    let run = Results::of(&project, &[]);
    assert_verdict(&run.verdict, "failed", [2, 6, 3]);
    run.assert("test_subtests", json!({"assertions": [{"context": "(n=0)"}, {"context": "(n=2)"}]}));
    run.assert("test_expected", json!({"outcome": "skipped", "reason": "expected failure"}));
    run.assert("test_unexpected", json!({"outcome": "failed"}));
    run.assert("test_exits", json!({"outcome": "errored"}));
    run.assert("test_runs_a_suite", json!({"outcome": "passed"}));
    run.assert("test_sees_no_probe", json!({"outcome": "passed"}));
    let error = json!({"fixture": true, "context": "setUpClass", "error": "OSError: no database"});
    run.assert("Broken::test_two", json!({"outcome": "errored", "assertions": [error]}));
    run.assert("Absent::test_one", json!({"outcome": "skipped", "reason": "no printer"}));
    run.assert("test_optional.py/(module)", json!({"outcome": "skipped"}));
    run.assert("double", json!({"outcome": "failed"}));
}

#[test]
fn a_failed_teardown_stays_red_and_an_exit_outside_a_test_is_an_error() {
    let project = with_venv(Project::new(), "django");
    project.write("test_b.py", PASSING);
    project.write("test_a.py", format!("{PASSING}def tearDownModule(): raise OSError('still open')"));
    for args in [&["--retries", "1"][..], &["retest"]] {
        assert_eq!(failed_ids(&project.verdict(args)), ["test_a.py/A::test_a"]);
    }
    for exit in ["def setUpModule(): raise SystemExit(0)", "import os; os._exit(0)"] {
        project.write("test_a.py", format!("{PASSING}{exit}"));
        assert_verdict(&project.verdict(&[]), "error", [1, 0, 0]);
    }
    project.write("test_a.py", PASSING);
    assert_eq!(project.verdict(&["--arg=-k", "--arg=nothing"])["status"], "no-tests");
}

#[test]
fn every_test_file_is_reached_whatever_its_folder_and_name() {
    let project = with_venv(Project::new(), "django");
    project.write("setup.py", "").write("src/shop/__init__.py", "");
    let files = ["src/shop/tests.py", "tests/deep/test_a.py", "tests/pay_test.py", "tests/test_a.py"];
    files.iter().for_each(|file| _ = project.write(file, PASSING));
    let run = Results::of(&project, &[]);
    assert_verdict(&run.verdict, "passed", [4, 0, 0]);
    assert_eq!(run.ids(), files.map(|file| format!("{file}/A::test_a")));
    assert_verdict(&project.verdict(&["tests/deep/test_a.py:3"]), "passed", [1, 0, 0]);
}

#[test]
fn pytest_is_preferred_where_it_is_installed_or_needed() {
    assert_eq!(frameworks(with_venv(Project::new(), "pytest").write("test_a.py", PASSING)), ["pytest"]);
    let bare = with_venv(Project::new(), "pytest");
    assert_eq!(frameworks(bare.write("app/tests.py", PASSING)), ["unittest"]);
    assert_eq!(frameworks(bare.write("test_a.py", PASSING)), ["pytest"]);
    let project = with_venv(Project::new(), "django");
    assert_eq!(frameworks(project.write("test_a.py", PASSING)), ["unittest"]);
    for hidden in ["def test_b(): assert False", "class TestB:\n    def test_b(self): assert False"] {
        assert_error(&project.write("test_b.py", hidden).verdict(&[]), "No module named pytest");
    }
    assert_eq!(frameworks(site().write("pytest.ini", "[pytest]")), ["pytest"]);
}

#[test]
fn a_script_of_the_projects_own_is_followed_and_its_sitecustomize_still_loads() {
    let project = with_venv(Project::new(), "django").with_env("PYTHONPATH", "lib");
    project.write("lib/sitecustomize.py", "import sys; sys.is_customised = True");
    project.write("run.py", format!("import sys; assert sys.is_customised\n{PASSING}unittest.main()"));
    project
        .write("verdikt.toml", "[[suite]]\nframework = 'unittest'\ncommand = ['.venv/bin/python', 'run.py']");
    assert_verdict(&project.verdict(&["--var", "run.py/A::test_a"]), "passed", [1, 0, 0]);
}

#[test]
fn django_runs_under_its_own_runner_and_settings() {
    let project = site();
    assert_eq!(frameworks(&project), ["django"]);
    assert_verdict(&project.verdict(&["site/shop/tests.py"]), "passed", [1, 0, 0]);
    project.write("site/leak", "");
    assert_eq!(project.verdict(&[])["status"], "error");
    project.replace("site/settings.py", "\"shop\"", "\"nowhere\"");
    assert_error(&project.verdict(&[]), "No module named 'nowhere'");
}

#[test]
fn a_breakpoint_has_the_terminal_in_an_interactive_run() {
    let project = with_venv(Project::new(), "django");
    project.write("test_a.py", PASSING.replace("pass", "breakpoint(); pass"));
    let ran = project.pipe("p 6 * 7\nc\n", "verdikt", &["--interactive"]);
    assert!(ran.code == 0 && ran.stderr.contains("(Pdb) 42"), "{ran:#?}");
}

#[test]
fn a_file_that_discovery_would_pass_over_is_run_or_reported() {
    let project = with_venv(Project::new(), "django");
    project.write("setup.py", "").write("test_a.py", PASSING);
    project.write("more/test_b.py", "import test_a\nclass TestAgain(test_a.A): pass");
    assert_verdict(&project.verdict(&[]), "passed", [2, 0, 0]);
    assert_error(&project.write("test-c.py", PASSING).verdict(&[]), "such as test-c.py");
}

#[test]
fn a_finished_test_is_freed_and_an_inner_suite_runs_once() {
    let project = with_venv(Project::new(), "django");
    let later = "    def test_b(self): pass
    def test_c(self): assert not any(isinstance(it, A) and it.id().endswith('_a') for it in gc.get_objects())";
    project.write("setup.py", "").write("test_a.py", format!("import gc\n{PASSING}{later}"));
    project.write("inner/setup.py", "").write("inner/__init__.py", "").write("inner/test_b.py", PASSING);
    assert_verdict(
        &project.with_env("VIRTUAL_ENV", crate::support::tools().join("django")).verdict(&[]),
        "passed",
        [4, 0, 0],
    );
}
