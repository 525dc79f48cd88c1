use super::*;

/// The virtualenvs of a Python that is watched with a trace function, and of one with `sys.monitoring`.
const PYTHONS: [&str; 2] = ["pytest", "pytest-new"];

/// It depends on everything, so it is outside the project's `testpaths` until a test needs it.
const CHILD: &str = include_str!("../../fixtures/changed/python/test_child.py");

fn recorded(venv: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::copy_of("tests/fixtures/changed/python");
    std::os::unix::fs::symlink(tools().join(venv), project.path(".venv")).unwrap();
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    assert_eq!(project.verdict(&["--changed"])["status"], "passed");
    project
}

#[test]
fn an_edit_of_a_body_selects_the_tests_that_entered_it() {
    for venv in PYTHONS {
        let project = recorded(venv, &[]);
        assert_eq!(project.verdict(&["--changed"])["left-out"], 9);
        project.replace("shop/prices.py", "    return sum", "    # Lines below move.\n    return 0 + sum");
        assert_eq!(changed(&project), ["test_total"]);
        project.replace("shop/prices.py", "-price", "price");
        let verdict = project.verdict(&["--changed", "--explain"]);
        assert_eq!(failed_ids(&verdict), ["tests/test_cart.py/test_refund"]);
        let why = "ran, without 2 of its tests: the function at shop/prices.py:12 has changed";
        assert!(verdict["explain"].to_string().contains(why), "{verdict:#}");
    }
}

#[test]
fn a_test_whose_name_has_gone_is_not_counted_as_left_out() {
    let text = "import time, pytest\n@pytest.mark.parametrize('at', [time.time()])\ndef test_now(at): pass\n";
    let project =
        recorded("pytest", &[("tests/test_now.py", &format!("{text}def test_other():\n    pass\n"))]);
    project.replace("tests/test_now.py", "    pass", "    len([])");
    let verdict = project.verdict(&["--changed"]);
    assert_eq!([&verdict["passed"], &verdict["left-out"]], [2, 9]);
    assert_eq!(project.verdict(&["--changed"])["left-out"], 11);
}

#[test]
fn tests_that_are_left_out_are_made_only_if_a_plugin_or_an_argument_needs_them() {
    let test = "import pytest
def noting(cls, parent, make=pytest.Function.from_parent.__func__, **rest):
    if cls is pytest.Function: print(rest['name'], file=open('../made', 'a'))
    return make(cls, parent, **rest)
pytest.Function.from_parent = classmethod(noting)
def test_edited():
    len([])
def test_same(): pass
@pytest.mark.parametrize('n', [1, 2])
def test_each(n): pass
class TestIt:
    def test_same(self): pass
";
    let few = "test_edited test_each[1] test_each[2]";
    let all = "test_edited test_same test_each[1] test_each[2] test_same";
    let names = ["test_edited", "test_same", "test_each", "TestIt"]
        .map(|var| format!("--arg=tests/test_a.py::{var}"));
    for (conftest, args, made) in [
        ("", Vec::new(), few),
        ("def pytest_collection_modifyitems(): pass", Vec::new(), all),
        ("def pytest_pycollect_makeitem(): pass", Vec::new(), all),
        ("", names.iter().map(String::as_str).collect(), all),
    ] {
        let project = recorded("pytest-new", &[("tests/test_a.py", test), ("conftest.py", conftest)]);
        let args = [&["--changed"], &args[..]].concat();
        let before = project.verdict(&args);
        let count = before["passed"].as_u64().unwrap() + before["left-out"].as_u64().unwrap_or(0);
        project.replace("tests/test_a.py", "len([])", "len([1])").write("../made", "");
        let verdict = project.verdict(&args);
        assert_eq!([&verdict["passed"], &verdict["left-out"]], [1, count - 1], "{verdict:#}");
        assert_eq!(Vec::from_iter(project.read("../made").lines()).join(" "), made);
        assert_eq!(project.verdict(&args)["left-out"], count);
    }
}

#[test]
fn a_test_with_a_hidden_parameter_does_not_take_the_others_with_it() {
    let test = "import pytest
def two():
    return 2
@pytest.mark.parametrize('n', [pytest.param(1, id=pytest.HIDDEN_PARAM), 2])
def test_each(n): assert n == 1 or two() == 2";
    let project = recorded("pytest-new", &[("tests/test_a.py", test)]);
    let verdict = project.replace("tests/test_a.py", "return 2", "return 22").verdict(&["--changed"]);
    assert_eq!(failed_ids(&verdict), ["tests/test_a.py/test_each[2]"]);
}

#[test]
fn a_hook_in_a_test_file_sees_the_tests_that_are_left_out() {
    let test = "seen = []
def pytest_generate_tests(metafunc): seen.append(metafunc)
def test_same(): pass
def test_edited():
    assert len(seen) == 2
";
    let project = recorded("pytest-new", &[("tests/test_a.py", test)]);
    let verdict = project.replace("tests/test_a.py", "== 2", "== 1 + 1").verdict(&["--changed"]);
    assert_verdict(&verdict, "passed", [1, 0, 0]);
}

