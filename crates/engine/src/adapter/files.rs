//! A project's folders and files, as adapters look at them.

use super::Suite;
use host::project;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Folders of other people's code, and of test data.
const DEPENDENCIES: &[&str] = &[
    "checkouts",
    "lua_modules",
    "node_modules",
    "site-packages",
    "target",
    "third-party",
    "third_party",
    "vendor",
];
const TEST_DATA: &[&str] = &[
    "__fixtures__",
    "fixture",
    "fixtures",
    "test-data",
    "test-fixtures",
    "test-resources",
    "test_data",
    "testdata",
];

/// A folder with more files than this is taken to hold some of every language.
const MOST_LOOKED_AT: usize = 5000;

/// A folder and the names in it, read once for all adapters.
pub struct Folder {
    pub path: PathBuf,
    pub names: Vec<String>,
}

impl Folder {
    /// A folder that cannot be read is empty.
    pub fn read(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let entries = std::fs::read_dir(&path).into_iter().flatten().flatten();
        Self { names: entries.filter_map(|entry| entry.file_name().into_string().ok()).collect(), path }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|found| found == name)
    }

    /// The text of a file in the folder, if it is there.
    pub fn text(&self, name: &str) -> Option<String> {
        self.has(name).then(|| text_of(&self.path.join(name)))
    }
}

/// The text of a source file. One that cannot be read is empty.
pub fn text_of(file: &Path) -> String {
    encoding_rs::UTF_8.decode(&std::fs::read(file).unwrap_or_default()).0.into()
}

/// Whether the file is within `root`, and belongs to no dependency or environment that is kept there.
pub(crate) fn is_own_source(file: &Path, root: &Path) -> bool {
    let is_dependency = |name: &OsStr| DEPENDENCIES.iter().any(|known| name == *known);
    file.strip_prefix(root).is_ok_and(|path| !path.iter().any(is_dependency) && !project::is_generated(path))
}

/// Whether a folder of this name, within a suite, holds dependencies or test data.
pub fn is_dependency_or_data(name: &OsStr) -> bool {
    DEPENDENCIES.iter().chain(TEST_DATA).any(|known| name == *known)
}

/// Whether this is a folder, and neither generated nor a virtualenv.
pub fn is_project_folder(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && !project::is_generated_folder(entry.path())
        && !entry.path().join("pyvenv.cfg").exists()
}

/// Whether a walk in search of a suite's tests enters this folder.
pub fn is_scanned(entry: &ignore::DirEntry) -> bool {
    !is_dependency_or_data(entry.file_name()) && is_project_folder(entry)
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

/// Whether a file at or below `path` is in the suite's language.
pub fn has_files_for(suite: &Suite, path: &Path) -> bool {
    !suite.description().extensions.is_empty()
        && project::files(path, None, Vec::new()).any(|file| suite.description().is_in_language(&file))
}

/// The outside inputs of a suite whose build cannot be read: whatever lies beside it or above
/// it in the repository, but for folders with no file in its language, if it has one.
pub fn neighbours(suite: &Suite) -> Vec<PathBuf> {
    let may_be_read = |place: &PathBuf| {
        let mut files = project::files(place, None, Vec::new()).enumerate();
        suite.description().extensions.is_empty()
            || place.is_file()
            || files.any(|(at, file)| at >= MOST_LOOKED_AT || suite.description().is_in_language(&file))
    };
    let entries = suite.folders().skip(1).flat_map(|above| project::walk(above, Some(1), Vec::new()));
    let beside = entries.map(ignore::DirEntry::into_path).filter(|place| !suite.root.starts_with(place));
    beside.filter(may_be_read).collect()
}
