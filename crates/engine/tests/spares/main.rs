//! Spares, with a shell script as the tool. This program also plays the runner and its background processes.

mod framework;

use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use verdikt_engine::{Adapter, spare, text_of};

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [spare::BACKGROUND_FLAG, role] => {
            spare::main(role, |_, data, spares| framework::Script.prepare(data, spares))
        }
        [flag @ ("--run" | "--cold")] => framework::run(flag == "--cold"),
        ["--stop"] => spare::stop_all(),
        _ => {
            a_run_takes_the_furthest_spare_that_suits_it();
            a_spare_whose_notes_do_not_hold_is_passed_over();
            none_is_used_or_left_when_cold_or_in_ci();
            spares_are_bounded_and_can_be_stopped();
            println!("spares: ok");
            Ok(())
        }
    }
}

fn a_run_takes_the_furthest_spare_that_suits_it() {
    let user = User::new();
    let project = user.project("app");
    let run = |steps: &str, variables: &[(&str, &str)]| {
        std::fs::write(project.join("steps"), steps).unwrap();
        user.call(&project, "--run", variables)
    };
    assert_started(&run("a b", &[]), "cold", "a b");
    // Until both wait, either may be the furthest.
    wait_for_spares(std::array::from_ref(&project), [2]);
    let events = run("a b c", &[("SHLVL", "9")]);
    assert_started(&events, "spare", "a b");
    for part in [r#""text":"hello\n""#, r#""outcome":"passed""#, r#""code":7"#] {
        assert!(events.contains(part), "no {part} in {events}");
    }
    assert_started(&run("a c", &[]), "spare", "");
    assert_started(&run("a c", &[("FLAVOUR", "new")]), "cold", "a c");
    std::fs::write(project.join("tool.sh"), [include_str!("tool.sh"), "# edited"].concat()).unwrap();
    assert_started(&run("a c", &[("FLAVOUR", "new")]), "cold", "a c");
}

fn a_spare_whose_notes_do_not_hold_is_passed_over() {
    let user = User::new();
    let project = user.project("app");
    user.call(&project, "--run", &[]);
    wait_for_spares(std::array::from_ref(&project), [2]);
    std::fs::write(project.join("a.settings"), "").unwrap();
    let events = user.call(&project, "--run", &[]);
    assert_started(&events, "spare", "");
    for part in ["not used: it had looked for this", "a.settings", "used: it waited before its greeting"] {
        assert!(events.contains(part), "no {part} in {events}");
    }
}

fn none_is_used_or_left_when_cold_or_in_ci() {
    let user = User::new();
    let project = user.project("app");
    user.call(&project, "--cold", &[]);
    assert_started(&user.call(&project, "--run", &[]), "cold", "a");
    wait_for_spares(std::array::from_ref(&project), [2]);
    assert_started(&user.call(&project, "--cold", &[]), "cold", "a");
    for _ in 0..2 {
        assert_started(&user.call(&project, "--run", &[("CI", "true")]), "cold", "a");
    }
    assert_started(&user.call(&project, "--run", &[]), "spare", "a");
}

fn spares_are_bounded_and_can_be_stopped() {
    let user = User::new();
    let projects = ["first", "second", "third"].map(|name| user.project(name));
    user.call(&projects[0], "--run", &[("VERDIKT_SPARE_MEMORY", "0")]);
    projects[1..].iter().for_each(|project| _ = user.call(project, "--run", &[]));
    wait_for_spares(&projects, [0, 2, 2]);
    user.call(&projects[0], "--stop", &[]);
    wait_for_spares(&projects, [0, 0, 0]);
}

#[track_caller]
fn assert_started(events: &str, startup: &str, steps: &str) {
    let parts = [format!(r#""startup":"{startup}""#), format!("warmed up with [{steps}]")];
    assert!(parts.iter().all(|part| events.contains(part)), "no {parts:?} in {events}");
}

#[track_caller]
fn wait_for_spares<const N: usize>(projects: &[PathBuf; N], expected: [usize; N]) {
    let is_alive = |pid: &&str| {
        Command::new("sh").args(["-c", "kill -0 $0", pid]).stderr(Stdio::null()).status().unwrap().success()
    };
    let counts =
        || projects.each_ref().map(|root| text_of(&root.join("pids")).lines().filter(is_alive).count());
    let deadline = Instant::now() + Duration::from_secs(20);
    while counts() != expected {
        assert!(Instant::now() < deadline, "{:?} spares, and not {expected:?}", counts());
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A folder for projects, caches and spares, which end with it.
struct User(tempfile::TempDir);

impl User {
    fn new() -> Self {
        // A socket's path must be short, or the engine would use the folder of the real user's spares.
        Self(tempfile::tempdir_in("/tmp").unwrap())
    }

    fn project(&self, name: &str) -> PathBuf {
        let root = self.0.path().join(name);
        std::fs::create_dir(&root).unwrap();
        std::fs::write(root.join("tool.sh"), include_str!("tool.sh")).unwrap();
        std::fs::write(root.join("steps"), "a").unwrap();
        root
    }

    fn call(&self, folder: &Path, flag: &str, variables: &[(&str, &str)]) -> String {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.current_dir(folder).arg(flag).env_remove("CI").envs(variables.iter().copied());
        let output =
            command.env("TMPDIR", self.0.path()).env("VERDIKT_CACHE_DIR", self.0.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.call(self.0.path(), "--stop", &[]);
    }
}
