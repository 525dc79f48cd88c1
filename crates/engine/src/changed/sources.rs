//! The digest of a suite's source files, which tells a retest of edits and shards of different checkouts.

use super::tree::LARGEST_READ;
use crate::adapter::Suite;
use crate::stamp::{hash, stamp};
use host::project;
use protocol::Query;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// It is worked out while the tests run.
#[derive(Clone, Default)]
pub struct Sources {
    digest: Arc<OnceLock<Option<String>>>,
    is_unwanted: Arc<AtomicBool>,
}

impl Sources {
    pub fn wait(&self) -> Option<&String> {
        self.digest.wait().as_ref()
    }

    /// Stops the work, which would only keep the run from ending.
    pub fn give_up(&self) {
        self.is_unwanted.store(true, Ordering::Relaxed);
        _ = self.digest.set(None);
    }

    /// In a shard, the digest is the same on any machine.
    pub fn read(&self, query: &Query, suite: &Suite) {
        let mut sum = 0u64;
        for file in project::files(&suite.root, None, Vec::new()) {
            if self.is_unwanted.load(Ordering::Relaxed) {
                return;
            }
            if suite.description().is_in_language(&file) {
                let is_small = |stamp: [i64; 4]| stamp[1] as u64 <= LARGEST_READ || query.shard.is_some();
                let stamp = stamp(&file);
                let contents = stamp.filter(|&stamp| is_small(stamp)).and_then(|_| std::fs::read(&file).ok());
                sum = sum.wrapping_add(hash((file.strip_prefix(&suite.root).ok(), contents.ok_or(stamp))));
            }
        }
        _ = self.digest.set(Some(format!("{sum:016x}")));
    }
}
