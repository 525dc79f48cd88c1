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
fn a_save_runs_the_failures_and_then_what_it_affects() {
    let project = shop();
    let mut watch = Watch::start(&project);
    watch.expect("failed", [3, 1, 1]);
    watch.press("f");
    watch.expect("failed", [0, 1, 0]);

    save(&project, "tests/cart_test.lua", &project.read("tests/cart_test.lua").replace("equal(5", "equal(4"));
    watch.expect("passed", [1, 0, 0]);
    watch.expect("passed", [2, 0, 1]);
    save(&project, "lua/stock.lua", "return { left = 1 + 2 }");
    watch.expect("passed", [2, 0, 0]);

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

#[test]
fn tests_that_write_files_do_not_run_for_ever() {
    let project = plugin(&[("logs", "local log = io.open('runs.log', 'a') log:write('.') log:close()")]);
    let watch = Watch::start(&project);
    (0..3).for_each(|_| watch.expect("passed", [1, 0, 0]));
    assert!(watch.verdicts.recv_timeout(Duration::from_millis(500)).is_err());
}

#[test]
fn its_own_output_starts_no_run() {
    let project = green_shop();
    let keys = "(until grep -qs Watching log; do sleep 0.1; done; sleep 1; echo q)";
    project.shell(&format!("{keys} | verdikt watch >log 2>&1"));
    assert_eq!(project.read("log").matches("Watching").count(), 1);
}
