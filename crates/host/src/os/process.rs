//! Process groups, and ending everything that a run started.

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp};
use protocol::SourceEnd;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{Command, ExitStatus};
use std::time::Duration;

/// The variable that marks the processes of a run.
pub const RUN_MARKER: &str = "VERDIKT_RUN";

/// A fresh value for [`RUN_MARKER`]. It extends the inherited one, so that a run within a run
/// belongs to both.
pub fn new_marker() -> String {
    format!("{}{}/", std::env::var(RUN_MARKER).unwrap_or_default(), unique_name())
}

/// A short word that no other call, in any process, returns.
pub fn unique_name() -> String {
    format!("{:x}", RandomState::new().hash_one(std::process::id()))
}

/// Makes the command lead a new process group, out of reach of the terminal's Ctrl-C.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub fn kill_group(leader: u32) {
    _ = killpg(Pid::from_raw(leader as i32), Signal::SIGKILL);
}

/// Asks the group to end, which lets its processes clean up.
pub fn terminate_group(leader: u32) {
    _ = killpg(Pid::from_raw(leader as i32), Signal::SIGTERM);
}

pub fn terminate_process(pid: u32) {
    _ = kill(Pid::from_raw(pid as i32), Signal::SIGTERM);
}

pub fn kill_process(pid: u32) {
    _ = kill(Pid::from_raw(pid as i32), Signal::SIGKILL);
}

/// Kills every process of a run but a tool's shared daemon, even if it has left its group and lost its
/// parent. Finds nothing on a system without `/proc`.
pub fn kill_marked(marker: &str) {
    let wanted = format!("{RUN_MARKER}={marker}");
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Ok(pid) = entry.file_name().to_string_lossy().parse::<u32>() else { continue };
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        let is_marked = environment.split(|&byte| byte == 0).any(|pair| pair.starts_with(wanted.as_bytes()));
        if is_marked && !is_shared_daemon(pid) {
            match getpgid(Some(Pid::from_raw(pid as i32))) {
                // Its group may hold children that have cleared their environment.
                Ok(group) if group != getpgrp() && !is_shared_daemon(group.as_raw() as u32) => {
                    kill_group(group.as_raw() as u32)
                }
                _ => kill_process(pid),
            }
        }
    }
}

fn is_shared_daemon(pid: u32) -> bool {
    let command_line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let command_line = String::from_utf8_lossy(&command_line);
    crate::conventions::all().flat_map(|framework| framework.daemons).any(|text| command_line.contains(text))
}

/// Exits with `code` three to four seconds after the parent has died, whatever this process waits for.
pub fn exit_after_parent(code: u8) {
    let parent = parent_id();
    std::thread::spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(Duration::from_secs(1));
        }
        std::thread::sleep(Duration::from_secs(3));
        std::process::exit(code.into())
    });
}

/// Replaces this process with the command. Returns only if that fails.
pub fn exec(command: &mut Command) -> std::io::Error {
    command.exec()
}

pub fn source_end(status: ExitStatus) -> SourceEnd {
    SourceEnd { code: status.code(), signal: status.signal(), ..SourceEnd::default() }
}

/// Completes "the process …".
pub fn describe(end: &SourceEnd) -> String {
    match (end.code, end.signal) {
        (_, Some(signal)) => match Signal::try_from(signal) {
            Ok(name) => format!("was killed by {name}"),
            Err(_) => format!("was killed by signal {signal}"),
        },
        (Some(code), _) => format!("exited with status {code}"),
        _ => "ended".into(),
    }
}
