use crate::*;

const CART: [&str; 3] = ["adds", "refunds", "discounts"];
const STOCK: [&str; 2] = ["counts", "reserves"];
/// It has never passed, so it is never left out.
const SKIPPED: [&str; 1] = ["discounts"];

#[test]
fn only_what_an_edit_reaches_runs_and_the_rest_is_counted() {
    let project = green_shop();
    assert_eq!(run(&project, &["--changed"]).len(), 5);
    let ran = project.verdikt(&["--changed", "--format", "verdict", "--out", "junit=report.xml"]);
    assert_eq!(
        (ran.code, &ran.json()["status"], &ran.json()["left-out"]),
        (0, &"no-tests".into(), &4.into())
    );

    project.replace("lua/stock.lua", "3", "3 --[[ pieces ]]");
    let verdict = project.verdict(&["--changed", "--out", "junit=report.xml"]);
    assert_verdict(&verdict, "passed", [2, 0, 1]);
    assert_eq!(verdict["left-out"], 2);
}

#[test]
fn after_a_plain_run_any_change_selects_everything() {
    let project = green_shop();
    project.write(".gitignore", "*.log\n").verdict(&[]);
    project.write("lua/stock.lua", project.read("lua/stock.lua"));
    assert_eq!(run(&project, &["--changed"]), SKIPPED);
    for edit in [
        "echo 1 >ignored.log",
        "echo 1 >rates.csv",
        "chmod +x rates.csv",
        "echo 2 >rates.csv",
        "mv rates.csv tests",
        "rm tests/rates.csv",
    ] {
        project.shell(&format!("rm -r .verdikt; verdikt; {edit}"));
        assert_eq!(run(&project, &["--changed"]).len(), 5, "{edit}");
    }
}

