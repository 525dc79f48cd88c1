//! The files that `watch` is to look at even if git ignores them.

use super::input::Input;
use super::record::Record;
use crate::adapter::Suite;
use host::{os, project};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Those that tests have read or missed, but for libraries, build output and what the run has written.
///
/// Where tests may have used anything, only `.env` files are added. Most other ignored files are some program's
/// logs and caches, which would start run after run.
pub fn files(suite: &Suite, record: Option<&Record>, started: SystemTime) -> Vec<String> {
    let (mut files, mut is_blind) = (BTreeSet::new(), record.is_none());
    for (input, _) in record.iter().flat_map(|record| &record.inputs) {
        match input {
            Input::Contents(file) | Input::Outline(file) => _ = files.insert(path_clean::clean(file)),
            Input::Presence(file) => files.extend((!file.exists()).then(|| path_clean::clean(file))),
            Input::Everything | Input::Surroundings | Input::AllButSources => is_blind = true,
            _ => {}
        }
    }
    let is_dotenv = |file: &PathBuf| file.file_prefix().is_some_and(|name| name == ".env");
    let entries = suite.folders().filter(|_| is_blind).flat_map(std::fs::read_dir).flatten().flatten();
    files.extend(entries.map(|entry| entry.path()).filter(is_dotenv));
    let top = suite.folders().last().unwrap_or(&suite.root);
    let is_written = |file: &Path| file.metadata().is_ok_and(|found| os::is_changed_since(&found, started));
    files.retain(|file| file.starts_with(top) && !project::is_generated(file) && !is_written(file));
    files.into_iter().filter_map(|file| file.into_os_string().into_string().ok()).collect()
}
