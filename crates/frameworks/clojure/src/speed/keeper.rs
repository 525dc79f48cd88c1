//! The small detached process that owns one spare JVM, from its start to its end.
//!
//! It tells the first who connects the JVM's process group, and later how the JVM ended.

use super::spare::{OUTPUTS, SOCKET};
use super::tender;
use crate::engine::Channel;
use anyhow::Result;
use crossbeam_channel::RecvTimeoutError;
use protocol::SourceEnd;
use host::os::{self, Listener, Socket};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const ROLE: &str = "keep";

/// How long an unclaimed spare lives, unless this variable gives other seconds.
const IDLE_SECONDS: (u64, &str) = (15 * 60, "VERDIKT_SPARE_IDLE");
/// An unclaimed spare that grows past this is ended. A limit on its heap could change an answer.
const MOST_RESIDENT_BYTES: u64 = 1 << 30;
const ROUNDS_APART: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Order {
    folder: PathBuf,
    root: PathBuf,
    words: Vec<OsString>,
}

impl Order {
    pub fn new(folder: &Path, root: &Path, command: &Command) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        Self { folder: folder.into(), root: root.into(), words: words.map(OsString::from).collect() }
    }
}

enum News {
    Claimed(Socket),
    /// The one who claimed it has finished or died.
    Abandoned,
    Ended(SourceEnd),
}

pub fn main() -> Result<()> {
    let order: Order = tender::receive()?;
    let result = keep(&order);
    _ = fs::remove_dir_all(&order.folder);
    result
}

fn keep(Order { folder, root, words }: &Order) -> Result<()> {
    let alive = File::open(folder)?;
    alive.lock()?;
    let channel = Channel::create_in(folder)?;
    let mut command = Command::new(&words[0]);
    channel.attach(os::in_own_group(&mut command).args(&words[1..]).current_dir(root).stdin(Stdio::null()));
    // A pipe needs a reader until the run brings its own.
    let mut readers = Vec::new();
    let [stdout, stderr] = OUTPUTS.map(|(_, name)| {
        os::create_fifo(&folder.join(name))?;
        readers.push(os::open_fifo_to_read(&folder.join(name))?);
        File::options().write(true).open(folder.join(name))
    });
    let listener = Listener::bind(folder.join(SOCKET))?;
    let mut jvm = command.stdout(stdout?).stderr(stderr?).spawn()?;
    drop(command);

    let (group, (sender, news)) = (jvm.id(), crossbeam_channel::unbounded());
    let on_end = sender.clone();
    std::thread::spawn(move || jvm.wait().map(|status| on_end.send(News::Ended(status.into())).is_ok()));
    let on_signal = sender.clone();
    os::on_interrupt(move || _ = on_signal.send(News::Abandoned))?;
    std::thread::spawn(move || {
        if let Ok((mut socket, _)) = listener.accept() {
            _ = socket.try_clone().map(|copy| sender.send(News::Claimed(copy)));
            _ = socket.read(&mut [0]);
        }
        _ = sender.send(News::Abandoned);
    });

    let idle = std::env::var(IDLE_SECONDS.1).ok().and_then(|seconds| seconds.parse().ok());
    let (started, idle) = (Instant::now(), Duration::from_secs(idle.unwrap_or(IDLE_SECONDS.0)));
    let is_wanted = || {
        let is_small = os::resident_bytes(group).is_none_or(|bytes| bytes < MOST_RESIDENT_BYTES);
        started.elapsed() < idle && root.exists() && folder.exists() && is_small
    };
    let (mut claimant, mut is_killed) = (None, false);
    let end = loop {
        match news.recv_timeout(ROUNDS_APART) {
            Ok(News::Ended(end)) => break end,
            Ok(News::Claimed(mut socket)) if !is_killed => {
                _ = writeln!(socket, "{group}");
                claimant = Some(socket);
            }
            Err(RecvTimeoutError::Timeout) if claimant.is_some() || is_wanted() => {}
            _ => (os::kill_group(group), is_killed = true).0,
        }
    };
    if let Some(mut socket) = claimant {
        _ = writeln!(socket, "{}", serde_json::to_string(&end)?);
        // The run lets its children write their last output before it kills them.
        _ = news.recv_timeout(ROUNDS_APART);
    }
    os::kill_group(group);
    Ok(())
}
