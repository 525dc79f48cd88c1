//! pytest's spares give the answer of a cold run, and do nothing that can be seen before a run asks.

use crate::Warm;
use crate::support::{assert_verdict, tools};
use serde_json::{Value, json};
use std::net::TcpListener;

fn shop() -> Warm {
    let mut warm = Warm::new();
    warm.project.copy("tests/fixtures/pytest-spare", ".");
    std::os::unix::fs::symlink(tools().join("pytest"), warm.project.path(".venv")).unwrap();
    warm.variables = "PYTHONDONTWRITEBYTECODE=".into();
    warm
}

/// Runs the tests, and returns when the three spares that this leaves are waiting.
fn run(warm: &Warm, args: &str) -> Value {
    warm.project.shell("touch unused.py");
    let verdict = warm.run("", &format!("--explain {args}"));
    assert_eq!(warm.settle().len(), 3);
    verdict
}

pub fn answer(verdict: &Value) -> Value {
    json!(["status", "passed", "failed", "failures"].map(|key| &verdict[key]))
}

/// What the spare that was used had waited before.
#[track_caller]
fn waited_before(verdict: &Value) -> &str {
    let mut lines = verdict["explain"].as_array().unwrap().iter();
    let found = lines.find_map(|line| line["text"].as_str()?.strip_prefix("used: it waited before "));
    found.unwrap_or_else(|| panic!("{verdict:#}"))
}

#[test]
fn every_change_of_an_input_gives_the_answer_of_a_cold_run() {
    let warm = shop();
    assert_verdict(&run(&warm, ""), "failed", [0, 3, 0]);
    let mut last = run(&warm, "");
    assert_eq!(waited_before(&last), "the choice of tests");
    for edit in [
        "sed -i 's/RATE = 1/RATE = 22/' shop/__init__.py",
        "sed -i 's/VERSION = 1/VERSION = 22/' lib/site-packages/library.py",
        "cp -p shop/prices.txt ../old; echo 2 >shop/prices.txt; touch -r ../old shop/prices.txt",
        "echo more >>shop/logo.txt",
        "touch ../override",
        "touch shop/plugins/two.txt",
        "echo 'def test_new(): pass' >tests/test_new.py",
        "echo 'addopts = -k shows' >>pytest.ini",
        "echo 'import warnings; warnings.warn(\"old\")' >>lib/site-packages/library.py",
    ] {
        warm.project.shell(edit);
        let verdict = run(&warm, "");
        assert_eq!(verdict["startup"], "spare", "{edit}: {verdict:#}");
        assert_ne!(answer(&verdict), answer(&last), "{edit}");
        assert_eq!(answer(&verdict), answer(&warm.run("", "--cold")), "{edit}");
        last = verdict;
    }
}

#[test]
fn a_spare_waits_at_the_last_edit_and_one_serves_any_selection() {
    let warm = shop();
    let rate = |rate| warm.project.shell(&format!("sed -i 's/^RATE = .*/RATE = {rate}/' shop/__init__.py"));
    run(&warm, "tests/test_shop.py");
    rate(22);
    assert_eq!(waited_before(&warm.run("", "--explain tests/test_shop.py")), "the project's code");
    assert!(warm.settle().concat().contains("edited last"));
    rate(333);
    let verdict = run(&warm, "tests/test_shop.py");
    assert_eq!(waited_before(&verdict), "the file that was edited last");
    assert_eq!(answer(&verdict), answer(&warm.run("", "--cold tests/test_shop.py")));

    let verdict = run(&warm, "-f process --arg=-q");
    assert_eq!(waited_before(&verdict), "reading its arguments");
    assert_eq!(answer(&verdict), answer(&warm.run("", "--cold -f process --arg=-q")));
    assert_eq!(warm.run("COLOUR=red", "-f process --arg=-q")["startup"], "cold");
}

#[test]
fn a_spare_loads_the_first_short_files_and_does_not_serve_an_edit_of_those() {
    let warm = shop();
    run(&warm, "");
    let edit = |file: &str| warm.project.write(file, warm.project.read(file) + "\n");
    edit("shop/__init__.py");
    assert_eq!(waited_before(&run(&warm, "")), "the project's code");
    edit("tests/conftest.py");
    assert_eq!(waited_before(&run(&warm, "")), "reading its arguments");
}

#[test]
fn a_spare_records_for_changed_as_a_cold_run_does() {
    let warm = shop();
    warm.project
        .write("tests/test_shop.py", "import shop\ndef test_rate(): assert shop.SEEN['text'] == '1\\n'");
    run(&warm, "--changed");
    warm.project.shell("rm -r .verdikt/*");
    assert_eq!(waited_before(&run(&warm, "--changed")), "the choice of tests");
    assert_eq!(warm.run("", "--changed")["left-out"], 1);
    warm.project.write("shop/prices.txt", "2");
    assert_verdict(&warm.run("", "--changed"), "failed", [0, 1, 0]);
}

#[test]
fn a_spare_serves_changed_whichever_tests_are_out_of_date() {
    let warm = shop();
    let write = |file: &str, body: &str| {
        let text = format!("def test_one():\n    {body}\n\ndef test_two():\n    pass\n");
        warm.project.write(&format!("tests/{file}.py"), text)
    };
    ["test_shop", "test_till"].into_iter().for_each(|file| _ = write(file, "pass"));
    run(&warm, "--changed");
    for file in ["test_shop", "test_till"] {
        write(file, "len([])");
        let verdict = run(&warm, "--changed");
        assert_eq!(waited_before(&verdict), "the choice of tests");
        assert_verdict(&verdict, "passed", [1, 0, 0]);
    }
}

#[test]
fn nothing_that_loading_does_is_seen_before_the_run() {
    let warm = shop();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!("import socket; socket.create_connection(('127.0.0.1', {port})).close()");
    // How many steps have been seen since the last call.
    let steps = || {
        let files = std::fs::read(warm.project.path("../seen")).unwrap_or_default().len();
        warm.project.write("../seen", "");
        listener.incoming().map_while(Result::ok).count() + files
    };
    for (code, reason, count) in [
        ("with open('../seen', 'a') as file: file.write('.')", "writing", 1),
        ("import subprocess; subprocess.run('printf . >>../seen', shell=True)", "a step with an effect", 1),
        (&connect, "a step with an effect", 1),
        ("import datetime; NOW = datetime.datetime.now()", "reading the clock", 0),
    ] {
        warm.project.write("tests/test_shop.py", format!("{code}\ndef test_loads(): pass"));
        run(&warm, "");
        assert_eq!(steps(), count, "{code}");
        let verdict = run(&warm, "");
        assert_verdict(&verdict, "passed", [1, 0, 0]);
        assert!(waited_before(&verdict).starts_with(reason), "{code}: {verdict:#}");
        assert_eq!(steps(), count, "{code}");
    }
}
