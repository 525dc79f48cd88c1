//! The private channel to a probe, and what a probe says besides events. See docs/protocol.md.

use anyhow::{Context, Result};
use protocol::{Test, os, project};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use xxhash_rust::xxh3::Xxh3;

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

    /// Tells the command where the channel is.
    pub fn attach(&self, command: &mut Command) {
        command
            .env(EVENTS_VARIABLE, self.folder.join("events"))
            .env(REPLIES_VARIABLE, self.folder.join("replies"));
    }
}

/// A line from a probe that is meant for the runner alone.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub(super) struct Message {
    /// `namespaces`, `offer`, `loading` or `done`.
    pub event: String,
    /// `namespaces`: those that were found and not yet loaded. The reply is like that to an offer.
    pub names: Vec<String>,
    /// `offer`: tests that were found. The reply is a line with a `1` or a `0` for each.
    pub tests: Vec<Test>,
    /// `offer`: more offers will follow after some of these tests have run.
    pub more: bool,
    /// `offer`: the namespace may have further tests, until its `ns-end`.
    pub partial: bool,
    /// `offer`: positions of tests that the project runs only when they are asked for.
    pub optional: Vec<usize>,
    /// `offer`: all run or none, and the framework alone knows which will report.
    pub together: bool,
    /// `offer`: a test may make subtests, `VAR/NAME`, which run only with it and answer for it.
    pub nests: bool,
    /// `loading`: the namespace to blame if the process ends now.
    pub ns: String,
    /// `loading`: `--timeout` applies.
    pub timed: bool,
    /// `done`: the remaining tests need a fresh process.
    pub resume: bool,
    /// `done`: the framework has stopped at a failure, and may have left tests out.
    pub stopped: bool,
}

/// Writes embedded sources, as `(path, text)`, to a folder named by their contents.
pub fn install_probe(files: &[(&str, &str)]) -> Result<PathBuf> {
    let mut hash = Xxh3::new();
    files.iter().flat_map(|(path, text)| [path, text]).for_each(|part| hash.update(part.as_bytes()));
    let parent = project::cache_dir()?.join("probes");
    let folder = parent.join(format!("{:016x}", hash.digest()));
    for (path, text) in files {
        let path = folder.join(path);
        if !path.exists() {
            write_whole(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(folder)
}

fn write_whole(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("no folder")?;
    os::create_private_dir(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&draft, text)?;
    draft.persist(path)?;
    Ok(())
}
