//! Stands in for what a `verdikt.toml` fails to describe, so that the other suites still run.

use crate::adapter::{Adapter, Grain, Traits};
use crate::engine::Job;
use crate::suite::Folder;
use anyhow::{Result, bail};
use protocol::config;

pub struct Faulty(Option<String>);

/// A retest runs this in the place of one whose file is now sound.
pub const MENDED: &dyn Adapter = &Faulty(None);

pub fn adapter(fault: &anyhow::Error) -> &'static dyn Adapter {
    Box::leak(Box::new(Faulty(Some(format!("{fault:#}")))))
}

impl Adapter for Faulty {
    fn traits(&self) -> Traits {
        // Every shard reports it, and no suite beside it gets a longer prefix.
        Traits {
            name: config::FILE_NAME,
            grain: Grain::Namespace,
            file_namespaces: true,
            ..Traits::default()
        }
    }

    fn detect(&self, _: &Folder) -> bool {
        false
    }

    fn run(&self, _: &Job) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |fault| bail!("{fault}"))
    }
}
