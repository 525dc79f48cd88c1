//! The plugin that both servers are tested on. Of its tests, one passes, one fails and one throws.

use crate::support::{Project, eventually, is_alive};

pub const SUMS: &str = "tests/sums_test.lua";
pub const REFUNDS: &str = "tests/refunds_test.lua";
pub const STUCK: &str = "tests/stuck_test.lua";

pub fn calc() -> Project {
    Project::copy_of("tests/fixtures/servers/calc")
}

/// A test file, whose tests are named `it / …`.
pub fn described(tests: &str) -> String {
    format!("describe('it', function() {tests} end)")
}

/// With the file [`STUCK`], whose second test waits on a process that never ends.
pub fn stuck_calc() -> Project {
    let project = calc();
    let hang = format!("echo $$ > '{}'; exec sleep 600", project.path("pid").display());
    let tests = format!("it('first', function() end) it('hangs', function() os.execute([[{hang}]]) end)");
    project.write(STUCK, described(&tests));
    project
}

/// Waits for that process to start, does `act`, and waits for the process to be gone.
#[track_caller]
pub fn ends_stuck_test<T>(project: &Project, act: impl FnOnce() -> T) -> T {
    let pid = || std::fs::read_to_string(project.path("pid")).ok()?.trim().parse::<u32>().ok();
    eventually("the test hangs", || pid().is_some());
    let (pid, acted) = (pid().unwrap(), act());
    eventually("the test's process is gone", || !is_alive(pid));
    std::fs::remove_file(project.path("pid")).unwrap();
    acted
}

pub fn terminate(server: &mut std::process::Child) -> std::process::ExitStatus {
    if server.try_wait().unwrap().is_none() {
        _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(server.id() as i32), nix::sys::signal::SIGTERM);
    }
    server.wait().unwrap()
}