#[test]
fn pytests_memory_of_its_last_run_hides_no_test() {
    let test = "def one():\n    return 1\ndef test_a(): assert one() > 0\ndef test_b(): assert one() == 1\n";
    for option in ["--arg=--lf", "--arg=--stepwise"] {
        let project = recorded("pytest-new", &[("tests/test_a.py", test)]);
        for (old, new, failed) in [("return 1", "return 22", 1), ("return 22", "return 0", 2)] {
            let verdict = project.replace("tests/test_a.py", old, new).verdict(&["--changed", option]);
            assert_eq!(verdict["failed"], failed, "{option}: {verdict:#}");
        }
    }
}

#[test]
fn what_one_test_leaves_for_others_counts_for_all() {
    for venv in PYTHONS {
        let project = recorded(venv, &[]);
        // In a memoised function, in hand-written caches and in a fixture of the session.
        for body in ["return 2", "return 3", "return 4", "return 9"] {
            project.replace("shop/prices.py", body, &format!("{body} + 0"));
            assert!(changed(&project).contains(&"test_later_to_ask".into()), "{body}");
        }
    }
}

#[test]
fn what_runs_as_a_test_imports_a_module_counts_for_all_unless_the_module_is_gone_with_the_test() {
    let test = "import importlib, sys, shop
def load(name): return importlib.import_module(name).RATE
def test_first():
    assert load('stays') + load('shop.held') + load('outer') + load('gone')
    for name in ['gone', 'shop.held', 'inner']: del sys.modules[name]
def test_later():
    from shop import held
    assert [load('stays'), held.RATE, load('outer')] == [2, 3, 4]";
    let names = ["gone", "stays", "shop/held", "inner"];
    let rates = String::from_iter((1..=4).map(|at| format!("def rate{at}():\n    return {at}\n")));
    let modules = names
        .iter()
        .zip(1..)
        .map(|(name, at)| (format!("{name}.py"), format!("import shop.rates\nRATE = shop.rates.rate{at}()")));
    let modules = Vec::from_iter(modules);
    let mut files = Vec::from_iter(modules.iter().map(|(file, text)| (&**file, &**text)));
    files.extend([
        ("outer.py", "from inner import RATE"),
        ("shop/rates.py", &rates),
        ("tests/test_a.py", test),
    ]);
    for venv in PYTHONS {
        let project = recorded(venv, &files);
        assert_eq!(changed(project.replace("shop/rates.py", "return 1", "return 11")), ["test_first"]);
        for at in 2..=4 {
            let (right, wrong) = (format!("return {at}"), format!("return -{at}"));
            let verdict = project.replace("shop/rates.py", &right, &wrong).verdict(&["--changed"]);
            assert_eq!(failed_ids(&verdict), ["tests/test_a.py/test_later"], "{venv}: {wrong}");
            project.replace("shop/rates.py", &wrong, &right).shell("rm -r .verdikt; verdikt --changed");
        }
    }
}

#[test]
fn a_function_counts_for_all_if_its_result_is_kept_after_one_test_has_entered_it() {
    let rates = "import concurrent.futures, functools, importlib, sys
POOL = concurrent.futures.ThreadPoolExecutor(1)
POOL.submit(int).result()
def rate():
    return 1
@functools.lru_cache
def kept():
    return rate()
@functools.lru_cache
def imported():
    from settings import RATE
    return RATE
def helper():
    return __import__('settings').RATE
@functools.lru_cache
def helped():
    return helper()
load = importlib.import_module
@functools.lru_cache
def aliased():
    return load('settings').RATE
@functools.lru_cache
def looked_up():
    return next(sys.modules[name].RATE for name in ['settings'])";
    let cases = [
        ("import settings, app; del sys.modules['settings']", "__import__('app').RATE"),
        ("import settings; rates.imported(); del sys.modules['settings']", "rates.imported()"),
        ("import settings; rates.helped(); del sys.modules['settings']", "rates.helped()"),
        ("import settings; rates.aliased(); del sys.modules['settings']", "rates.aliased()"),
        ("import settings; rates.looked_up(); del sys.modules['settings']", "rates.looked_up()"),
        ("rates.rate(); rates.POOL.submit(rates.kept).result()", "rates.kept()"),
    ];
    for (first, later) in cases {
        let test =
            format!("import sys, rates\ndef test_first(): {first}\ndef test_later(): assert {later} == 1");
        let files = [
            ("rates.py", rates),
            ("settings.py", "import rates\nRATE = rates.rate()"),
            ("app.py", "from settings import RATE"),
            ("tests/test_a.py", &test),
        ];
        for venv in PYTHONS {
            let project = recorded(venv, &files);
            let verdict = project.replace("rates.py", "return 1", "return 22").verdict(&["--changed"]);
            assert_eq!(failed_ids(&verdict), ["tests/test_a.py/test_later"], "{venv}: {first}");
        }
    }
}

