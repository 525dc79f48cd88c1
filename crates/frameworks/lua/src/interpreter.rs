//! Which Lua runs the harness.

use anyhow::{Context, Result, ensure};
use engine::Job;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What `--lua` calls the interpreter that is built in.
const EMBEDDED: &str = "embedded";

#[derive(Clone, Debug)]
pub enum Interpreter {
    /// The built-in Lua 5.4. The path is of a program of that version, for tests that start one.
    Embedded(PathBuf),
    /// A program and its arguments.
    Program(Vec<String>),
    /// The suite's `command` in verdikt.toml.
    Launcher(String),
}

impl Default for Interpreter {
    fn default() -> Self {
        Self::Embedded("lua5.4".into())
    }
}

impl Interpreter {
    /// The one that the user asked for, if any.
    pub fn chosen(job: &Job) -> Result<Option<Self>> {
        Ok(match job.flag("lua") {
            Some(EMBEDDED) => Some(Self::default()),
            Some(line) => Some(Self::Program(words_of(line, job.cwd)?)),
            None => job.suite.config.command.first().cloned().map(Self::Launcher),
        })
    }

    /// The one that a project names. The embedded one takes the place of a plain Lua 5.4.
    pub fn of_project(words: Vec<String>) -> Self {
        let found = which::which(&words[0]).and_then(which::CanonicalPath::new);
        let program = found.map_or_else(|_| PathBuf::from(&words[0]), which::CanonicalPath::into_path_buf);
        let is_same = program
            .file_name()
            .is_some_and(|name| ["lua5.4", "lua54", "lua-5.4"].iter().any(|own| name == *own));
        if is_same && words.len() == 1 { Self::Embedded(program) } else { Self::Program(words) }
    }

    pub fn program(&self) -> &Path {
        match self {
            Self::Embedded(program) => program,
            Self::Program(words) => words[0].as_ref(),
            Self::Launcher(program) => program.as_ref(),
        }
    }

    /// The file that is started.
    pub fn file(&self, job: &Job) -> PathBuf {
        let found = match self {
            Self::Embedded(_) => std::env::current_exe().ok(),
            _ => which::which_in(self.program(), job.suite.variable("PATH"), &job.suite.root).ok(),
        };
        found.unwrap_or_default()
    }

    /// A command that takes a script and its arguments.
    pub fn command(&self, job: &Job) -> Result<Command> {
        match self {
            Self::Embedded(_) => job.worker(),
            Self::Launcher(_) => job.launcher().context("the suite has no command"),
            Self::Program(words) => {
                let mut command = job.suite.command(&words[0]);
                command.args(&words[1..]);
                Ok(command)
            }
        }
    }
}

/// Splits a command line. A program that is given by a relative path is found from `base`.
pub fn words_of(line: &str, base: &Path) -> Result<Vec<String>> {
    let mut words =
        shell_words::split(line).with_context(|| format!("cannot read the Lua command {line:?}"))?;
    ensure!(!words.is_empty(), "the Lua command is empty");
    if words[0].contains('/') {
        words[0] = base.join(&words[0]).to_string_lossy().into();
    }
    Ok(words)
}
