//! The project's own Python, and what is installed in it.

use anyhow::{Result, bail};
use engine::{Folder, Job, Suite, text_of};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Tools that make or keep a project's environment, by their lock files.
const MANAGERS: &[(&str, &str)] =
    &[("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")];

enum Environment {
    Virtual(PathBuf),
    Managed { tool: &'static str, lock: PathBuf },
    System,
}

impl Environment {
    /// A workspace keeps one environment above its members, so these are a suite's root and those above it.
    fn of(folders: &[&Path]) -> Self {
        let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from);
        let managed = |&(lock, tool): &(&str, &'static str)| {
            let lock = folders.iter().map(|folder| folder.join(lock)).find(|lock| lock.exists())?;
            which::which(tool).is_ok().then_some(Self::Managed { tool, lock })
        };
        let venv = folders.iter().find_map(|folder| virtualenv(folder)).or(active);
        venv.map(Self::Virtual).or_else(|| MANAGERS.iter().find_map(managed)).unwrap_or(Self::System)
    }

    fn command(&self, suite: &Suite, program: &str) -> Result<Command> {
        Ok(match self {
            Self::Virtual(venv) => {
                let mut command = suite.command(venv.join("bin").join(program));
                prepend(command.env("VIRTUAL_ENV", venv), "PATH", &venv.join("bin"))?;
                command
            }
            Self::Managed { tool, .. } => {
                let mut command = suite.command(tool);
                command.args(["run", program]);
                command
            }
            Self::System => suite.command(program),
        })
    }
}

pub fn pytest(job: &Job) -> Result<Command> {
    if let Some(command) = job.launcher() {
        return Ok(command);
    }
    let suite = job.suite;
    let environment = Environment::of(&Vec::from_iter(suite.folders()));
    match &environment {
        // Without the script, pytest may be among the system's packages; if not, Python says so.
        Environment::Virtual(venv) if !venv.join("bin/pytest").exists() => {
            let mut command = environment.command(suite, "python")?;
            command.args(["-m", "pytest"]);
            Ok(command)
        }
        Environment::System if which::which("pytest").is_err() && !suite.config.env.contains_key("PATH") => {
            bail!(
                "pytest is not on PATH, and the project has no .venv: install it, or give the suite a `command`"
            )
        }
        _ => environment.command(suite, "pytest"),
    }
}

pub fn python(suite: &Suite) -> Result<Command> {
    let environment = Environment::of(&Vec::from_iter(suite.folders()));
    let is_versioned = matches!(environment, Environment::System) && which::which("python").is_err();
    environment.command(suite, if is_versioned { "python3" } else { "python" })
}

/// Whether pytest, or a plugin of it, is installed for the first of the folders. This starts no Python.
pub fn has_package(folders: &[&Path], module: &str) -> bool {
    let is_in = |prefix: &Path| {
        let lib = Folder::read(prefix.join("lib"));
        let mut versions = lib.names.iter().filter(|name| name.starts_with("py")).map(|it| lib.path.join(it));
        versions
            .any(|one| ["site-packages", "dist-packages"].iter().any(|it| one.join(it).join(module).exists()))
    };
    let is_in_system = || {
        which::which("pytest")
            .is_ok_and(|script| module == "pytest" || script.ancestors().nth(2).is_some_and(is_in))
    };
    match Environment::of(folders) {
        Environment::Virtual(venv) => {
            is_in(&venv)
                || text_of(&venv.join("pyvenv.cfg")).contains("site-packages = true") && is_in_system()
        }
        Environment::Managed { lock, .. } => {
            text_of(&lock).contains(&format!("\"{}\"", module.replace('_', "-")))
        }
        Environment::System => is_in_system(),
    }
}

pub fn virtualenv(folder: &Path) -> Option<PathBuf> {
    let candidates = [".venv", "venv", "env", ".env"].map(|name| folder.join(name));
    candidates.into_iter().find(|venv| venv.join("pyvenv.cfg").exists() || venv.join("conda-meta").exists())
}

/// Puts a folder first in one of the command's search paths.
pub fn prepend(command: &mut Command, variable: &str, folder: &Path) -> Result<()> {
    let configured = command.get_envs().find(|(name, _)| *name == variable).and_then(|(_, value)| value);
    let current = configured.map(Into::into).or_else(|| env::var_os(variable)).filter(|all| !all.is_empty());
    let rest = current.iter().flat_map(env::split_paths);
    command.env(variable, env::join_paths([folder.into()].into_iter().chain(rest))?);
    Ok(())
}
