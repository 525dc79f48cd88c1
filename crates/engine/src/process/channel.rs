//! The private channel to a probe. See docs/probes.md.

use anyhow::Result;
use host::os;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Names the pipe that a probe writes JSON Lines to.
pub const EVENTS_VARIABLE: &str = "VERDIKT_EVENTS";
/// Names the pipe that a probe reads its greeting and the answers to its offers from.
pub const REPLIES_VARIABLE: &str = "VERDIKT_REPLIES";

/// Two named pipes, which any language can open as files.
pub struct Channel {
    pub(super) events: File,
    pub(super) replies: File,
    folder: PathBuf,
    _owned: Option<tempfile::TempDir>,
}

impl Channel {
    /// A new channel, which is removed when dropped.
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir_in(os::runtime_dir()?)?;
        let channel = Self::create_in(folder.path())?;
        Ok(Self { _owned: Some(folder), ..channel })
    }

    pub fn create_in(folder: &Path) -> Result<Self> {
        os::create_fifo(&folder.join("events"))?;
        os::create_fifo(&folder.join("replies"))?;
        Self::open_in(folder)
    }

    /// Joins a channel that another process created.
    pub fn open_in(folder: &Path) -> Result<Self> {
        let (events, replies) =
            (os::open_fifo(&folder.join("events"))?, os::open_fifo(&folder.join("replies"))?);
        Ok(Self { events, replies, folder: folder.into(), _owned: None })
    }

    /// A channel without names, for a thread of our own, and that thread's ends of it.
    pub(super) fn unnamed() -> Result<(Self, PipeWriter, PipeReader)> {
        let ((events, to_events), (from_replies, replies)) = (io::pipe()?, io::pipe()?);
        let (events, replies) = (os::nonblocking(events)?, os::nonblocking(replies)?);
        Ok((Self { events, replies, folder: PathBuf::new(), _owned: None }, to_events, from_replies))
    }

    /// Tells the command where the channel is.
    pub fn attach(&self, command: &mut Command) {
        command
            .env(EVENTS_VARIABLE, self.folder.join("events"))
            .env(REPLIES_VARIABLE, self.folder.join("replies"));
    }
}
