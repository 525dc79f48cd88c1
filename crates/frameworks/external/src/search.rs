//! Finds the executables named `verdikt-adapter-NAME` on PATH.

use engine::Folder;
use engine::stamp::Memo;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Reading a folder with more names than this takes longer than recalling its adapters.
const FEW_NAMES: usize = 100;
/// Some file systems keep times in whole seconds, or two.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// For each large folder, its stamp when it was read, and the adapters' files in it.
type Remembered = BTreeMap<PathBuf, ([i64; 4], Vec<String>)>;

/// The NAME in the path of a `verdikt-adapter-NAME`.
pub fn name_in(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next()?.strip_prefix("verdikt-adapter-")?;
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    (is_plain && !name.is_empty()).then_some(name)
}

/// The first executable of each name. An empty or relative entry of PATH is not searched, as it would
/// start a file of whichever project is being tested.
pub fn on_path() -> BTreeMap<String, PathBuf> {
    let memo = Memo::new("adapters", ()).ok();
    let before: Remembered = memo.as_ref().and_then(Memo::read).unwrap_or_default();
    let (mut remembered, mut found, mut seen) = (before.clone(), BTreeMap::new(), HashSet::new());
    let path = std::env::var_os("PATH").unwrap_or_default();
    for folder in std::env::split_paths(&path).filter(|one| one.is_absolute() && seen.insert(one.clone())) {
        for file in adapter_files(&folder, &mut remembered) {
            if let (Some(name), Ok(program)) = (name_in(&file), which::which(folder.join(&file))) {
                found.entry(name.into()).or_insert(program);
            }
        }
    }
    if let Some(memo) = memo.filter(|_| remembered != before) {
        remembered.retain(|folder, _| folder.exists());
        memo.write(&remembered);
    }
    found
}

fn adapter_files(folder: &Path, remembered: &mut Remembered) -> Vec<String> {
    let Ok(metadata) = folder.metadata() else { return Vec::new() };
    let stamp = host::os::file_stamp(&metadata);
    if let Some((_, files)) = remembered.get(folder).filter(|(then, _)| *then == stamp) {
        return files.clone();
    }
    // A second change within the same tick would leave the stamp as it is.
    let is_settled = metadata.modified().is_ok_and(|time| time + CLOCK_TICK < SystemTime::now());
    let mut files = Folder::read(folder).names;
    let is_large = files.len() > FEW_NAMES;
    files.retain(|file| name_in(file).is_some());
    if is_large && is_settled {
        remembered.insert(folder.into(), (stamp, files.clone()));
    }
    files
}
