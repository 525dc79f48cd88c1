//! Remembers that a run which did not pass could not be stored, as what is outstanding is then unknown.
//!
//! The mark is an empty file among the user's caches: the store's own disk may be full or read-only.

use crate::folder::Folder;
use std::path::PathBuf;

pub struct LostRun(Option<PathBuf>);

impl LostRun {
    pub fn of(folder: &Folder, session: &str) -> Self {
        let key = [folder.path.as_os_str().as_encoded_bytes(), session.as_bytes()].join(&0);
        let name = format!("lost-run-{:016x}", xxhash_rust::xxh3::xxh3_64(&key));
        Self(host::project::cache_dir().ok().map(|caches| caches.join(name)))
    }

    pub fn is_marked(&self) -> bool {
        self.0.as_ref().is_some_and(|mark| mark.exists())
    }

    pub fn mark(&self) {
        _ = self.0.as_ref().map(std::fs::File::create);
    }

    pub fn clear(&self) {
        _ = self.0.as_ref().map(std::fs::remove_file);
    }
}
