//! What is particular to pytest. tests/conformance has what all frameworks share.

use crate::support::results::Results;
use crate::support::{Project, assert_error, assert_verdict, failed_ids};
use serde_json::json;

const FLAKY: &str = "\
import os

def test_flaky():
    seen = os.path.exists('seen')
    open('seen', 'w').close()
    assert seen
";

/// Gives the project one of the virtualenvs of scripts/setup/python.sh.
fn with_venv(project: Project, name: &str) -> Project {
    std::os::unix::fs::symlink(crate::support::tools().join(name), project.path(".venv")).unwrap();
    project
}

fn with_files(venv: &str, files: &[(&str, &str)]) -> Project {
    let project = with_venv(Project::new(), venv);
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    project
}

fn assert_outcomes(run: &Results) {
    assert_verdict(&run.verdict, "failed", [1, 9, 4]);
    let error = json!({"fixture": true, "error": "RuntimeError: still open", "line": 10});
    run.assert("test_teardown", json!({"outcome": "errored", "assertions": [error]}));
    run.assert("test_xfail", json!({"outcome": "skipped", "reason": "expected failure: known"}));
    run.assert("test_strict_xpass", json!({"outcome": "failed", "line": 22}));
    let compared = json!({"message": "the totals differ", "expected": "[1, 3]", "actual": "[1, 2]"});
    run.assert("test_message", json!({"assertions": [compared]}));
    run.assert("test_caught_comparison", json!({"assertions": [{"expected": null, "line": 34}]}));
    run.assert("test_helper", json!({"assertions": [{"message": "bad 1", "line": 43}]}));
    run.assert("test_sees_no_probe", json!({"outcome": "passed"}));
    let compared = json!({"expected": "{'a': 2}", "actual": "{'a': 1}", "line": 58});
    run.assert("Cart::test_equal", json!({"assertions": [compared]}));
    run.assert("Cart::test_subtests", json!({"assertions": [{"context": "(n=0)"}, {"context": "(n=2)"}]}));
    run.assert("Cart::test_expected", json!({"outcome": "skipped"}));
    run.assert("test_unknown_fixture", json!({"assertions": [{"message": "fixture 'nothing' not found"}]}));
    run.assert("double", json!({"assertions": [{"expected": "5", "actual": "4", "line": 76}]}));
    assert!(run.ids().contains(&"test_optional.py/(module)".into()));
}

#[test]
fn each_kind_of_outcome_is_reported_under_the_projects_own_settings() {
    let project = with_venv(Project::copy_of("tests/fixtures/pytest/outcomes"), "pytest");
    assert_outcomes(&Results::of(&project, &[]));
    assert!(project.read("report.xml").contains("test_teardown"));
    assert_eq!(Results::of(&project, &["--include", "slow"]).ids(), ["test_outcomes.py/test_slow"]);
}

#[test]
fn xdist_workers_select_and_report_alike() {
    let project = with_venv(Project::copy_of("tests/fixtures/pytest/outcomes"), "pytest-plugins");
    project.replace("pytest.ini", "addopts =", "addopts = -n 2");
    assert_outcomes(&Results::of(&project, &[]));
    assert!(project.read("report.xml").contains("test_teardown"));
    assert_verdict(&project.verdict(&["-f", "Cart::"]), "failed", [0, 2, 1]);
}

