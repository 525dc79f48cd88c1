//! Any other tool, through its output or the report files that it writes.

mod lines;
mod reports;

pub(super) use lines::{LineDecoder, by_line, run_once};
pub(super) use reports::Reports;

use crate::adapter::{Adapter, Grain, Traits};
use crate::discover;
use crate::engine::{Job, Step};
use crate::suite::{Folder, Suite};
use anyhow::{Context, Result};
use protocol::Note;
use std::path::PathBuf;

pub const ADAPTERS: &[&dyn Adapter] = &[&AnyCommand];

struct AnyCommand;

impl Adapter for AnyCommand {
    fn traits(&self) -> Traits {
        Traits { name: "command", grain: Grain::Suite, ..Traits::default() }
    }

    fn detect(&self, _: &Folder) -> bool {
        false
    }

    fn run(&self, job: &Job) -> Result<()> {
        let (query, config) = (job.query, &job.suite.config);
        if query.retest && config.framework.is_none() {
            // The suite has been taken out of verdikt.toml, and its failures have gone with it.
            return Ok(());
        }
        let mut command = job.launcher()?.context("a command suite needs a `command` in verdikt.toml")?;
        command.args(job.args());
        let note = |what: &str| job.emit(Note::new(format!("`{}` {what}", config.command.join(" "))));
        if query.list || !may_be_selected(job) {
            note("was left out, as its tests cannot be listed");
            return Ok(());
        }
        if !job.selector.wants_everything() || query.timeout.is_some() {
            note("ran whole, as its tests cannot be selected or timed");
        }
        let format = config.from.as_deref().unwrap_or("auto");
        let mut decoder = formats::decoder(format)?;
        if !config.reports.is_empty() {
            decoder = Box::new(Reports::watch(&job.suite.root, &config.reports, format)?);
        }
        job.run(Step::decoded(command, decoder))
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        discover::neighbours(suite)
    }
}

/// Its tests have no known files or tags, and in a run of several suites their ids have its prefix.
fn may_be_selected(job: &Job) -> bool {
    let (query, prefix) = (job.query, job.suite.prefix.as_deref().unwrap_or(""));
    let names: Vec<&String> = query.vars.iter().chain(&query.namespaces).collect();
    let takes_modules = job.suite.config.command.iter().any(|word| word.contains("%s"));
    job.selector.paths().next().is_none()
        && query.include.is_empty()
        && (query.modules.is_empty() || takes_modules)
        && (names.is_empty() || names.iter().any(|name| name.starts_with(prefix)))
}
