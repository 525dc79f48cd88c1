//! What tests use as they run, which tells `--changed` when they are out of date.

use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

/// Adds to what a test, a namespace or the whole suite has used. Paths are absolute or from the suite's
/// root, and need not exist.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct Used {
    /// Absent for what every test of the suite may see. A namespace that is never named, even with
    /// nothing else, depends on everything.
    pub ns: Option<String>,
    /// Absent for what every test of the namespace may see.
    pub var: Option<String>,
    /// Files that were read or run: their contents and modes count.
    pub files: Vec<PathBuf>,
    /// Files and folders that were looked for: it counts only whether they are there.
    pub checked: Vec<PathBuf>,
    /// Folders whose names were listed.
    pub folders: Vec<PathBuf>,
    /// Source files that were loaded: all of them counts but the bodies of their functions.
    pub loaded: Vec<PathBuf>,
    /// For each source file, a line of each function that was entered, from 1. It stands for every function
    /// that spans it.
    pub functions: BTreeMap<PathBuf, Vec<u32>>,
    /// The names of environment variables.
    pub variables: Vec<String>,
    /// All environment variables.
    pub environment: bool,
    /// Native code has run, and may have read any of the suite's files that is neither code nor prose.
    pub data: bool,
    /// Something that cannot be seen into, such as a child process, which may have used anything.
    pub everything: bool,
    /// Anything but the bodies of functions. All of those that were entered are in `functions`.
    pub all_but_bodies: bool,
    /// Anything but the contents of files in the suite's language. All of those that count are in `files`
    /// or `loaded`, or were compiled into one that is.
    pub all_but_sources: bool,
    /// The test that `var` names is never up to date.
    pub always: bool,
    /// Folders in which the tool looked for tests. A change starts the tool, and makes no test out of date.
    pub searched: Vec<PathBuf>,
}

/// Whether a framework tells what its tests have [`Used`], when [`super::Job::records`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Observation {
    #[default]
    None,
    /// It does, and only a run that records can make a test up to date.
    Alone,
    /// It does. After a plain run, its tests are up to date until anything changes.
    OrEverything,
}

/// The parts of a source file, in bytes.
#[derive(Debug, Default, PartialEq)]
pub struct Outline {
    /// In the order in which they start. One may lie within another.
    pub functions: Vec<Function>,
    /// Code that may change what other namespaces see as the file loads. It counts for the whole suite,
    /// whichever namespace loaded the file. `None` where namespaces share no process.
    pub effects: Option<Vec<Range<usize>>>,
}

#[derive(Debug, PartialEq)]
pub struct Function {
    /// Where its declaration starts, decorators included.
    pub start: usize,
    /// What has no effect unless the function is entered. A default value or a docstring has.
    pub body: Range<usize>,
}
