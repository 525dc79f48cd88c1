use crate::*;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

/// Leaves a child in its group, one in a session of its own and one with no environment, and hangs.
const HANGS: &str = "os.execute('sleep 300 & echo $! >pids; setsid sleep 300 & echo $! >>pids; \
                     env -i sleep 300 & echo $! $$ $PPID >>pids; mv pids ready; wait')";

struct Hung {
    project: Project,
    coordinator: Child,
    /// The tests' processes and the stages.
    others: Vec<u32>,
}

impl Hung {
    fn start(args: &[&str]) -> Self {
        let project = plugin(&[("passes", ""), ("hangs", HANGS), ("waits", "")]);
        assert_verdict(&project.verdict(&["-f", "passes"]), "passed", [1, 0, 0]);
        let mut command = project.command("verdikt");
        command.args(["--format", "verdict"]).args(args).process_group(0);
        let coordinator = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the test hangs", || project.path("ready").exists());
        let stages = project.shell(&format!("pgrep -P {}", coordinator.id())).stdout;
        let others =
            (project.read("ready") + &stages).split_whitespace().map(|pid| pid.parse().unwrap()).collect();
        Self { project, coordinator, others }
    }

    fn pid_of(&self, name: &str) -> Pid {
        let child = self
            .project
            .shell(&format!("pgrep -P {} -f '[/]{name} --socket|^{name}'", self.coordinator.id()))
            .stdout;
        Pid::from_raw(if name == "coordinator" {
            self.coordinator.id() as i32
        } else {
            child.trim().parse().unwrap()
        })
    }

    /// Checks that nothing of the run is left, and that the run before it is intact.
    fn end(self) -> (Ran, Project) {
        let ran = Ran::from(self.coordinator.wait_with_output().unwrap());
        eventually("every process of the run is gone", || !self.others.iter().any(|&pid| is_alive(pid)));
        assert_ne!(ran.code, 0);
        assert_verdict(&self.project.verdict(&["report", "1"]), "passed", [1, 0, 0]);
        (ran, self.project)
    }
}

#[test]
fn ctrl_c_and_sigterm_stop_the_whole_tree_and_report_and_store_what_was_seen() {
    for (is_ctrl_c, args) in [(true, &[][..]), (false, &[]), (true, &["--stage", "filter=cat"])] {
        let hung = Hung::start(args);
        let pid = hung.pid_of("coordinator");
        if is_ctrl_c { killpg(pid, Signal::SIGINT) } else { kill(pid, Signal::SIGTERM) }.unwrap();
        let (ran, project) = hung.end();
        assert_error(&ran.verdict(), "interrupted");
        assert_eq!((&ran.verdict()["passed"], &ran.verdict()["not-run"]), (&1.into(), &2.into()));
        assert_eq!(project.verdict(&["report"]), ran.verdict());
        project.replace("tests/a_test.lua", HANGS, "");
        assert_eq!(run(&project, &["retest"]), ["hangs", "waits"]);
    }
}

#[test]
fn killing_any_one_stage_ends_the_run_and_names_it() {
    for name in ["verdikt-runner", "verdikt-parser", "verdikt-cache", "verdikt-reporter"] {
        let hung = Hung::start(&[]);
        kill(hung.pid_of(name), Signal::SIGKILL).unwrap();
        let (ran, _) = hung.end();
        assert!(
            (ran.stdout.clone() + &ran.stderr).contains(&format!("{name} was killed by SIGKILL")),
            "{ran:#?}"
        );
    }
}

#[test]
fn an_interrupt_ends_the_run_even_if_a_stage_is_suspended() {
    let hung = Hung::start(&[]);
    kill(hung.pid_of("verdikt-parser"), Signal::SIGSTOP).unwrap();
    kill(hung.pid_of("coordinator"), Signal::SIGTERM).unwrap();
    assert_error(&hung.end().0.verdict(), "verdikt-parser stalled");
}

