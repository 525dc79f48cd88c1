//! Which folders may hold a suite's tests, or code that they load.

use crate::adapters;
use crate::suite::Suite;
use protocol::project;
use std::path::{Path, PathBuf};

/// Folders of other people's code and of test data, which only a path argument enters.
const NOT_SCANNED: &[&str] = &[
    "__fixtures__",
    "checkouts",
    "fixture",
    "fixtures",
    "lua_modules",
    "node_modules",
    "site-packages",
    "target",
    "test-data",
    "test-fixtures",
    "test-resources",
    "test_data",
    "testdata",
    "third-party",
    "third_party",
    "vendor",
];

/// A folder with more files than this is taken to hold some of every language.
const MOST_LOOKED_AT: usize = 5000;

/// Whether a walk in search of tests enters this folder.
pub fn is_scanned(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && !NOT_SCANNED.iter().any(|name| entry.file_name() == *name)
        && !entry.path().join("pyvenv.cfg").exists()
}

/// The files below `top`, in order, but not those of other projects, which have one of `manifests`.
pub fn own_files(top: &Path, manifests: &'static [&str]) -> impl Iterator<Item = PathBuf> + use<> {
    let is_file = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| !kind.is_dir());
    let mut walk = project::walker(top);
    walk.sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
        is_file(entry) || is_scanned(entry) && !manifests.iter().any(|name| entry.path().join(name).exists())
    });
    walk.build().flatten().filter(is_file).map(ignore::DirEntry::into_path)
}

/// Whether this is a file in another framework's language. A plugin may collect any other kind.
pub fn is_foreign(suite: &Suite, path: &Path) -> bool {
    !suite.traits().is_in_language(path)
        && adapters::all().any(|other| other.traits().is_in_language(path))
        && path.is_file()
}

/// Whether a file at or below `path` is in the suite's language.
pub fn has_files_for(suite: &Suite, path: &Path) -> bool {
    !suite.traits().extensions.is_empty()
        && project::files(path, None, Vec::new()).any(|file| suite.traits().is_in_language(&file))
}

/// The outside inputs of a suite whose imports cannot be followed: whatever lies beside it or above
/// it in the repository, but for folders with no file in its language, if it has one.
pub fn neighbours(suite: &Suite) -> Vec<PathBuf> {
    let may_be_read = |place: &PathBuf| {
        let mut files = project::files(place, None, Vec::new()).enumerate();
        suite.traits().extensions.is_empty()
            || place.is_file()
            || files.any(|(at, file)| at >= MOST_LOOKED_AT || suite.traits().is_in_language(&file))
    };
    let entries = suite.folders().skip(1).flat_map(|above| project::walk(above, Some(1), Vec::new()));
    let beside = entries.map(ignore::DirEntry::into_path).filter(|place| !suite.root.starts_with(place));
    beside.filter(may_be_read).collect()
}
