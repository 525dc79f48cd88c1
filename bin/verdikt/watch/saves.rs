//! Noticing that a file was saved.
//!
//! The system's events only say when to look. What counts is a difference in the files that a
//! person edits, so ignored files and every editor's way of saving need no rules of their own.

use super::{QUIET, Request};
use anyhow::{Context, Result};
use crossbeam_channel::Sender;
use host::{os, project};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use protocol::Query;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A file that changes during this many runs in a row is taken to be written by the tests.
const RUNS_TO_SUSPECT: u32 = 3;

pub struct Saves {
    watcher: RecommendedWatcher,
    tops: Vec<PathBuf>,
    reports: Vec<PathBuf>,
    /// Each folder is watched by itself, which keeps dependencies and build output unwatched.
    folders: HashMap<PathBuf, i64>,
    files: HashMap<PathBuf, [i64; 4]>,
    /// For how many runs in a row something has changed in each folder while they ran.
    streaks: HashMap<PathBuf, u32>,
}

impl Saves {
    pub fn watch(query: &Query, requests: Sender<Request>) -> Result<Self> {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_noise = event.is_ok_and(|event| {
                event.kind.is_access()
                    || !event.paths.is_empty() && event.paths.iter().all(|path| project::is_generated(path))
            });
            // One waiting request is enough, and the rest of the room is for keys.
            if !is_noise && requests.is_empty() {
                _ = requests.try_send(Request::Look);
            }
        })?;
        let outside = query
            .paths
            .iter()
            .map(|one| Path::new(&one.path))
            .filter(|path| !path.starts_with(&query.project));
        let folders = outside
            .map(|path| project::root(if path.is_dir() { path } else { path.parent().unwrap_or(path) }));
        let tops = folders.chain([query.project.as_ref()]).map(PathBuf::from).collect();
        let reports = query.reports.iter().map(PathBuf::from).collect();
        let (folders, files, streaks) = Default::default();
        let mut saves = Self { watcher, tops, reports, folders, files, streaks };
        saves.look()?;
        Ok(saves)
    }

    /// Whether anything has been saved since the last look.
    pub fn look(&mut self) -> Result<bool> {
        let has_changed = !self.changes()?.is_empty();
        if has_changed {
            self.streaks.clear();
        }
        Ok(has_changed)
    }

    /// Whether anything was saved during the run. Tests that write files must not start run after run.
    pub fn look_after_run(&mut self) -> Result<bool> {
        let folders = self.settled_changes()?.into_iter().filter_map(|file| file.parent().map(PathBuf::from));
        self.streaks = folders
            .map(|folder| (folder.clone(), self.streaks.get(&folder).map_or(1, |runs| runs + 1)))
            .collect();
        if self.streaks.values().any(|&runs| runs < RUNS_TO_SUSPECT) {
            return Ok(true);
        }
        if let Some(folder) = self.streaks.keys().min() {
            let folder = protocol::text::terminal_line(&folder.to_string_lossy()).into_owned();
            eprintln!(
                "Files in {folder} change during every run. If the tests write them, add them to .gitignore; if you did, press a."
            );
            self.settled_changes()?;
        }
        Ok(false)
    }

    /// What we have just printed may be on its way into the project, through `tee` say.
    fn settled_changes(&mut self) -> Result<Vec<PathBuf>> {
        std::thread::sleep(QUIET);
        self.changes()
    }

    fn changes(&mut self) -> Result<Vec<PathBuf>> {
        let mut files = HashMap::with_capacity(self.files.len());
        let mut folders = HashMap::with_capacity(self.folders.len());
        for entry in self.tops.iter().flat_map(|top| project::walk(top, None, self.reports.clone())) {
            let Ok(metadata) = entry.metadata() else { continue };
            let stamp @ [inode, ..] = os::file_stamp(&metadata);
            if !metadata.is_dir() {
                files.insert(entry.into_path(), stamp);
                continue;
            }
            if self.folders.get(entry.path()) != Some(&inode) {
                let watched = self.watcher.watch(entry.path(), RecursiveMode::NonRecursive);
                // It may be gone already, or be another user's.
                if entry.path().read_dir().is_ok() {
                    watched.with_context(|| format!("cannot watch {}", entry.path().display()))?;
                }
            }
            folders.insert(entry.into_path(), inode);
        }
        let (before, now) = (std::mem::replace(&mut self.files, files), &self.files);
        self.folders = folders;
        let differing =
            now.iter().filter(|(file, stamp)| before.get(*file) != Some(stamp)).map(|(file, _)| file);
        Ok(differing.chain(before.keys().filter(|file| !now.contains_key(*file))).cloned().collect())
    }
}
