//! What a spare has done, and whether a run can use it.

use crate::stamp::{Environment, digest, stable_environment};
use host::os;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::Command;

/// What a process does before it reads its greeting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Warmup {
    /// Stands for all that decides how it starts: the program, its options, and the files that it reads
    /// without noting them. The engine adds its folder, its environment and its limits.
    pub key: String,
    /// What it then does, in order, such as loading test files. A spare lists all that it may take,
    /// and serves a run whose own list starts with those.
    pub steps: Vec<String>,
}

/// A process to start ahead of a run.
pub struct Spare {
    pub command: Command,
    pub warmup: Warmup,
    /// Its stderr joins its stdout, as it does for a launch whose output is read.
    pub one_pipe: bool,
}

/// Kept beside each spare, for runs to choose by.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Label {
    /// The suite that it was started for.
    pub suite: String,
    pub cwd: PathBuf,
    surroundings: String,
    warmup: Warmup,
    /// A digest that tells apart spares which wait in different places.
    arguments: String,
}

impl Label {
    pub fn new(suite: &str, Spare { command, warmup, one_pipe }: &Spare) -> Self {
        Self {
            suite: suite.into(),
            cwd: folder(command).into(),
            surroundings: surroundings(command, *one_pipe),
            warmup: warmup.clone(),
            arguments: digest(command.get_args().collect::<Vec<_>>()),
        }
    }

    /// More steps rank higher, and then an earlier place in the list. The error says why none of the
    /// `wanted` would do what the spare has done.
    pub fn rank(&self, surroundings: &str, wanted: &[Warmup]) -> Result<(usize, usize), &'static str> {
        let Warmup { key, steps } = &self.warmup;
        if self.surroundings != surroundings {
            return Err("it has other environment variables or limits");
        }
        match wanted.iter().position(|one| one.key == *key && one.steps.starts_with(steps)) {
            Some(at) => Ok((steps.len(), wanted.len() - at)),
            None if wanted.iter().any(|one| one.key == *key) => Err("it was started for another selection"),
            None => Err("it has other options, libraries or settings"),
        }
    }
}

/// A digest of what a process inherits.
pub fn surroundings(command: &Command, one_pipe: bool) -> String {
    let folder = folder(command);
    // A process stays in its folder when another one is given that name.
    let inode = std::fs::metadata(folder).ok().map(|found| os::file_stamp(&found)[0]);
    digest((folder, inode, environment(command), os::inherited_settings(), one_pipe))
}

pub fn folder(command: &Command) -> &Path {
    command.get_current_dir().unwrap_or(Path::new("/"))
}

pub fn environment(command: &Command) -> Environment {
    let mut all = stable_environment();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => all.insert(name.into(), value.into()),
            None => all.remove(name),
        };
    }
    all
}
