//! Stands in for what a `verdikt.toml` fails to describe, so that the other suites still run.

use anyhow::{Result, bail};
use engine::{Adapter, Description, Drivers, Job, Unit};
use host::config;

pub struct Faulty(Option<String>);

/// A retest runs this in the place of one whose file is now sound.
pub const FIXED: &dyn Adapter = &Faulty(None);

pub fn adapter(fault: &anyhow::Error) -> &'static dyn Adapter {
    Box::leak(Box::new(Faulty(Some(format!("{fault:#}")))))
}

impl Adapter for Faulty {
    fn describe(&self) -> Description {
        // Every shard reports it, and no suite beside it gets a longer prefix.
        Description {
            name: config::FILE_NAME,
            unit: Unit::Namespace,
            file_namespaces: true,
            ..Description::default()
        }
    }

    fn open<'a>(&self, _: &'a Job) -> Result<Drivers<'a>> {
        self.0.as_ref().map_or(Ok(Vec::new()), |fault| bail!("{fault}"))
    }
}
