use crate::*;

const CART: [&str; 3] = ["adds", "refunds", "discounts"];
const STOCK: [&str; 2] = ["counts", "reserves"];

#[test]
fn only_what_an_edit_reaches_runs_and_the_rest_is_counted() {
    let project = green_shop();
    assert_eq!(run(&project, &["--changed"]).len(), 5);
    let ran = project.verdikt(&["--changed", "--format", "verdict", "--out", "junit=report.xml"]);
    assert_eq!(
        (ran.code, &ran.json()["status"], &ran.json()["left-out"]),
        (0, &"no-tests".into(), &5.into())
    );

    project.replace("lua/stock.lua", "3", "3 --[[ pieces ]]");
    let verdict = project.verdict(&["--changed", "--out", "junit=report.xml"]);
    assert_verdict(&verdict, "passed", [2, 0, 0]);
    assert_eq!(verdict["left-out"], 3);
}

#[test]
fn a_file_that_the_graph_cannot_place_selects_everything() {
    let project = green_shop();
    project.write(".gitignore", "*.log\n").verdict(&[]);
    project.write("debug.log", "ignored").write("lua/stock.lua", project.read("lua/stock.lua"));
    assert!(run(&project, &["--changed"]).is_empty());
    for edit in ["echo 1 >rates.csv", "echo 2 >rates.csv", "mv rates.csv tests", "rm tests/rates.csv"] {
        project.shell(edit);
        assert_eq!(run(&project, &["--changed"]).len(), 5, "{edit}");
    }
}

#[test]
fn a_change_stays_due_until_its_tests_have_all_passed_on_it() {
    let project = green_shop();
    project.verdict(&[]);
    project.replace("lua/stock.lua", "3", "4");
    assert_verdict(&project.verdict(&["-f", "reserves"]), "passed", [1, 0, 0]);
    for _ in 0..2 {
        assert_verdict(&project.verdict(&["--changed"]), "failed", [1, 1, 0]);
    }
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
