//! The state of the files that a person edits, and the system's word that it may have changed.
//!
//! The system's events only say when to look. What counts is a difference in these files, so ignored
//! files and every editor's way of saving need no rules of their own.

use anyhow::{Context, Result};
use crossbeam_channel::Sender;
use host::{os, project};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

/// macOS watches a whole tree at no extra cost, and allows only about 21 watches. Elsewhere each folder
/// of a tree costs a watch, so they are watched one by one, without dependencies and build output.
pub const MODE: RecursiveMode =
    if cfg!(target_os = "macos") { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };

/// Larger files are not compared by their contents.
const MOST_BYTES_READ: u64 = 1 << 20;

#[derive(Clone, Copy)]
struct State {
    stamp: [i64; 4],
    /// Known once the file has been seen to change.
    digest: Option<u64>,
}

pub struct Change {
    pub file: PathBuf,
    /// It was there before, and still is.
    pub is_edit: bool,
    /// It is known to have been written with the contents that it had.
    pub is_same: bool,
}

pub struct Snapshot {
    watcher: RecommendedWatcher,
    mode: RecursiveMode,
    tops: Vec<PathBuf>,
    except: Vec<PathBuf>,
    /// Files that count although the walk may leave them out.
    included: HashSet<PathBuf>,
    /// With their inodes.
    watched: HashMap<PathBuf, i64>,
    accepted: HashMap<PathBuf, State>,
    latest: HashMap<PathBuf, State>,
}

impl Snapshot {
    pub fn watch(
        tops: Vec<PathBuf>,
        except: Vec<PathBuf>,
        mode: RecursiveMode,
        wake: Sender<()>,
    ) -> Result<Self> {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_noise = event.is_ok_and(|event| {
                event.kind.is_access()
                    || !event.paths.is_empty() && event.paths.iter().all(|path| project::is_generated(path))
            });
            if !is_noise {
                _ = wake.try_send(());
            }
        })?;
        let (included, watched, accepted, latest) = Default::default();
        let mut snapshot = Self { watcher, mode, tops, except, included, watched, accepted, latest };
        snapshot.walk(|_| None)?;
        snapshot.accept();
        Ok(snapshot)
    }

    /// How the files differ from those last accepted, in the order of their names.
    pub fn changes(&mut self) -> Result<Vec<Change>> {
        self.walk(digest)?;
        let changed = self.latest.iter().filter_map(|(file, now)| {
            let before = self.accepted.get(file);
            let is_same = now.digest.is_some() && before.is_some_and(|before| before.digest == now.digest);
            let change = || Change { file: file.clone(), is_edit: before.is_some(), is_same };
            before.is_none_or(|before| before.stamp != now.stamp).then(change)
        });
        let gone = self.accepted.keys().filter(|file| !self.latest.contains_key(*file));
        let gone = gone.map(|file| Change { file: file.clone(), is_edit: false, is_same: false });
        let mut changes: Vec<Change> = changed.chain(gone).collect();
        changes.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(changes)
    }

    /// From now on these count too, as they are. They need not exist.
    pub fn include(&mut self, mut files: Vec<PathBuf>) {
        files.retain(|file| !self.latest.contains_key(file) && !self.except.contains(file));
        for file in files.into_iter().filter(|file| self.included.insert(file.clone())) {
            if let Some(stamp) = stamp_of_file(&file) {
                self.accepted.insert(file.clone(), State { stamp, digest: None });
                self.latest.insert(file, State { stamp, digest: None });
            }
        }
    }

    /// Makes the files as last seen the ones to compare with.
    pub fn accept(&mut self) {
        self.accepted.clone_from(&self.latest);
    }

    fn walk(&mut self, digest: impl Fn(&Path) -> Option<u64>) -> Result<()> {
        let (mut files, mut watched) = (HashMap::with_capacity(self.latest.len()), HashMap::new());
        for entry in self.tops.iter().flat_map(|top| project::walk(top, None, self.except.clone())) {
            let Ok(metadata) = entry.metadata() else { continue };
            let stamp @ [inode, ..] = os::file_stamp(&metadata);
            let leads_out = || {
                let is_within = |target: PathBuf| self.tops.iter().any(|top| target.starts_with(top));
                entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(is_within)
            };
            if !metadata.is_dir() {
                let known = self.latest.get(entry.path()).filter(|known| known.stamp == stamp).copied();
                let is_small = metadata.is_file() && metadata.len() <= MOST_BYTES_READ;
                let fresh = || State { stamp, digest: is_small.then(|| digest(entry.path())).flatten() };
                let state = known.unwrap_or_else(fresh);
                files.insert(entry.into_path(), state);
            } else if self.mode == RecursiveMode::NonRecursive || entry.depth() == 0 || leads_out() {
                if self.watched.get(entry.path()) != Some(&inode) {
                    let result = self.watcher.watch(entry.path(), self.mode);
                    // It may be gone already, or be another user's.
                    if entry.path().read_dir().is_ok() {
                        result.with_context(|| format!("cannot watch {}", entry.path().display()))?;
                    }
                }
                watched.insert(entry.into_path(), inode);
            }
        }
        for file in &self.included {
            if let Some(stamp) = stamp_of_file(file) {
                files.entry(file.clone()).or_insert(State { stamp, digest: None });
            }
            // A build may remove an ignored folder and make it anew.
            let folder =
                file.ancestors().skip(1).find(|folder| watched.contains_key(*folder) || folder.is_dir());
            if let Some(folder) = folder
                .filter(|folder| self.mode == RecursiveMode::NonRecursive && !watched.contains_key(*folder))
            {
                _ = self.watcher.watch(folder, self.mode);
                watched.insert(folder.into(), 0);
            }
        }
        (self.latest, self.watched) = (files, watched);
        Ok(())
    }
}

fn stamp_of_file(file: &Path) -> Option<[i64; 4]> {
    file.metadata().ok().filter(|found| found.is_file()).map(|found| os::file_stamp(&found))
}

fn digest(file: &Path) -> Option<u64> {
    std::fs::read(file).ok().map(|bytes| BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::time::Duration;

    #[test]
    fn one_recursive_watch_serves_any_number_of_folders() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        (0..30).for_each(|nth| fs::create_dir_all(top.join(format!("{nth}/inner"))).unwrap());
        let (wake, woken) = crossbeam_channel::bounded(1);
        let mut snapshot =
            Snapshot::watch(vec![top.clone()], vec![], RecursiveMode::Recursive, wake).unwrap();
        assert_eq!(Vec::from_iter(snapshot.watched.keys()), [&top]);

        fs::write(top.join("29/inner/a.lua"), "").unwrap();
        woken.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_eq!(snapshot.changes().unwrap()[0].file, top.join("29/inner/a.lua"));
    }
}
