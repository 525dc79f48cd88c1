use crate::*;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

struct Watch {
    child: Child,
    verdicts: Receiver<String>,
}

impl Watch {
    fn start(project: &Project) -> Self {
        let mut command = project.command("verdikt");
        command.args(["watch", "--format", "verdict", "--out", "junit=report.xml"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let ((sender, verdicts), lines) = (channel(), BufReader::new(child.stdout.take().unwrap()).lines());
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { child, verdicts }
    }

    #[track_caller]
    fn expect(&self, status: &str, counts: [u64; 3]) {
        let line = self.verdicts.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_verdict(&serde_json::from_str(&line).unwrap(), status, counts);
    }

    fn press(&mut self, keys: &str) {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Writes a file whole, as editors do.
fn save(project: &Project, file: &str, text: &str) {
    std::fs::rename(project.write("../draft", text).path("../draft"), project.path(file)).unwrap();
}

#[test]
fn a_save_runs_the_failures_then_what_it_affects_and_then_everything() {
    let project = shop();
    let mut watch = Watch::start(&project);
    watch.expect("failed", [3, 1, 1]);
    watch.press("f");
    watch.expect("failed", [0, 1, 0]);

    save(&project, "tests/cart_test.lua", &project.read("tests/cart_test.lua").replace("equal(5", "equal(4"));
    watch.expect("passed", [1, 0, 0]);
    watch.expect("passed", [1, 0, 1]);
    watch.expect("passed", [4, 0, 1]);
    save(&project, "lua/stock.lua", "return { left = 1 + 2 }");
    watch.expect("passed", [2, 0, 1]);
    watch.expect("passed", [4, 0, 1]);

    watch.press("/adds\n");
    watch.expect("passed", [1, 0, 0]);
    watch.press("/\n");
    watch.expect("passed", [4, 0, 1]);
    watch.press("a");
    watch.expect("passed", [4, 0, 1]);
    watch.press("q");
    assert!(watch.child.wait().unwrap().success());
    assert!(watch.verdicts.recv().is_err());
}

/// A test that fails while the file `../broken` exists, and one that then hangs while `../stuck` does.
/// Neither is seen by `--changed`.
fn with_hidden_inputs() -> Project {
    Project::copy_of("tests/fixtures/watch")
}

fn wait_until_stuck(project: &Project) {
    eventually("a test is stuck", || std::fs::remove_file(project.path("../is-stuck")).is_ok());
}

#[test]
fn a_failure_that_the_selection_missed_appears_and_outlasts_a_cancelled_run() {
    let project = with_hidden_inputs();
    let watch = Watch::start(&project);
    watch.expect("passed", [4, 0, 0]);
    project.write("../broken", "").write("../stuck", "");
    save(&project, "lua/other.lua", "return 2");
    watch.expect("passed", [1, 0, 0]);
    wait_until_stuck(&project);
    project.shell("rm ../stuck");

    // The tests that the cancelled run did not reach are not retested.
    save(&project, "lua/other.lua", "return 3");
    watch.expect("failed", [0, 1, 0]);
}

#[test]
fn a_save_of_any_file_and_each_key_stop_a_run_that_is_stuck() {
    let project = with_hidden_inputs();
    let mut watch = Watch::start(project.write("../stuck", ""));
    wait_until_stuck(&project);
    save(&project, "data.txt", "new");
    wait_until_stuck(&project);
    watch.press("a");
    wait_until_stuck(&project);
    watch.press("/other\n");
    watch.expect("passed", [1, 0, 0]);
    watch.press("/\n");
    wait_until_stuck(&project);
    watch.press("q");
    assert!(watch.child.wait().unwrap().success());
    assert!(watch.verdicts.recv().is_err());
}

#[test]
fn a_terminal_is_cleared_and_told_which_file_changed() {
    let project = green_shop().with_env("TERM", "xterm").with_env("NO_COLOR", "1");
    let terminal = nix::pty::openpty(None, None).unwrap();
    let end = || terminal.slave.try_clone().unwrap();
    let child = project.command("verdikt").arg("watch").stdout(end()).stderr(end()).spawn().unwrap();
    let _watch = Watch { child, verdicts: channel().1 };
    drop(terminal.slave);
    let mut lines = BufReader::new(std::fs::File::from(terminal.master)).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("Watching")));
    save(&project, "lua/stock.lua", "return { left = 1 + 2 }");
    let line = lines.next().unwrap();
    assert!(line.contains("\x1b[2J") && line.ends_with("Changed: lua/stock.lua"), "{line:?}");
}

#[test]
fn tests_that_write_files_do_not_run_for_ever() {
    let writes = [
        "io.open('runs.log', 'a'):write('.'):close()",
        "io.open('made.lua', 'a'):write('-- .'):close()",
        "io.open('made.lua', 'w'):write('return 1'):close()",
    ];
    for write in writes {
        let project = plugin(&[("writes", write)]);
        let watch = Watch::start(project.write("made.lua", ""));
        watch.expect("passed", [1, 0, 0]);
        eventually("the runs end", || watch.verdicts.recv_timeout(Duration::from_millis(700)).is_err());
    }
}

#[test]
fn an_ignored_file_that_a_test_has_read_starts_a_run() {
    let project = plugin(&[("reads", "assert(io.open('local/rate'):read('n') == 1)")]);
    let watch = Watch::start(project.write(".gitignore", "local").write("local/rate", "2"));
    watch.expect("failed", [0, 1, 0]);
    save_until_green(&watch, &project, "local/rate", "1");
}

/// An ignored file is watched only once the round is over, which is just after its verdict.
fn save_until_green(watch: &Watch, project: &Project, file: &str, text: &str) {
    eventually("a save starts a run", || {
        save(project, file, text);
        let verdict = watch.verdicts.recv_timeout(Duration::from_secs(5));
        verdict.is_ok_and(|line| line.contains(r#""status":"passed""#))
    });
}

#[test]
fn a_dotenv_file_starts_a_run_of_tests_that_cannot_be_observed() {
    let project = command_suite("echo 1..1; grep -q good .env.test && echo ok || echo not ok");
    let watch = Watch::start(project.write(".gitignore", ".env*").write(".env.test", "bad"));
    watch.expect("failed", [0, 1, 0]);
    save_until_green(&watch, &project, ".env.test", "good");
}

#[test]
fn its_own_output_starts_no_run() {
    let project = green_shop();
    let keys = "(until grep -qs Watching log; do sleep 0.1; done; sleep 1; echo q)";
    project.shell(&format!("{keys} | verdikt watch >log 2>&1"));
    assert_eq!(project.read("log").matches("Watching").count(), 1);
}