#[test]
fn an_interrupt_ends_the_run_even_if_nobody_reads_the_report() {
    let project = plugin(&[("prints", "os.execute('seq 30000; touch ready; sleep 300')")]);
    let mut command = project.command("verdikt");
    let mut child =
        command.args(["--format", "events"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the output has filled the pipe", || project.path("ready").exists());
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    eventually("the run has ended", || child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_error(&project.verdict(&["report"]), "interrupted");
}

#[test]
fn killing_the_coordinator_ends_the_run_and_even_a_filter_that_never_reads() {
    for args in [&[][..], &["--stage", "filter=sleep 300"], &["--stage", "runner=verdikt-runner"]] {
        let hung = Hung::start(args);
        kill(hung.pid_of("coordinator"), Signal::SIGKILL).unwrap();
        hung.end();
    }
}

#[test]
fn killing_the_coordinator_ends_a_stage_that_waits_on_stdin() {
    let project = Project::new();
    let mut command = project.command("verdikt");
    let mut child = command
        .args(["parse", "--format", "events"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut held_open = child.stdin.take().unwrap();
    held_open.write_all(b"1..1\n").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let stages = project.shell(&format!("pgrep -P {}", child.id())).stdout;
    assert_eq!(stages.lines().count(), 2);
    child.kill().unwrap();
    child.wait().unwrap();
    eventually("both are gone", || !stages.lines().any(|pid| is_alive(pid.parse().unwrap())));
}

#[test]
fn a_child_that_holds_the_pipes_or_a_test_that_reads_stdin_hangs_nothing() {
    let project = plugin(&[
        ("leaves", "os.execute('sleep 300 & echo $! >pid')"),
        ("reads", "assert(io.read() == nil)"),
    ]);
    let mut command = project.command("verdikt");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let _held_open = child.stdin.take();
    assert!(child.wait().unwrap().success());
    eventually("the child is gone", || !is_alive(project.read("pid").trim().parse().unwrap()));
}

#[test]
fn a_flood_of_output_fills_neither_memory_nor_disk_and_keeps_its_end() {
    let project =
        plugin(&[("floods", "os.execute('yes $(seq -s . 200) | head -c 1000000000; echo; echo the end')")]);
    let verdict = project.shell("ulimit -d 200000; ulimit -f 20000; verdikt --format verdict").verdict();
    assert_verdict(&verdict, "passed", [1, 0, 0]);
    assert!(verdict["raw-tail"].as_str().unwrap().ends_with("the end"), "{verdict:#}");
    assert_eq!(project.verdict(&["report"]), verdict);
}

#[test]
fn a_closed_stdout_is_quiet() {
    let tests = vec![("fails", "error('no')"); 3000];
    let project = plugin(&tests);
    for command in [
        "verdikt --limit 0",
        "verdikt --format events",
        "verdikt list",
        "verdikt report --format tap",
        "verdikt-runner",
    ] {
        let ran = project.shell(&format!("{command} | head -n 1"));
        assert_eq!((ran.stdout.lines().count(), ran.stderr.as_str()), (1, ""), "{command}");
    }
}

#[test]
fn sixteen_runs_at_once_all_finish_and_are_all_stored() {
    let project = green_shop();
    assert_eq!(project.shell("seq 16 | xargs -P 16 -I _ verdikt >/dev/null").code, 0);
    (1..=16)
        .for_each(|run| assert_verdict(&project.verdict(&["report", &run.to_string()]), "passed", [4, 0, 1]));
}

#[test]
fn awkward_paths_and_the_c_locale_work() {
    let folder = format!("my plugins/Grüße 挨拶/{}", "long".repeat(50));
    let project = Project::named(&folder);
    let temporary = project.path("tmp");
    let project = project.with_env("LC_ALL", "C").with_env("TMPDIR", temporary);
    project.copy("tests/fixtures/core", ".").write("tmp/.keep", "");
    assert_eq!(project.verdict(&[])["failures"][0]["file"], "tests/cart_test.lua");
    assert_eq!(run(&project, &["retest"]), ["refunds"]);
}

#[test]
fn sockets_pipes_and_the_store_are_in_folders_that_only_this_user_can_enter() {
    let temporary = tempfile::tempdir().unwrap();
    let project = green_shop().with_env("TMPDIR", temporary.path());
    project.shell("umask 0; verdikt");
    let runtime = std::fs::read_dir(temporary.path()).unwrap().next().unwrap().unwrap().path();
    for folder in [&runtime, &project.path(".verdikt")] {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    assert_eq!(std::fs::read_dir(&runtime).unwrap().count(), 0);

    std::fs::set_permissions(&runtime, PermissionsExt::from_mode(0o777)).unwrap();
    assert_eq!(project.verdikt(&[]).code, 0);
    assert_eq!(std::fs::read_dir(&runtime).unwrap().count(), 0);
}
