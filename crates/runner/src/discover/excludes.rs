//! The `exclude` of verdikt.toml: what is neither detected nor expected to run.

use engine::{Folder, Suite};
use host::config::Config;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub struct Excludes<'a> {
    top: &'a Path,
    /// Of each folder that has been looked at. A faulty file is reported as a suite.
    configs: HashMap<PathBuf, Config>,
}

impl<'a> Excludes<'a> {
    /// Those of the files in `top` and below it.
    pub fn below(top: &'a Path) -> Self {
        Self { top, configs: HashMap::new() }
    }

    pub fn has(&mut self, path: &Path) -> bool {
        self.has_from(path, path)
    }

    /// Whether they name all the files that a detected suite owes its existence to. Call it after
    /// [`Self::has`] of its root.
    pub fn has_tests_of(&mut self, suite: &Suite, folder: &Folder) -> bool {
        if self.configs.values().all(|config| config.exclude.is_empty()) {
            return false;
        }
        let files = suite.adapter.evidence(folder);
        !files.is_empty() && files.iter().all(|file| self.has(file))
    }

    /// The same as [`Self::has`], but by the files above the folder alone.
    pub fn has_from_above(&mut self, folder: &Path) -> bool {
        folder.parent().is_some_and(|parent| self.has_from(folder, parent))
    }

    fn has_from(&mut self, path: &Path, lowest: &Path) -> bool {
        lowest.ancestors().take_while(|folder| folder.starts_with(self.top)).any(|folder| {
            let config =
                self.configs.entry(folder.into()).or_insert_with(|| Config::load(folder).unwrap_or_default());
            path.strip_prefix(folder).is_ok_and(|inner| config.exclude.matches(inner))
        })
    }
}
