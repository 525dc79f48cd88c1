//! The runs that answer one save or one key.

use super::{Request, screen};
use crate::cli::Reporting;
use anyhow::Result;
use crossbeam_channel::Sender;
use pipeline::{Origin, Pipeline, Stopper};
use protocol::store::Question;
use protocol::{Body, Event, Query, Run, SuiteId};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

/// What a run tells of the files to watch.
pub enum Found {
    /// One of each plan.
    TestFile(PathBuf),
    Inputs(Vec<PathBuf>),
}

pub struct Round<'a> {
    query: &'a Query,
    reporting: &'a Reporting,
    stopper: Stopper,
    is_cancelled: AtomicBool,
}

impl<'a> Round<'a> {
    pub fn new(query: &'a Query, reporting: &'a Reporting) -> Self {
        Self { query, reporting, stopper: Stopper::default(), is_cancelled: AtomicBool::new(false) }
    }

    pub fn run(&self, request: &Request, found: &Sender<Found>) -> Result<()> {
        let (query, run) = (self.query, |heading, query| self.report(heading, query, found));
        let retest = || Query { retest: true, changed: None, ..query.clone() };
        match request {
            Request::Saved(_) => {
                if self.has_failures()? {
                    run("Failed tests", retest());
                }
                // This takes in what still fails, so that the verdict is never green before its time.
                let changed = Some(query.changed.clone().unwrap_or_default());
                let quick = run("Affected tests", Query { changed, ..query.clone() });
                if query.changed.is_none() && quick.is_some_and(|quick| has_rest(&quick)) {
                    // Nobody waits for this run, so it leaves the spares to the next save.
                    run("All tests", Query { cold: true, ..query.clone() });
                }
            }
            Request::Failed => _ = run("Failed tests", retest()),
            _ => _ = run("All tests", query.clone()),
        }
        Ok(())
    }

    /// Stops the run under way, and starts no other.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::SeqCst);
        self.stopper.stop();
    }

    fn report(&self, heading: &str, query: Query, found: &Sender<Found>) -> Option<Run> {
        if self.is_cancelled.load(Ordering::SeqCst) {
            return None;
        }
        screen::heading(heading);
        let (project, Reporting { outputs, stages }) = (query.project.clone().into(), self.reporting);
        let pipeline = Pipeline::new(project, stages, |_| Ok(Origin::Tests(Box::new(query))));
        let observe = |event: &Event| match &event.body {
            Body::Plan(plan) => {
                let file = plan.tests.iter().find_map(|test| test.file.as_ref());
                _ = file.map(|file| found.send(Found::TestFile(file.into())));
            }
            Body::Watched(inputs) => {
                _ = found.send(Found::Inputs(inputs.files.iter().map(PathBuf::from).collect()))
            }
            _ => {}
        };
        Some(Pipeline { outputs: Some(outputs.clone()), ..pipeline }.run(&self.stopper, observe))
    }

    fn has_failures(&self) -> Result<bool> {
        let Query { session, project, .. } = self.query;
        let question = Question { session: session.clone(), outstanding: true, ..Question::default() };
        let answer = pipeline::ask(project.as_ref(), &question)?;
        let can_retest = answer.last_status.is_some();
        Ok(can_retest && answer.outstanding.iter().any(|target| target.suite != SuiteId::default()))
    }
}

/// Whether `--changed` left anything out, in a run that `--fail-fast` did not stop.
fn has_rest(quick: &Run) -> bool {
    !quick.end.stopped && (quick.left_out > Some(0) || quick.end.nothing_to_do)
}
