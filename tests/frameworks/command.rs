//! Suites that run any command, beyond the conformance table.

use crate::support::{Project, assert_error, assert_verdict};

const GREEN: &str = "<testsuite name='cart'><testcase name='adds'/></testsuite>";

fn suite(script: &str, settings: &str) -> Project {
    let project = Project::new();
    let config = format!("[[suite]]\nframework = 'command'\ncommand = ['sh', 'run.sh', '%s']\n{settings}");
    project.write("verdikt.toml", config).write("run.sh", script).write("green.xml", GREEN);
    project
}

#[test]
fn the_output_is_decoded_and_the_exit_status_must_agree() {
    let project = suite("cat green.xml; exit $CODE", "env = { CODE = '0' }");
    assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    assert_error(&project.replace("verdikt.toml", "'0'", "'3'").verdict(&[]), "exited with status 3");
    assert_error(&suite("cat green.xml", "from = 'go-json'").verdict(&[]), "not recognised as go-json");
    assert_error(&suite("echo all is well", "").verdict(&[]), "no test results");
}

#[test]
fn only_reports_of_this_run_count() {
    let project = suite("mkdir -p out/a; cp -p green.xml out/a/new.xml", "reports = ['out/**/*.xml']");
    project.write("out/stale.xml", GREEN).write(".gitignore", "out");
    // The second run writes the same bytes with the same time.
    for _ in 0..2 {
        assert_verdict(&project.verdict(&[]), "passed", [1, 0, 0]);
    }
    assert_error(&project.write("run.sh", "").verdict(&[]), "wrote no report that matches out/**/*.xml");
    assert_error(&project.write("run.sh", "head -c 30 green.xml >out/cut.xml").verdict(&[]), "out/cut.xml");
}

#[test]
fn a_module_reaches_the_command_and_a_filter_runs_it_whole() {
    let project = suite("cp green.xml \"${1:-none}.xml\"", "reports = ['cart.xml']");
    assert_verdict(&project.verdict(&["--module", "cart"]), "passed", [1, 0, 0]);
    assert_eq!(project.verdict(&["--include", "slow"])["status"], "no-tests");
    assert!(!project.path("none.xml").exists());
    assert_verdict(&project.verdict(&["--module", "cart", "--var", "cart/adds"]), "passed", [1, 0, 0]);
    assert_error(&project.verdict(&["--module", "cart", "--var", "cart/gone"]), "there is no test cart/gone");
}

#[test]
fn a_retest_runs_it_whole_until_it_is_gone() {
    let project = suite("exit 1", "");
    assert_eq!(project.verdict(&[])["status"], "error");
    assert_verdict(&project.write("run.sh", "cat green.xml").verdict(&["retest"]), "passed", [1, 0, 0]);
    assert_eq!(project.write("run.sh", "exit 1").verdict(&[])["status"], "error");
    assert_eq!(project.write("verdikt.toml", "").verdict(&["retest"])["status"], "no-tests");
}
