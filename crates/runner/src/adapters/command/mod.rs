//! Any other tool, through its output or the report files that it writes.

mod lines;
mod reports;

pub(super) use lines::{LineDecoder, by_line};
pub(super) use reports::Reports;

use crate::adapter::{Adapter, Grain, Traits};
use crate::engine::{Job, Step};
use crate::suite::Folder;
use anyhow::{Context, Result, ensure};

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
        // The tool cannot be told which tests to run, so a retest runs all of them.
        if query.list || !(query.retest || job.selector.wants_everything()) {
            job.emit(protocol::Note::new(format!(
                "`{}` was left out: a command suite runs whole, and its tests cannot be listed",
                config.command.join(" ")
            )));
            return Ok(());
        }
        ensure!(query.timeout.is_none(), "--timeout cannot time the tests of a command suite");
        let format = config.from.as_deref().unwrap_or("auto");
        let decoder = formats::decoder(format)?;
        if config.reports.is_empty() {
            return job.run(Step::decoded(command, decoder));
        }
        job.run(Step::decoded(command, Box::new(Reports::watch(&job.suite.root, &config.reports, format)?)))
    }
}
