//! What a spare has done, and whether a run can use it.

use crate::stamp::{Environment, digest, stable_environment};
use host::os;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::process::Command;

/// What a process does before it reads its greeting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Warmup {
    /// Stands for all that decides how it starts: the program, its options, and the files that it reads.
    /// The engine adds its folder, its environment and its limits.
    pub key: String,
    /// What it then does, in order, such as loading libraries. A spare may have taken only the first.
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
    surroundings: String,
    warmup: Warmup,
}

impl Label {
    pub fn new(suite: &str, spare: &Spare) -> Self {
        let surroundings = surroundings(&spare.command, spare.one_pipe);
        Self { suite: suite.into(), surroundings, warmup: spare.warmup.clone() }
    }

    /// `None` if the spare has done something that none of the `wanted` would. Otherwise, more steps
    /// rank higher, and then an earlier place in the list.
    pub fn rank(&self, surroundings: &str, wanted: &[Warmup]) -> Option<(usize, usize)> {
        let Warmup { key, steps } = &self.warmup;
        let at = wanted.iter().position(|one| one.key == *key && one.steps.starts_with(steps))?;
        (self.surroundings == surroundings).then_some((steps.len(), wanted.len() - at))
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
