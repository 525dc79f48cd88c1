//! The project's own pytest.

use anyhow::{Result, bail};
use engine::Job;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Tools that make or keep a project's environment, by their lock files.
const MANAGERS: &[(&str, &str)] =
    &[("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")];

pub fn pytest(job: &Job) -> Result<Command> {
    if let Some(command) = job.launcher() {
        return Ok(command);
    }
    let suite = job.suite;
    // A workspace keeps one environment above its members, but never above the repository.
    let folders: Vec<&Path> = suite.folders().collect();
    let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    if let Some(venv) = folders.iter().find_map(|folder| virtualenv(folder)).or(active) {
        // Without the script, pytest may be among the system's packages; if not, Python says so.
        let script = venv.join("bin/pytest");
        let mut command =
            suite.command(if script.exists() { script.clone() } else { venv.join("bin/python") });
        command.args(["-m", "pytest"].iter().filter(|_| !script.exists())).env("VIRTUAL_ENV", &venv);
        prepend(&mut command, "PATH", &venv.join("bin"))?;
        return Ok(command);
    }
    let is_used = |(lock, tool): &&(&str, &str)| {
        folders.iter().any(|folder| folder.join(lock).exists()) && which::which(tool).is_ok()
    };
    if let Some((_, tool)) = MANAGERS.iter().find(is_used) {
        let mut command = suite.command(tool);
        command.args(["run", "pytest"]);
        return Ok(command);
    }
    if which::which("pytest").is_err() && !suite.config.env.contains_key("PATH") {
        bail!(
            "pytest is not on PATH, and the project has no .venv: install it, or give the suite a `command`"
        );
    }
    Ok(suite.command("pytest"))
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
