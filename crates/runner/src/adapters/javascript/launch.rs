//! The commands that run a tool as the project's `test` script does, without a package manager's start-up.

use super::package::Package;
use super::script;
use super::tool::Tool;
use crate::engine::Job;
use crate::suite::Folder;
use anyhow::{Context, Result, bail};
use std::env;
use std::path::Path;
use std::process::Command;

/// The package manager, by its lock file.
const MANAGERS: &[(&str, &str)] = &[("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];

/// One run of the tool. A script may have several, each with another configuration.
pub struct Launch {
    tool: Tool,
    /// Shell text: the builds that come before it, and then the run.
    builds: Vec<String>,
    run: String,
}

impl Launch {
    pub fn all(tool: Tool, job: &Job) -> Result<Vec<Self>> {
        let plain = if tool == Tool::Node { "node --test" } else { tool.name() };
        let mut launches = Vec::new();
        if job.suite.config.command.is_empty() {
            launches = Self::scripted(tool, Package::read(&Folder::read(&job.suite.root)).test_commands());
            if launches.iter().all(|launch| script::words(&launch.run).any(|word| word == tool.name())) {
                check_installed(tool, &job.suite.root)?;
            }
        }
        launches.extend(launches.is_empty().then(|| Self { tool, builds: Vec::new(), run: plain.into() }));
        Ok(launches)
    }

    /// Linters, other tools' tests and whatever follows the last run are left out.
    fn scripted(tool: Tool, commands: Vec<String>) -> Vec<Self> {
        let (mut launches, mut builds, mut state) = (Vec::new(), Vec::new(), String::new());
        for command in commands {
            match Tool::run_by(&command) {
                Some(found) if found == tool => {
                    let run = script::keep_preload(&format!("{state}{command}"));
                    launches.push(Self { tool, builds: std::mem::take(&mut builds), run });
                }
                None if script::sets_state(&command) => state += &format!("{command} && "),
                None if !script::is_lint(&command) => builds.push(format!("{state}{command}")),
                _ => {}
            }
        }
        launches
    }

    /// Tests may import what a build makes, and would pass on a stale copy.
    pub fn prepare(&self, job: &Job) -> Result<()> {
        for build in self.builds.iter().filter(|_| !job.query.dry_run) {
            job.read(shell(job, build)?).with_context(|| format!("`{build}` of the test script failed"))?;
        }
        Ok(())
    }

    pub fn command(&self, job: &Job, preload: &str) -> Result<Command> {
        let paths = &job.suite.config.test_paths;
        let mut command = match job.launcher()? {
            Some(mut command) => {
                command.args(job.args().chain(paths));
                command
            }
            None if self.tool == Tool::Node => {
                // Node takes no flags after the first file.
                let jobs = job.query.jobs.map(|jobs| format!("--test-concurrency={jobs}"));
                let flags = format!(" --test {} ", shell_words::join(jobs.iter().chain(job.args())));
                let run = format!("{} ", self.run).replace(" --watch ", " ").replacen(" --test ", &flags, 1);
                shell(job, &(run + &shell_words::join(paths)))?
            }
            None => shell(job, &format!("{} {}", self.run, shell_words::join(job.args().chain(paths))))?,
        };
        let inherited = variable(job, "NODE_OPTIONS");
        command
            .env("NODE_OPTIONS", format!("{preload} {inherited}").trim_end())
            .env("VERDIKT_PRELOAD", preload);
        // Within another run of node:test, Node would take itself for a child of that.
        command.env_remove("NODE_TEST_CONTEXT");
        Ok(command)
    }
}

/// Runs shell text with what a package manager gives a script.
fn shell(job: &Job, text: &str) -> Result<Command> {
    let root = &job.suite.root;
    let mut command = job.suite.command(if has_plug_n_play(root) { "yarn" } else { "sh" });
    command.args([if has_plug_n_play(root) { "exec" } else { "-c" }, text.trim_end()]);
    let bins = root.ancestors().map(|folder| folder.join("node_modules/.bin")).filter(|bin| bin.is_dir());
    command.env("PATH", env::join_paths(bins.chain(env::split_paths(&variable(job, "PATH"))))?);
    let package = Package::read(&Folder::read(root));
    for key in ["name", "version"] {
        command
            .envs(package.get(key).and_then(|value| Some((format!("npm_package_{key}"), value.as_str()?))));
    }
    command.env("npm_lifecycle_event", "test");
    Ok(command)
}

fn variable(job: &Job, name: &str) -> String {
    job.suite.config.env.get(name).cloned().or_else(|| env::var(name).ok()).unwrap_or_default()
}

fn has_plug_n_play(root: &Path) -> bool {
    root.ancestors().any(|folder| folder.join(".pnp.cjs").exists())
}

fn check_installed(tool: Tool, root: &Path) -> Result<()> {
    let name = tool.name();
    let is_above = |path: &str| root.ancestors().any(|folder| folder.join(path).exists());
    if is_above(&format!("node_modules/.bin/{name}")) || has_plug_n_play(root) || which::which(name).is_ok() {
        return Ok(());
    }
    if tool == Tool::Node {
        bail!("node is not installed, or not on PATH");
    }
    let manager = MANAGERS.iter().find(|(lock, _)| is_above(lock)).map_or("npm", |(_, manager)| manager);
    bail!("{name} is not installed: run `{manager} install`")
}
