//! The programs on `PATH`. Listing its folders takes as long as a small run, so each is remembered.

use crate::memo::{Memo, hash};
use crate::os;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Some file systems keep times in whole seconds, or two.
const CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Folder {
    stamp: [i64; 4],
    /// Of the names and inodes of its programs.
    hash: u64,
    /// The names of the files.
    adapters: Vec<String>,
}

/// Changes when a program in a folder of `path` is installed, replaced or removed.
pub fn hash_of(path: &OsStr) -> u64 {
    hash(Vec::from_iter(folders(path).iter().map(|(_, folder)| folder.hash)))
}

/// The first executable `verdikt-adapter-NAME` of each NAME.
pub fn adapters() -> BTreeMap<String, PathBuf> {
    let mut found = BTreeMap::new();
    for (place, folder) in folders(&std::env::var_os("PATH").unwrap_or_default()) {
        for file in folder.adapters {
            if let (Some(name), Ok(program)) = (adapter_name(&file), which::which(place.join(&file))) {
                found.entry(name.into()).or_insert(program);
            }
        }
    }
    found
}

/// The NAME in the path of a `verdikt-adapter-NAME`.
pub fn adapter_name(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?.strip_prefix("verdikt-adapter-")?;
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    (is_plain && !name.is_empty()).then_some(name)
}

/// An empty or relative entry is left out, as it stands for whichever project is being tested.
fn folders(path: &OsStr) -> Vec<(PathBuf, Folder)> {
    let memo = Memo::new("programs", ()).ok();
    let before: BTreeMap<PathBuf, Folder> = memo.as_ref().and_then(Memo::read).unwrap_or_default();
    let (mut after, mut found, mut seen) = (before.clone(), Vec::new(), HashSet::new());
    for place in std::env::split_paths(path).filter(|one| one.is_absolute() && seen.insert(one.clone())) {
        let Ok(metadata) = place.metadata() else { continue };
        let (stamp, known) = (os::file_stamp(&metadata), before.get(&place).cloned());
        // A second change within the same tick would leave the stamp as it is.
        let is_settled = metadata.modified().is_ok_and(|time| time + CLOCK_TICK < SystemTime::now());
        let folder = known.filter(|known| known.stamp == stamp).unwrap_or_else(|| read(&place, stamp));
        after.extend(is_settled.then(|| (place.clone(), folder.clone())));
        found.push((place, folder));
    }
    if let Some(memo) = memo.filter(|_| after != before) {
        after.retain(|place, _| place.exists());
        memo.write(&after);
    }
    found
}

fn read(place: &Path, stamp: [i64; 4]) -> Folder {
    let mut folder = Folder { stamp, hash: 0, adapters: Vec::new() };
    for entry in fs::read_dir(place).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            folder.hash = folder.hash.wrapping_add(hash((&name, os::inode(&entry))));
        }
        folder.adapters.extend(adapter_name(&name).is_some().then_some(name));
    }
    folder
}
