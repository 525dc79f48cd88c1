//! A thread that takes a process's place, and speaks for a probe in a runtime that is not ours.

use super::{Channel, Process, Target};
use anyhow::{Result, ensure};
use protocol::SourceEnd;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// It must return soon after [`Link::is_stopped`], as a thread cannot be killed. An error ends the suite.
pub type Relay = Box<dyn FnOnce(&mut Link) -> Result<()> + Send>;

/// The probe's end of the channel.
pub struct Link {
    events: PipeWriter,
    replies: BufReader<PipeReader>,
    is_stopped: Arc<AtomicBool>,
}

impl Process {
    /// Follows the thread as if it were a process with a probe.
    pub(crate) fn relay(relay: Relay) -> Result<Self> {
        let (channel, events, replies) = Channel::unnamed()?;
        let (fail, failure) = crossbeam_channel::bounded(1);
        let mut link = Link { events, replies: BufReader::new(replies), is_stopped: Arc::default() };
        let target = Target::Relay { is_stopped: link.is_stopped.clone(), failure };
        Self::adopt(target, Vec::new(), Some(channel), move || {
            if let Some(error) = relay(&mut link).err().filter(|_| !link.is_stopped()) {
                _ = fail.send(error);
            }
            SourceEnd::default()
        })
    }
}

impl Link {
    /// Sends one of a probe's messages.
    pub fn send(&self, line: impl std::fmt::Display) -> Result<()> {
        Ok((&self.events).write_all(format!("{line}\n").as_bytes())?)
    }

    /// The answer to the question that was sent last.
    pub fn receive(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "stopped");
        Ok(line.trim_end().into())
    }

    /// Whether a process would have been asked to end by now.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}