#[test]
fn a_crashed_xdist_worker_errors_one_test_and_a_load_error_is_told_once() {
    let tests =
        "import os, pytest\n@pytest.mark.parametrize('n', range(6))\ndef test_n(n): n == 2 and os._exit(0)";
    let project = with_files("pytest-plugins", &[("test_a.py", tests), ("test_b.py", "\nimport nowhere")]);
    let verdict = project.verdict(&["--arg=-n2"]);
    assert_verdict(&verdict, "error", [5, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["test_b.py", "test_a.py/test_n[2]"]);
    assert_eq!(verdict["failures"][0]["line"], 2);
}

#[test]
fn a_pass_on_a_retry_is_flaky_whoever_retries() {
    for retries in ["--retries=1", "--arg=--reruns=1"] {
        let verdict = with_files("pytest-plugins", &[("test_a.py", FLAKY)]).verdict(&[retries]);
        assert_verdict(&verdict, "passed", [1, 0, 0]);
        assert_eq!(verdict["flaky"], 1);
    }
}

#[test]
fn a_shared_fixtures_teardown_is_blamed_on_a_test_that_uses_it() {
    let tests = "import pytest
@pytest.fixture(scope='session')
def db():
    yield
    raise OSError('still open')
@pytest.fixture(scope='module')
def queue(request): request.addfinalizer(lambda: 1 / 0)
@pytest.fixture(scope='module', params=[1, 2])
def port(request):
    yield
    assert request.param == 2
def test_port(port): pass
def test_db(db): pass
def test_queue(queue): pass
def test_last(): pass";
    let project = with_files("pytest", &[("test_a.py", tests)]);
    let failed = |args: &[&str]| failed_ids(&project.verdict(args)).join(" ").replace("test_a.py/test_", "");
    assert_eq!(failed(&["--arg=-k", "--arg=not port"]), "db queue");
    assert_eq!(failed(&["retest"]), "db queue");
    assert_eq!(failed(&["-f", "port", "--retries", "1"]), "port[1] port[2]");
}

#[test]
fn the_projects_own_stop_at_a_failure_is_no_error() {
    let tests = "import os, pytest\n@pytest.mark.parametrize('n', range(20))\ndef test_n(n): assert n or os.path.exists('mended')";
    for options in ["-x", "-x -n 1"] {
        let settings = format!("[pytest]\naddopts = {options}");
        let project = with_files("pytest-plugins", &[("pytest.ini", &settings), ("test_a.py", tests)]);
        let verdict = project.verdict(&[]);
        assert_eq!((&verdict["status"], &verdict["failed"]), (&json!("failed"), &json!(1)), "{verdict:#}");
        let left = 20 - verdict["passed"].as_u64().unwrap();
        assert_verdict(&project.write("mended", "").verdict(&["retest"]), "passed", [left, 0, 0]);
    }
}

#[test]
fn the_files_that_a_stop_keeps_from_being_collected_stay_outstanding() {
    let files = [
        ("pytest.ini", "[pytest]\naddopts = -x"),
        ("test_a.py", "import nope"),
        ("test_b.py", "def test_b(): pass"),
    ];
    let project = with_files("pytest", &files);
    assert_error(&project.verdict(&[]), "nope");
    assert_verdict(
        &project.write("test_a.py", "def test_a(): pass").verdict(&["retest"]),
        "passed",
        [2, 0, 0],
    );
}

#[test]
fn an_exit_at_import_or_through_pytest_spares_the_other_tests() {
    let quits = "import pytest\ndef test_quits(): pytest.exit('bye', 0)\ndef test_next(): pass";
    let project = with_files("pytest", &[("test_a.py", "import os; os._exit(0)"), ("test_b.py", quits)]);
    let verdict = project.verdict(&[]);
    assert_verdict(&verdict, "error", [1, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["test_a.py", "test_b.py/test_quits"]);
}

#[test]
fn a_test_that_was_only_set_up_has_not_passed() {
    let project = with_files("pytest", &[("test_cart.py", "def test_adds():\n    assert 0\n")]);
    for flag in ["--arg=--setup-only", "--arg=--setup-plan"] {
        assert_eq!(project.verdict(&[flag])["status"], "no-tests");
    }
}

#[test]
fn a_broken_conftest_is_located() {
    let files = [("tests/conftest.py", "\n\n1 / 0"), ("tests/test_a.py", "def test_a(): pass")];
    let verdict = with_files("pytest", &files).verdict(&[]);
    assert_error(&verdict, "ZeroDivisionError");
    let failure = &verdict["failures"][0];
    assert_eq!((&failure["file"], &failure["line"]), (&json!("tests/conftest.py"), &json!(3)));
}

#[test]
fn a_monorepo_runs_each_test_once_under_its_own_settings() {
    let project = with_venv(Project::copy_of("tests/fixtures/pytest/monorepo"), "pytest");
    let (own, plain) =
        ("packages/own/tests/test_own.py/check_own", "packages/plain/tests/test_plain.py/test_plain");
    let (top, tool) = ("tests/test_top.py/test_top", "tools/test_tool.py/test_tool");
    assert_eq!(Results::of(&project, &["-j", "2"]).ids(), [own, plain, top, tool]);
    // A package that the top no longer collects is a suite of its own, and a loose script is not.
    project.replace("pyproject.toml", "ini_options]", "ini_options]\ntestpaths = ['tests']");
    assert_eq!(Results::of(&project, &[]).ids(), [own, plain, top]);
}

#[test]
fn retest_reaches_a_file_outside_testpaths_and_loads_no_other() {
    let files = [
        ("pytest.ini", "[pytest]\ntestpaths = tests"),
        ("tests/test_a.py", "raise SystemError"),
        ("extra/[b]/test_b.py", "def test_b(): assert 0, 'lone \\ud800'"),
    ];
    let project = with_files("pytest", &files);
    assert_verdict(&project.verdict(&["extra/[b]/test_b.py"]), "failed", [0, 1, 0]);
    assert_verdict(&project.verdict(&["retest"]), "failed", [0, 1, 0]);
}

#[test]
fn a_script_that_is_only_named_like_a_test_is_no_suite() {
    let project = with_files("pytest", &[("test_connection.py", "open('ran', 'w')")]);
    assert_eq!(project.verdict(&[])["status"], "no-tests");
    assert!(!project.path("ran").exists());
}

fn fixture(name: &str) -> Project {
    with_venv(Project::copy_of(&format!("tests/fixtures/pytest/{name}")), "pytest-checks")
}

#[test]
fn a_coverage_threshold_is_checked_on_the_whole_and_is_a_result_of_its_own() {
    let project = fixture("coverage");
    assert_verdict(&project.verdict(&["test_negative.py"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["-j2"]), "passed", [2, 0, 0]);
    assert!(project.read("coverage.json").contains(r#""percent_covered": 100.0"#));
    assert!(project.path(".coverage").exists());

    project.replace("test_positive.py", "sign(2)", "sign(-2)");
    for args in [&[][..], &["-j2"], &["--arg=-n2"]] {
        let verdict = project.verdict(args);
        assert_eq!(failed_ids(&verdict), ["test_positive.py/test_positive", "(suite)/(coverage)"]);
        assert_eq!(verdict["failures"][1]["message"], "total coverage is 75.00%, and must be 100%");
    }
    project.replace("test_positive.py", "== 1", "== -1");
    assert_eq!(failed_ids(&project.verdict(&["retest"])), ["(suite)/(coverage)"]);
    project.write("test_zero.py", "import signs\ndef test_zero(): assert signs.sign(0) == 1");
    assert_verdict(&project.verdict(&["retest"]), "passed", [3, 0, 0]);
    assert_ne!(project.verdict(&["retest"])["status"], "failed");
}

#[test]
fn a_session_hook_that_fails_the_run_is_a_result_that_no_retry_clears() {
    for (deed, reason) in [
        ("session.exitstatus = 1", "conftest's pytest_sessionfinish set `session.exitstatus` to 1"),
        ("session.exitstatus = 5", "set `session.exitstatus` to 5"),
        ("raise OSError('leaked')", "leaked"),
        ("pytest.exit('leaked', 3)", "leaked"),
    ] {
        let hook =
            format!("import pytest\ndef pytest_sessionfinish(session, exitstatus):\n  if exitstatus: {deed}");
        let verdict =
            with_files("pytest", &[("conftest.py", &hook), ("test_a.py", FLAKY)]).verdict(&["--retries=1"]);
        assert_verdict(&verdict, "failed", [1, 1, 0]);
        let failure = &verdict["failures"][0];
        assert_eq!((failed_ids(&verdict), &failure["line"]), (vec!["(suite)/(session)"], &json!(3)));
        assert!(failure["message"].as_str().unwrap().contains(reason), "{verdict:#}");
    }
}

#[test]
fn a_hook_that_checks_only_a_whole_green_session_is_reached_by_a_retry() {
    let hook = "def pytest_sessionfinish(session, exitstatus):\n  if not exitstatus and session.testscollected > 1: session.exitstatus = 1";
    let files = [("conftest.py", hook), ("test_a.py", FLAKY), ("test_b.py", "def test_b(): pass")];
    let verdict = with_files("pytest", &files).verdict(&["--retries=1"]);
    assert_verdict(&verdict, "failed", [2, 1, 0]);
    assert_eq!(failed_ids(&verdict), ["(suite)/(session)"]);
}

#[test]
fn a_retry_does_not_hide_what_a_session_fixture_finds_at_its_end() {
    let check = "\
import pytest
@pytest.fixture(scope='session', autouse=True)
def leaks():
  yield (found := [])
  assert not found";
    let leaky = "def test_a(leaks): leaks.append(1)";
    let files = [("conftest.py", check), ("test_a.py", leaky), ("test_b.py", "def test_b(): pass")];
    assert_verdict(&with_files("pytest", &files).verdict(&["--retries=1"]), "failed", [1, 1, 0]);
}

#[test]
fn syrupy_explains_its_failures_and_misses_no_snapshots_in_a_part() {
    let project = fixture("snapshots");
    for args in [&["-j2"][..], &["-j2", "test_a.py", "test_b.py"], &["--shard", "1/2"], &["-f", "test_a"]] {
        assert_eq!(project.verdict(args)["status"], "passed", "{args:?}");
    }
    let verdict = project.replace("test_a.py", "3", "4").verdict(&[]);
    assert_eq!(failed_ids(&verdict), ["test_a.py/test_a"]);
    let message = verdict["failures"][0]["message"].as_str().unwrap();
    assert!(message.contains("-   'price': 3,") && message.contains("+   'price': 4,"), "{message}");

    // Its snapshot is now unused.
    project.write("test_a.py", "def test_other(): pass");
    for args in [&[][..], &["-j2"]] {
        assert_eq!(failed_ids(&project.verdict(args)), ["(suite)/(session)"]);
    }
}

#[test]
fn a_line_selects_its_own_test_or_class_and_no_other() {
    let project = with_venv(Project::copy_of("tests/fixtures/pytest/lines"), "pytest");
    let at = |line: u32| {
        let ids = Results::of(&project, &[&format!("test_lines.py:{line}")]).ids();
        ids.join(" ").replace("test_lines.py/", "").replace("TestCart::", "")
    };
    assert_eq!([at(12), at(14)], ["test_replaced"; 2]);
    assert_eq!([at(18), at(23)], ["test_total[1] test_total[2]"; 2]);
    assert_eq!(at(17), "test_empty test_total[1] test_total[2]");
    assert_eq!([at(5), at(29)], [""; 2]);
}

#[test]
fn a_file_that_is_linked_from_outside_is_selected_by_its_link() {
    let outside = Project::new();
    outside.write("checks.py", "def test_a():\n    assert 1 == 2");
    let project = with_files("pytest", &[("pytest.ini", "")]);
    std::os::unix::fs::symlink(outside.path("checks.py"), project.path("test_linked.py")).unwrap();
    for path in ["test_linked.py", "test_linked.py:2"] {
        assert_eq!(failed_ids(&project.verdict(&[path])), ["test_linked.py/test_a"]);
    }
}

#[test]
fn the_root_is_importable_only_where_it_is_for_the_projects_own_command() {
    let project =
        with_files("pytest", &[("shop.py", ""), ("tests/test_a.py", "import shop\ndef test_a(): pass")]);
    assert_error(&project.verdict(&[]), "set `pythonpath`");
    project.write(
        "verdikt.toml",
        "[[suite]]\nframework = 'pytest'\ncommand = ['.venv/bin/python', '-m', 'pytest']",
    );
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
}

#[test]
fn a_timeout_ends_a_process_that_lingers() {
    let test = "import threading, time\ndef test_a(): threading.Thread(target=time.sleep, args=[60]).start()";
    let verdict = with_files("pytest", &[("test_a.py", test)]).verdict(&["--timeout", "2"]);
    assert_error(&verdict, "their process was still running after 2 s");
    assert_eq!(verdict["passed"], 1);
}

#[test]
fn garbage_can_be_collected_as_pytest_8_4_0_asks_for_it() {
    let test =
        "from _pytest import unraisableexception\ndef test_it(): unraisableexception.gc_collect_harder()";
    assert_verdict(&with_files("pytest", &[("test_a.py", test)]).verdict(&[]), "passed", [1, 0, 0]);
}

#[test]
fn output_is_captured_however_it_was_written() {
    let test = "import os, sys
def test_quiet(capfd): assert capfd.readouterr() == ('', '')
def test_descriptor(capfd):
    os.write(1, b'direct')
    assert [capfd.readouterr().out, capfd.readouterr().out] == ['direct', '']
def test_buffered(capfd):
    sys.stdout.reconfigure(write_through=False)
    sys.stdout.write('held')
    assert capfd.readouterr().out == 'held'
def test_rewound(capfd):
    os.write(2, b'behind')
    os.lseek(2, 0, os.SEEK_SET)
    assert capfd.readouterr().err == 'behind'";
    assert_verdict(&with_files("pytest-old", &[("test_a.py", test)]).verdict(&[]), "passed", [4, 0, 0]);
    // pytest 9.2 itself does not see what is still in a buffer.
    assert_eq!(
        failed_ids(&with_files("pytest", &[("test_a.py", test)]).verdict(&[])),
        ["test_a.py/test_buffered"]
    );
}

#[test]
fn a_test_is_where_pytest_says_it_is() {
    let base = "import functools
def wrapped(test): return functools.wraps(test)(lambda: test())
class Base:
    def test_inherited(self): pass";
    let test = "import pytest, base
def test_plain(): pass
@pytest.mark.parametrize('n', [1])
def test_marked(n): pass
@base.wrapped
def test_wrapped(): pass
class TestIt(base.Base):
    def test_method(self): pass";
    let conftest = "def pytest_runtest_setup(item):
    print(f'{item.location[0]}:{item.location[1] + 1}', file=open('places', 'a'))";
    let project = with_files("pytest", &[("base.py", base), ("test_a.py", test), ("conftest.py", conftest)]);
    let ends = project.verdikt(&["--format", "events"]).events("test-end");
    let places = ends.iter().map(|end| format!("{}:{}\n", end["file"].as_str().unwrap(), end["line"]));
    assert_eq!((ends.len(), places.collect()), (5, project.read("places")));
}
