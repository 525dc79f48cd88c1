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

use protocol::args::Outputs;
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
    /// A run for a front end: through the project's own stages, but for its reporter.
    pub fn of_tests(query: Query, keep: Keep) -> Self {
        let project = PathBuf::from(&query.project);
        let (origin, swaps) = match Swaps::load(&project, &[]) {
            Ok(swaps) => (Origin::Tests(Box::new(query)), swaps),
            Err(error) => (Origin::Failure(error), Swaps::default()),
        };
        Self { origin, project, swaps, outputs: None, keep }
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