#[test]
fn a_change_stays_due_until_its_tests_have_all_passed_on_it() {
    let project = green_shop();
    project.verdict(&["--changed"]);
    project.replace("lua/stock.lua", "3", "4");
    assert_verdict(&project.verdict(&["-f", "reserves"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["--changed"]), "failed", [1, 1, 1]);
    assert_verdict(&project.verdict(&["--changed"]), "failed", [0, 1, 1]);
}

#[test]
fn a_revision_is_compared_with_the_working_tree_and_failures_are_added() {
    let project = shop();
    project
        .shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start");
    assert!(run(&project, &["--changed=HEAD"]).is_empty());
    project.replace("lua/stock.lua", "3", "3 --[[ pieces ]]");
    assert_eq!(run(&project, &["--changed=HEAD"]), STOCK);
    project.verdict(&[]);
    assert_eq!(run(&project, &["--changed=HEAD"]), ["refunds", "counts", "reserves"]);
    project.write("new.txt", "");
    assert_eq!(run(&project, &["--changed=HEAD"]), [&CART[..], &STOCK].concat());
    assert_error(&project.verdict(&["--changed=no-such-branch"]), "no-such-branch");
}

#[test]
fn over_random_edits_changed_is_green_exactly_when_a_full_run_would_be() {
    let (project, mut random) = (green_shop(), fastrand::Rng::with_seed(2));
    let (mut left, mut sign) = (3, '+');
    for _ in 0..30 {
        match random.u8(..4) {
            0 => left = random.choice([3, 3, 0, 4]).unwrap(),
            1 => sign = random.choice(['+', '+', '-']).unwrap(),
            2 => _ = project.verdict(&["-f", random.choice(["adds", "counts", "stock", "s"]).unwrap()]),
            _ => _ = project.verdict(&[random.choice(["retest", "--fail-fast"]).unwrap()]),
        }
        project.write("lua/stock.lua", format!("return {{ left = {left} }}"));
        project.write("lua/prices.lua", format!("return {{ total = function(a, b) return a {sign} b end }}"));
        if random.bool() {
            assert_eq!(project.verdikt(&["--changed"]).code == 0, (left, sign) == (3, '+'));
        }
    }
}

#[test]
fn ignore_files_that_git_would_not_obey_hide_no_edit() {
    for setup in [
        "git init -q; echo 'stock.*' >../.gitignore",
        "git init -q ..; echo '*' >../.gitignore",
        "echo lua >.ignore",
    ] {
        let project = green_shop();
        project.shell(&format!("{setup}; verdikt"));
        project.replace("lua/stock.lua", "3", "4");
        assert_eq!(project.verdict(&["--changed"])["status"], "failed", "{setup}");
    }
}

#[test]
fn a_pass_on_a_file_that_was_saved_meanwhile_vouches_for_neither_version() {
    let body = "os.execute('test -e ../fixed || { touch ../fixed; echo 1 >rate; }') assert(io.open('rate'):read('n') == 1)";
    let project = plugin(&[("reads", body)]);
    assert_verdict(&project.write("rate", "2").verdict(&["--changed"]), "passed", [1, 0, 0]);
    assert_verdict(&project.write("rate", "2").verdict(&["--changed"]), "failed", [0, 1, 0]);
}

#[test]
fn a_run_that_skips_every_test_says_so_and_vouches_for_nothing() {
    let project = plugin(&[]);
    project.write("tests/a_test.lua", "describe('a', function() pending('later') end)");
    assert_eq!(project.verdict(&[])["note"], "every test was skipped");
    assert_eq!(run(&project, &["--changed"]), ["later"]);
}

#[test]
fn a_name_that_matches_nothing_is_an_error_even_if_nothing_has_changed() {
    let project = green_shop();
    project.verdict(&[]);
    assert_error(&project.verdict(&["--changed", "--ns", "typo"]), "no namespace typo");
    assert_eq!(project.verdikt(&["--changed", "--ns", "tests/cart_test.lua"]).code, 0);
}

#[test]
fn output_that_is_redirected_into_the_project_is_no_change() {
    let project = green_shop();
    project.shell("verdikt >>log; verdikt --changed --format verdict >>log");
    assert!(project.read("log").contains(r#""left-out":4"#));
}

#[test]
fn one_module_does_not_stand_for_its_suite() {
    let project = command_suite("echo 1..1; test \"$1\" = good && echo ok || echo not ok");
    assert_verdict(&project.verdict(&["--module", "good"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["--changed"]), "failed", [0, 1, 0]);
}

#[test]
fn one_file_of_a_go_package_does_not_stand_for_the_others() {
    let project = Project::new();
    let test =
        |name, body| format!("package app\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ {body} }}");
    project
        .write("go.mod", "module app")
        .write("a_test.go", test("A", ""))
        .write("b_test.go", test("B", "t.Fail()"));
    assert_verdict(&project.verdict(&["a_test.go"]), "passed", [1, 0, 0]);
    assert_verdict(&project.verdict(&["--changed"]), "failed", [1, 1, 0]);
}

#[test]
fn a_suite_that_was_observed_depends_only_on_what_it_used_of_others() {
    let project = Project::new();
    project.copy("tests/fixtures/core", "plugin").replace("plugin/tests/cart_test.lua", "equal(5", "equal(4");
    project.write("app/pytest.ini", "[pytest]\npythonpath = ../lib").write("lib/pytest.ini", "");
    project.write("app/test_app.py", "import rate\ndef test_app(): assert rate.RATE == 1");
    project.write("lib/rate.py", "RATE = 1").write("lib/test_lib.py", "def test_lib(): pass");
    assert_verdict(&project.verdict(&["--changed"]), "passed", [6, 0, 1]);
    project.replace("plugin/lua/stock.lua", "3", "1 + 2");
    assert_eq!(run(&project, &["--changed"]), [&SKIPPED[..], &STOCK].concat());
    assert!(project.verdikt(&["history", "--format", "timings"]).stdout.contains("test_app"));
    let verdict = project.write("lib/rate.py", "RATE = 22").verdict(&["--changed"]);
    assert_eq!(failed_ids(&verdict), ["app/test_app.py/test_app"]);
}

#[test]
fn a_file_deleted_from_a_suite_that_another_requires_selects_both() {
    let project = Project::new();
    project
        .write("app/init.lua", "return {}")
        .write("app/tests/a_test.lua", test_file(&[("app", "require('lib')")]));
    project.write("lib/init.lua", "return {}").write("lib/tests/a_test.lua", test_file(&[("lib", "")]));
    project.write("lib/rates.csv", "");
    project.shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start; rm lib/rates.csv");
    assert_eq!(run(&project, &["--changed=HEAD"]), ["app", "lib"]);
}
