//! Where a launch ran, in a form that [`crate::Adapter::prepare`] can start spares from.

use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder of a command, and its changes to the environment.
#[derive(Serialize, Deserialize)]
pub struct Setting {
    pub folder: PathBuf,
    variables: Vec<(OsString, Option<OsString>)>,
}

impl Setting {
    pub fn of(command: &Command) -> Self {
        let variables = command.get_envs().map(|(name, value)| (name.into(), value.map(OsString::from)));
        Self { folder: super::label::folder(command).into(), variables: variables.collect() }
    }

    /// Runs the words here. A run compares a spare's environment with its own, so the variables that
    /// only a spare gets are added by `env`. The program must have no `=` in its path.
    pub fn command(&self, extra: &[(&str, &OsStr)], words: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = Command::new("/usr/bin/env");
        command.args(extra.iter().map(|(name, value)| [name.as_ref(), *value].join("=".as_ref())));
        command.args(words).current_dir(&self.folder);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub fn variable(&self, wanted: &str) -> Option<OsString> {
        let changed = self.variables.iter().find(|(name, _)| name == wanted);
        changed.map_or_else(|| std::env::var_os(wanted), |(_, value)| value.clone())
    }

    /// The file that this name would run.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, self.variable("PATH"), &self.folder).ok()
    }
}

/// A script, such as a version manager's shim, may read and do things that no probe sees.
pub fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_err() || start == *b"#!"
}
