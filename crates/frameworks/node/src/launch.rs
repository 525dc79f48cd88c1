//! The commands that run a tool as the project's `test` script does, without a package manager's start-up.

use super::package::Package;
use super::purpose;
use super::script;
use super::tool::{self, Tool};
use crate::engine::Job;
use crate::suite::{Folder, text_of};
use anyhow::{Context, Result, bail};
use protocol::{Note, Prevented, clip};
use std::env;
use std::path::Path;
use std::process::Command;

/// The package manager, by its lock file.
const MANAGERS: &[(&str, &str)] = &[("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];

/// One run of the tool. A script may have several, each with another configuration.
pub struct Launch {
    tool: Tool,
    /// Shell text: the builds that come before it, the run, and whatever checks end the script.
    builds: Vec<String>,
    run: String,
    checks: Option<String>,
}

impl Launch {
    pub fn all(tool: Tool, job: &Job) -> Result<Vec<Self>> {
        let run = if tool == Tool::Node { "node --test" } else { tool.name() };
        let plain = Self { tool, builds: Vec::new(), run: run.into(), checks: None };
        if !job.suite.config.command.is_empty() {
            return Ok(vec![plain]);
        }
        let root = &job.suite.root;
        let commands = Package::read(&Folder::read(root)).test_commands();
        let launches = Self::scripted(tool, root, &commands);
        if launches.iter().all(|launch| script::words(&launch.run).any(|word| word == tool.name())) {
            check_installed(tool, root)?;
        }
        if !launches.is_empty() {
            return Ok(launches);
        }
        if !commands.is_empty() && commands.iter().all(|command| Tool::run_by(command).is_none()) {
            let script = clip::one_line(&script::join(&commands), 100);
            job.emit(Note::new(format!(
                "plain `{run}` stands in for `{script}`, which was not seen to run it"
            )));
        }
        Ok(vec![plain])
    }

    /// Linters, and the tests of other suites, are left out.
    fn scripted(tool: Tool, root: &Path, commands: &[String]) -> Vec<Self> {
        let (mut launches, mut builds, mut state) = (Vec::<Self>::new(), Vec::new(), String::new());
        // The shell's state at the last run, and all that follows it. That stays one text, for its variables.
        let mut tail = (String::new(), Vec::new());
        for command in commands {
            let whole = format!("{state}{}", command.trim_end_matches(';'));
            match Tool::run_by(command).or_else(|| tool.is_wrapped_by(command, root).then_some(tool)) {
                Some(found) if found == tool => {
                    let run = script::keep_preload(&whole);
                    launches.push(Self { tool, builds: std::mem::take(&mut builds), run, checks: None });
                    tail = (state.clone(), Vec::new());
                    continue;
                }
                Some(_) => continue,
                None if purpose::is_lint(command) => continue,
                None if purpose::hands_over(command) && !tool::has_other_below(root) => continue,
                None if purpose::sets_state(command) => state = format!("{whole} && "),
                None => builds.push(whole),
            }
            tail.1.push(command.clone());
        }
        // Of a script with several tools, the last answers for its end.
        let last_tool = commands.iter().rev().find_map(|command| Tool::run_by(command));
        if let Some(last) = launches.last_mut().filter(|_| last_tool.is_none_or(|last| last == tool)) {
            let is_check = |command: &String| !purpose::sets_state(command) && !purpose::is_chatter(command);
            last.checks = tail.1.iter().any(is_check).then(|| tail.0 + &script::join(&tail.1));
        }
        launches
    }

    /// Tests may import what a build makes, and would pass on a stale copy.
    pub fn prepare(&self, job: &Job) -> Result<()> {
        self.builds.iter().try_for_each(|build| run_part(job, build))
    }

    /// As under `npm test`, the checks follow a run of everything in which nothing has failed.
    pub fn conclude(&self, job: &Job) -> Result<()> {
        let is_whole =
            job.selector.wants_everything() || job.is_retry() && job.query.selects_only_by_the_past();
        match &self.checks {
            Some(checks) if is_whole && !job.query.list && job.is_green() => return run_part(job, checks),
            Some(_) if is_whole && !job.query.list => job.emit(Prevented::default()),
            _ => {}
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
        let configured = job.suite.config.command.is_empty().then(|| npm_node_options(job)).flatten();
        let inherited =
            configured.or_else(|| job.suite.variable("NODE_OPTIONS")?.into_string().ok()).unwrap_or_default();
        command
            .env("NODE_OPTIONS", format!("{preload} {inherited}").trim_end())
            .env("VERDIKT_PRELOAD", preload);
        // Within another run of node:test, Node would take itself for a child of that.
        command.env_remove("NODE_TEST_CONTEXT");
        Ok(command)
    }
}

fn run_part(job: &Job, text: &str) -> Result<()> {
    if !job.query.dry_run {
        job.read(shell(job, text)?).with_context(|| format!("`{text}` of the test script failed"))?;
    }
    Ok(())
}

/// The `node-options` of the nearest `.npmrc` that has them, which take the place of `NODE_OPTIONS`.
fn npm_node_options(job: &Job) -> Option<String> {
    job.suite.folders().find_map(|folder| {
        let text = text_of(&folder.join(".npmrc"));
        let mut settings = text.lines().filter_map(|line| line.split_once('='));
        let (_, value) = settings.rfind(|(key, _)| key.trim() == "node-options")?;
        Some(value.trim().trim_matches(['"', '\'']).into())
    })
}

/// Runs shell text with what a package manager gives a script.
fn shell(job: &Job, text: &str) -> Result<Command> {
    let root = &job.suite.root;
    let mut command = job.suite.command(if has_plug_n_play(root) { "yarn" } else { "sh" });
    command.args([if has_plug_n_play(root) { "exec" } else { "-c" }, text.trim_end()]);
    let bins = root.ancestors().map(|folder| folder.join("node_modules/.bin")).filter(|bin| bin.is_dir());
    let inherited = job.suite.variable("PATH").unwrap_or_default();
    command.env("PATH", env::join_paths(bins.chain(env::split_paths(&inherited)))?);
    let package = Package::read(&Folder::read(root));
    for key in ["name", "version"] {
        command
            .envs(package.get(key).and_then(|value| Some((format!("npm_package_{key}"), value.as_str()?))));
    }
    command
        .env("npm_lifecycle_event", "test")
        .envs(npm_node_options(job).map(|value| ("NODE_OPTIONS", value)));
    Ok(command)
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
