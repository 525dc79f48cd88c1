//! Tells the files that runs write from those that a person saved while one was under way.
//!
//! Nobody knows which contents the tests saw of a saved file, so a pass on it does not count. A file is
//! taken for an output once two runs in a row have written it, or a new one like it.

use crate::stamp::{Memo, Stamp, hash, stamp};
use host::{git, project};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Known {
    /// The patterns of what the last run wrote, each with a hash of the contents that it left.
    written: BTreeMap<String, u64>,
    files: BTreeMap<PathBuf, Output>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Output {
    /// Those of its patterns that had been written before.
    patterns: Vec<String>,
    /// As the last run left it.
    stamp: Stamp,
    /// The hash that it had before runs wrote to it.
    hash: u64,
}

/// A file that was written or removed since the run started.
pub struct Write<'a> {
    pub path: &'a Path,
    /// The file itself or the topmost of its folders, if that did not exist before.
    pub new: Option<&'a Path>,
    /// It is in a language that has tests, and git does not ignore it.
    pub is_source: bool,
    pub contents: u64,
}

pub struct Outputs {
    project: PathBuf,
    memo: Option<Memo>,
    before: Known,
    after: Known,
    tracked: OnceLock<HashSet<PathBuf>>,
}

impl Outputs {
    pub fn load(project: &Path) -> Self {
        let memo = Memo::new("outputs", project).ok();
        let before: Known = memo.as_ref().and_then(Memo::read).unwrap_or_default();
        let after = Known { files: before.files.clone(), ..Known::default() };
        Self { project: project.into(), memo, before, after, tracked: OnceLock::new() }
    }

    /// The hash that stands for a file which only runs have written since it had that hash.
    pub fn hash_of(&self, path: &Path, stamp: Stamp) -> Option<u64> {
        self.before.files.get(path).filter(|output| output.stamp == stamp).map(|output| output.hash)
    }

    /// Notes a write, and returns whether it is taken to be the run's. The file then keeps the hash `kept`.
    pub fn admit(&mut self, write: &Write, kept: Option<u64>) -> bool {
        let [top, own] = [write.new, write.new.and(Some(write.path))].map(|new| new.map(pattern_of_new));
        let patterns = [Some(pattern(write.path)), top, own];
        let is_edited_by_hand = || {
            let tracked = self.tracked.get_or_init(|| git::tracked(&self.project).into_iter().collect());
            write.is_source || tracked.contains(write.path)
        };
        let is_repeated = |pattern: &&String| match self.before.written.get(*pattern) {
            Some(&contents) => contents == write.contents || !is_edited_by_hand(),
            None => project::is_built(write.path),
        };
        let repeated: Vec<String> = patterns.iter().flatten().filter(is_repeated).cloned().collect();
        self.after.written.extend(patterns.into_iter().flatten().map(|pattern| (pattern, write.contents)));
        if repeated.is_empty() {
            return false;
        }
        if let (Some(stamp), Some(hash)) = (stamp(write.path), kept) {
            self.after.files.insert(write.path.into(), Output { patterns: repeated, stamp, hash });
        }
        true
    }

    pub fn save(&mut self) {
        self.after.files.retain(|path, output| stamp(path) == Some(output.stamp));
        // A run that has no need to write an output again does not make it doubtful.
        for pattern in self.after.files.values().flat_map(|output| &output.patterns) {
            let contents = self.before.written.get(pattern).copied().unwrap_or_default();
            self.after.written.entry(pattern.clone()).or_insert(contents);
        }
        if let Some(memo) = self.memo.as_ref().filter(|_| self.after != self.before) {
            memo.write(&self.after);
        }
    }
}

/// The path without its words that hold digits, such as times and process ids.
fn pattern(path: &Path) -> String {
    static NUMBERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[a-zA-Z]*[0-9][a-zA-Z0-9]*").expect("a valid pattern"));
    NUMBERS.replace_all(&path.to_string_lossy(), "#").into()
}

/// A new file may have a random name.
fn pattern_of_new(path: &Path) -> String {
    format!("{:x}", hash((path.parent().map(pattern), path.extension())))
}
