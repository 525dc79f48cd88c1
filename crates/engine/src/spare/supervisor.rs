//! The small detached process that owns one spare, from its start to its end.
//!
//! It tells the first who connects the spare's process group, and later how the spare ended.

use super::label::{self, Spare};
use super::{detach, memory};
use crate::process::Channel;
use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use host::os::{self, Listener, Socket};
use protocol::{SourceEnd, Stream};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const ROLE: &str = "supervise";
pub const SOCKET: &str = "socket";

/// How long an unclaimed spare lives, unless the variable gives other seconds.
const IDLE_SECONDS: u64 = 15 * 60;
const IDLE_VARIABLE: &str = "VERDIKT_SPARE_IDLE";
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Supervisor {
    /// The spare's place in the pool.
    folder: PathBuf,
    cwd: PathBuf,
    words: Vec<OsString>,
    one_pipe: bool,
}

enum Event {
    Claimed(Socket),
    /// The run that claimed it has finished or died, or the supervisor was told to stop.
    Released,
    Ended(SourceEnd),
}

/// The named pipes of a spare's output.
pub fn outputs(one_pipe: bool) -> &'static [(Stream, &'static str)] {
    &[(Stream::Stdout, "stdout"), (Stream::Stderr, "stderr")][..if one_pipe { 1 } else { 2 }]
}

/// The spare inherits its environment from the supervisor.
pub fn start(folder: &Path, Spare { command, one_pipe, .. }: &Spare) -> Result<()> {
    let words =
        std::iter::once(command.get_program()).chain(command.get_args()).map(OsString::from).collect();
    let cwd = label::folder(command).into();
    let supervisor = Supervisor { folder: folder.into(), cwd, words, one_pipe: *one_pipe };
    detach::start(ROLE, &supervisor, &label::environment(command), Stdio::null())
}

pub fn main() -> Result<()> {
    let supervisor: Supervisor = detach::input()?;
    let result = supervisor.run();
    _ = fs::remove_dir_all(&supervisor.folder);
    result
}

impl Supervisor {
    fn run(&self) -> Result<()> {
        let alive = File::open(&self.folder)?;
        alive.lock()?;
        let channel = Channel::create_in(&self.folder)?;
        // A pipe needs a reader until the run brings its own.
        let (mut readers, mut writers) = (Vec::new(), Vec::new());
        for path in outputs(self.one_pipe).iter().map(|(_, name)| self.folder.join(name)) {
            os::create_fifo(&path)?;
            readers.push(os::open_fifo_to_read(&path)?);
            writers.push(File::options().write(true).open(path)?);
        }
        let listener = Listener::bind(self.folder.join(SOCKET))?;
        let spare = self.spawn(&channel, writers)?;
        let group = spare.id();
        let result = events(spare, listener).and_then(|events| self.wait(group, &events));
        os::kill_group(group);
        result
    }

    fn spawn(&self, channel: &Channel, outputs: Vec<File>) -> Result<Child> {
        let mut command = Command::new(&self.words[0]);
        channel.attach(os::in_own_group(&mut command).args(&self.words[1..]).current_dir(&self.cwd));
        let (stdout, stderr) = (outputs[0].try_clone()?, outputs[outputs.len() - 1].try_clone()?);
        Ok(command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn()?)
    }

    fn wait(&self, group: u32, events: &Receiver<Event>) -> Result<()> {
        let idle = std::env::var(IDLE_VARIABLE).ok().and_then(|seconds| seconds.parse().ok());
        let (started, idle) = (Instant::now(), Duration::from_secs(idle.unwrap_or(IDLE_SECONDS)));
        let is_wanted = || {
            let has_a_place = self.cwd.exists() && self.folder.exists();
            started.elapsed() < idle && has_a_place && memory::fits(&self.folder, group)
        };
        let (mut run, mut is_killed) = (None, false);
        let end = loop {
            match events.recv_timeout(CHECK_INTERVAL) {
                Ok(Event::Ended(end)) => break end,
                Ok(Event::Claimed(mut socket)) if !is_killed => {
                    _ = writeln!(socket, "{group}");
                    run = Some(socket);
                }
                Err(RecvTimeoutError::Timeout) if run.is_some() || is_wanted() => {}
                _ => {
                    os::kill_group(group);
                    is_killed = true;
                }
            }
        };
        if let Some(mut socket) = run {
            _ = writeln!(socket, "{}", serde_json::to_string(&end)?);
            // The run lets the spare's children write their last output before it kills them.
            _ = events.recv_timeout(CHECK_INTERVAL);
        }
        Ok(())
    }
}

fn events(mut spare: Child, listener: Listener) -> Result<Receiver<Event>> {
    let (sender, events) = crossbeam_channel::unbounded();
    let (on_end, on_signal) = (sender.clone(), sender.clone());
    std::thread::spawn(move || {
        spare.wait().map(|status| _ = on_end.send(Event::Ended(os::source_end(status))))
    });
    os::on_interrupt(move || _ = on_signal.send(Event::Released))?;
    std::thread::spawn(move || {
        if let Ok((mut socket, _)) = listener.accept() {
            _ = socket.try_clone().map(|copy| sender.send(Event::Claimed(copy)));
            _ = socket.read(&mut [0]);
        }
        _ = sender.send(Event::Released);
    });
    Ok(events)
}
