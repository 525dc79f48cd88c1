//! Results that are kept between runs in the user's cache folder, by a hash of what they were made from.

use crate::{os, project};
use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use std::fs;
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

const MOST_CACHED_BYTES: u64 = 1 << 30;

pub fn hash(value: impl Hash) -> u64 {
    Xxh3DefaultBuilder.hash_one(value)
}

pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", hash(value))
}

/// A JSON file among the user's caches. One that is missing or damaged holds nothing.
pub struct Memo(pub PathBuf);

impl Memo {
    pub fn folder() -> Result<PathBuf> {
        let folder = project::cache_dir()?.join("memos");
        os::create_private_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    pub fn new(kind: &str, key: impl Hash) -> Result<Self> {
        Ok(Self(Self::folder()?.join(format!("{kind}-{}.json", digest((protocol::VERSION, key))))))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let value = serde_json::from_slice(&fs::read(&self.0).ok()?).ok()?;
        touch(&self.0);
        Some(value)
    }

    /// A full disk only makes the next run slower.
    pub fn write(&self, value: &impl Serialize) {
        _ = serde_json::to_vec(value).map(|json| write_whole(&self.0, json));
    }
}

/// Writes a file of the cache, which other processes see whole or not at all.
pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().context("no folder")?;
    os::create_private_dir(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&draft, contents)?;
    draft.persist(path)?;
    Ok(())
}

/// Marks an entry of the cache as used, which keeps it from being pruned.
pub fn touch(path: &Path) {
    _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Removes what has not been used for longest, until the cache is within its bound.
pub fn prune() -> Result<()> {
    let size = |path: &Path| fs::metadata(path).map_or(0, |found| found.len().max(4096));
    let mut entries = Vec::new();
    for entry in fs::read_dir(Memo::folder()?)?.flatten() {
        let inside = fs::read_dir(entry.path()).into_iter().flatten().flatten();
        let bytes = size(&entry.path()) + inside.map(|file| size(&file.path())).sum::<u64>();
        entries.push((std::cmp::Reverse(entry.metadata()?.modified()?), entry.path(), bytes));
    }
    entries.sort();
    let mut total = 0;
    for (_, path, bytes) in entries {
        total += bytes;
        if total > MOST_CACHED_BYTES {
            _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
    Ok(())
}
