//! Telling whether the files and variables behind something cached are still the same.

use host::os;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use host::memo::{Memo, digest, hash, touch, write_whole};

/// Variables that differ from one command to the next and mean nothing to a test.
pub(crate) const VOLATILE_VARIABLES: &[&str] = &[
    "_",
    "OLDPWD",
    "SHLVL",
    "HYPERFINE_ITERATION",
    "HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET",
    protocol::QUERY_VARIABLE,
    os::RUN_MARKER,
];

pub type Stamp = [i64; 4];

/// Changes when a file is written, and when a file or a folder comes or goes.
pub fn stamp(path: &Path) -> Option<Stamp> {
    let found = fs::metadata(path).ok()?;
    Some(if found.is_dir() { [0; 4] } else { os::file_stamp(&found) })
}

/// Something that was read to make a cached result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// A file's stamp.
    Stamp(PathBuf),
    /// A file's contents, which outlast a fresh checkout.
    Contents(PathBuf),
    /// The names in a folder.
    Listing(PathBuf),
    /// The stamps of all the files below a folder.
    Tree(PathBuf),
    Variable(String),
    /// Every variable.
    Environment,
}

pub type Environment = std::collections::BTreeMap<OsString, OsString>;

/// This process's variables, without those that would make every run look different.
pub fn stable_environment() -> Environment {
    std::env::vars_os().filter(|(name, _)| !VOLATILE_VARIABLES.iter().any(|one| name == one)).collect()
}

/// Inputs, with a digest of how they were.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    list: Vec<Input>,
    digest: String,
}

impl Inputs {
    pub fn now(list: Vec<Input>, environment: &Environment) -> Self {
        Self { digest: state(&list, environment), list }
    }

    pub fn into_list(self) -> Vec<Input> {
        self.list
    }

    pub fn hold(&self, environment: &Environment) -> bool {
        self.digest == state(&self.list, environment)
    }

    /// Whether any file was written since then, so that what was read of it is unknown.
    pub fn changed_since(&self, time: SystemTime) -> bool {
        self.list.iter().any(|input| match input {
            Input::Stamp(path) | Input::Contents(path) => {
                let written = fs::metadata(path).ok().filter(|found| found.is_file());
                written
                    .and_then(|found| found.modified().ok())
                    .is_some_and(|at| (time..=SystemTime::now()).contains(&at))
            }
            _ => false,
        })
    }
}

fn state(inputs: &[Input], environment: &Environment) -> String {
    let below = |folder: &Path, depth| {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).follow_links(true).max_depth(depth).sort_by_file_name(Ord::cmp);
        walk.build().flatten().map(ignore::DirEntry::into_path)
    };
    let of = |input: &Input| match input {
        Input::Stamp(file) => digest(stamp(file)),
        Input::Contents(file) => digest(fs::read(file).ok()),
        Input::Listing(folder) => digest(below(folder, Some(1)).collect::<Vec<_>>()),
        Input::Tree(folder) => {
            digest(below(folder, None).map(|file| (stamp(&file), file)).collect::<Vec<_>>())
        }
        Input::Variable(name) => digest(environment.get(&OsString::from(name))),
        Input::Environment => digest(environment),
    };
    digest(inputs.iter().map(of).collect::<Vec<_>>())
}