#[test]
fn files_folders_and_variables_select_the_tests_that_looked_at_them() {
    let project = recorded("pytest-new", &[(".gitignore", "*.txt")]);
    for (edit, undo, var) in [
        ("echo 0 >tax.txt", "echo 20 >tax.txt", "test_tax"),
        ("touch closed", "rm closed", "test_is_open"),
        ("touch shop/a.coupon", "rm shop/a.coupon", "test_no_coupons"),
        ("export CURRENCY=GBP", "", "test_currency"),
    ] {
        let verdict =
            aside(&project, || project.shell(&format!("{edit}; verdikt --changed --format verdict")))
                .verdict();
        assert_eq!(failed_ids(&verdict), [format!("tests/test_till.py/{var}")]);
        assert_verdict(&verdict, "failed", [0, 1, 0]);
        project.shell(undo);
    }
}

#[test]
fn an_edit_outside_bodies_selects_all_that_loaded_the_file_and_its_users_first() {
    let project = recorded("pytest-new", &[("tests/test_a.py", "def test_a(): pass")]);
    project.replace("shop/prices.py", "discount=0", "discount=False");
    let all = changed(&project);
    assert_eq!((all.len(), &*all[0]), (10, "test_total"));
    project.write("tests/test_a.py", "def test_a(): pass\ndef test_b(): pass");
    assert_eq!(
        changed(project.write("tests/test_new.py", "def test_new(): pass")),
        ["test_new", "test_a", "test_b"]
    );
    // Only all the files together show what one does to the others.
    project.write("tests/test_a.py", "import os\nos.environ['CURRENCY'] = 'GBP'");
    assert_eq!(failed_ids(&project.verdict(&["--changed"])), ["tests/test_till.py/test_currency"]);
}

#[test]
fn code_that_no_test_has_entered_can_still_break_them() {
    let project = recorded("pytest-new", &[]);
    assert_seen(
        &project,
        "sed -i 's/return None/return None None/' shop/prices.py",
        "sed -i 's/None None/1/' shop/prices.py",
    );
    assert_seen(&project, "echo 'raise Exception' >conftest.py", "rm conftest.py");
}

#[test]
fn libraries_child_processes_and_imported_test_files_count() {
    let library = "import sys\nsys.path.append('../site-packages')\nimport lib\nfrom test_base import ONE\ndef test_lib(): assert lib.ONE == ONE";
    let files = [
        ("tests/test_child.py", CHILD),
        ("tests/test_lib.py", library),
        ("tests/test_base.py", "ONE = 1"),
        ("../site-packages/lib.py", "ONE = 1"),
    ];
    let project = recorded("pytest-new", &files);
    project.replace("shop/report.py", "Sales", "Losses");
    assert_verdict(&project.verdict(&["--changed"]), "failed", [0, 1, 0]);
    project.replace("shop/report.py", "Losses", "Sales");
    assert_seen(&project, "echo 'ONE = 22' >../site-packages/lib.py", "echo 'ONE = 22' >tests/test_base.py");
    assert!(changed(project.write("tests/test_base.py", "ONE = 333")).contains(&"test_lib".into()));
}

#[test]
fn a_test_that_was_skipped_or_deselected_has_not_passed() {
    let project =
        recorded("pytest-new", &[("tests/test_later.py", "import pytest\ndef test_later(): pytest.skip()")]);
    assert_eq!(changed(&project), ["test_later"]);
    for args in [["--include", "slow"], ["--var", "tests/test_till.py/test_stocktaking"]] {
        let verdict = aside(&project, || project.verdict(&[&args[..], &["--changed"]].concat()));
        assert_verdict(&verdict, "failed", [0, 1, 0]);
    }
}

#[test]
fn the_workers_of_xdist_record_too() {
    let project =
        recorded("pytest-plugins", &[("verdikt.toml", "[[suite]]\nframework = 'pytest'\nargs = ['-n2']")]);
    project.replace("shop/prices.py", "-price", "price");
    assert_verdict(&project.verdict(&["--changed"]), "failed", [0, 1, 0]);
}

#[test]
fn no_mutant_of_a_sample_is_missed() {
    let project = recorded("pytest-new", &[("tests/test_child.py", CHILD)]);
    let script = checkout().join("scripts/bench/mutants.py");
    let ran: Ran = project.command("python3").arg("-B").arg(script).args([".", "8"]).output().unwrap().into();
    assert!(ran.code == 0 && ran.stdout.contains(" of 8 caught") && !ran.stdout.starts_with('0'), "{ran:#?}");
}

#[test]
fn a_save_during_a_run_is_not_taken_for_what_the_tests_saw() {
    let saves = "import os\ndef test_z(): os.system('test -e ../saved || { touch ../saved; sed -i s/-price/+price/ shop/prices.py; }')";
    let project = recorded("pytest-new", &[("tests/test_z.py", saves)]);
    assert_eq!(failed_ids(&project.verdict(&["--changed"])), ["tests/test_cart.py/test_refund"]);
}

#[test]
fn modules_count_whole_where_coverage_has_taken_the_trace_function() {
    let project = recorded(
        "pytest-checks",
        &[("verdikt.toml", "[[suite]]\nframework = 'pytest'\nargs = ['--cov=shop']")],
    );
    project.replace("shop/prices.py", "-price", "price");
    assert_eq!(failed_ids(&project.verdict(&["--changed"])), ["tests/test_cart.py/test_refund"]);
}
