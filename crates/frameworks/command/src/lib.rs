//! Any other tool, through its output or the report files that it writes.

use anyhow::{Context, Result};
use engine::{
    Adapter, Conventions, Description, Discovery, Driver, Drivers, Job, Launch, Output, Reports, Unit, Work,
};

pub const ADAPTERS: &[&dyn Adapter] = &[&AnyCommand];

pub const CONVENTIONS: Conventions = Conventions::NONE;

struct AnyCommand;

impl Adapter for AnyCommand {
    fn describe(&self) -> Description {
        Description { name: "command", unit: Unit::Suite, ..Description::default() }
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(Configured(job))])
    }
}

struct Configured<'a>(&'a Job<'a>);

impl Driver for Configured<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::None
    }

    fn launch(&self, _: &Work) -> Result<Option<Launch<'_>>> {
        let (job, config) = (self.0, &self.0.suite.config);
        let mut command = job.launcher().context("a command suite needs a `command` in verdikt.toml")?;
        command.args(job.args());
        let format = config.from.as_deref().unwrap_or("auto");
        let decoder = match config.reports.is_empty() {
            true => formats::decoder(format)?,
            false => Box::new(Reports::watch(&job.suite.root, &config.reports, format)?),
        };
        Ok(Some(Launch::new(command, Output::Format(decoder))))
    }
}
