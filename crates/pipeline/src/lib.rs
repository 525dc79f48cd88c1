//! Starts and supervises the stages of a run.
//!
//! Every stage talks to the coordinator alone, which relays each one's output to the next. So it
//! can fold the stream after the filters, and name the stage that breaks it.

mod chain;
mod past;
mod program;
mod relay;
mod stage;
mod stopper;
mod supervise;

pub use past::ask;
pub use program::{Swaps, sibling};
pub use stopper::Stopper;

use anyhow::Result;
use host::args::Outputs;
use protocol::{Event, Keep, Problem, Query, Run, SuiteError};
use std::path::PathBuf;

/// Where the events come from.
pub enum Origin {
    /// Run tests, and store the result unless they are only listed.
    Tests(Box<Query>),
    /// `verdikt-parser` with these arguments.
    Logs { args: Vec<String>, store: bool },
    /// `verdikt-cache show` with these arguments.
    Stored { args: Vec<String> },
    /// A run that could not start, which is reported like any other.
    Failure(anyhow::Error),
}

pub struct Pipeline {
    pub origin: Origin,
    pub project: PathBuf,
    pub swaps: Swaps,
    /// What the reporter is to write. Without this there is no reporter.
    pub outputs: Option<Outputs>,
    /// How much the returned run remembers.
    pub keep: Keep,
}

impl Pipeline {
    /// A pipeline without a reporter, through the project's stages and those of `--stage` flags.
    /// Even a mistake in those, or in making the origin, is a run that can be reported.
    pub fn new(project: PathBuf, flags: &[String], origin: impl FnOnce(&Swaps) -> Result<Origin>) -> Self {
        let (origin, swaps) = match Swaps::load(&project, flags) {
            Ok(swaps) => (origin(&swaps), swaps),
            Err(error) => (Err(error), Swaps::default()),
        };
        Self {
            origin: origin.unwrap_or_else(Origin::Failure),
            project,
            swaps,
            outputs: None,
            keep: Keep::Failures,
        }
    }

    /// A run for a front end.
    pub fn of_tests(query: Query, keep: Keep) -> Self {
        Self { keep, ..Self::new(query.project.clone().into(), &[], |_| Ok(Origin::Tests(Box::new(query)))) }
    }

    /// Runs until every stage has ended, and so until the run is stored. `observe` sees each event
    /// after the filters. Whatever goes wrong is a suite error of the result.
    pub fn run(self, stopper: &Stopper, mut observe: impl FnMut(&Event) + Send) -> Run {
        let mut run = Run::new(self.keep);
        let mut tap = |event: Event| {
            observe(&event);
            run.apply(event);
        };
        let chain = chain::Chain::start(self);
        let aftermath = supervise::run(chain, stopper, &mut tap);
        run.finish();
        for fault in aftermath.faults(run.exit_code()) {
            run.errors.insert(0, (0, SuiteError::new(Problem::Other, fault)));
        }
        run
    }
}
