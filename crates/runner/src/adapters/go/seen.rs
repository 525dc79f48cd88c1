//! What one `go test` got through, package by package.

use super::select::{Batch, Fit};
use crate::engine::{Job, Progress};
use protocol::{Problem, SuiteError, TestEnd, test_id};
use std::collections::HashMap;

#[derive(Default)]
pub struct Seen {
    pub packages: HashMap<String, PackageRun>,
}

#[derive(Default)]
pub struct PackageRun {
    /// Its binary gave a verdict, or it did not build.
    pub is_over: bool,
    /// Why its binary ended early. Held back, as that may have kept no test from running.
    pub death: Option<SuiteError>,
    /// The tests that its end errored.
    pub errored: Vec<String>,
    /// Tests that were waiting for their turn then.
    pub held: Vec<TestEnd>,
    pub tests: HashMap<String, TestRun>,
}

#[derive(Default)]
pub struct TestRun {
    pub has_ended: bool,
    pub is_parent: bool,
    pub open_subtests: u32,
}

impl Seen {
    pub fn package(&mut self, ns: &str) -> &mut PackageRun {
        self.packages.entry(ns.into()).or_default()
    }

    /// After a timeout, which ends a test without a word from Go.
    pub fn settle(&mut self, progress: &Progress) {
        for (ns, run) in &mut self.packages {
            run.tests.iter_mut().for_each(|(name, test)| test.has_ended |= progress.has_ended(ns, name));
        }
    }

    /// Reports each subtest that was asked for by name and turned out not to exist.
    pub fn unknown_subtests(&self, job: &Job, batch: &Batch) {
        for wanted in batch
            .tests
            .iter()
            .filter(|one| one.fit == Fit::Whole && one.name.contains('/') && batch.done.is_empty())
        {
            let is_missing =
                |run: &PackageRun| run.is_over && !run.tests.is_empty() && !run.has_started(&wanted.name);
            let id = test_id(&wanted.ns, &wanted.name);
            if self.packages.get(&wanted.ns).is_some_and(is_missing)
                && job.query.vars.iter().any(|var| var.ends_with(&id))
            {
                let error = SuiteError::new(Problem::NotFound, format!("there is no test {id}"));
                job.emit(SuiteError { ns: Some(wanted.ns.clone()), var: Some(wanted.name.clone()), ..error });
            }
        }
    }
}

impl PackageRun {
    /// Whether one top-level test accounts for the death, and had no subtests that it could prevent.
    pub fn has_culprit(&self) -> bool {
        let is_leaf =
            |name: &String| !name.contains('/') && self.tests.get(name).is_some_and(|test| !test.is_parent);
        matches!(self.errored.as_slice(), [name] if is_leaf(name))
            && self.tests.values().all(|test| test.has_ended)
    }

    pub fn has_started(&self, test: &str) -> bool {
        self.tests.contains_key(test)
    }

    /// The tests that have ended, without the subtests of those.
    pub fn ended(&self) -> impl Iterator<Item = String> {
        let has_ended = |name: &str| self.tests.get(name).is_some_and(|test| test.has_ended);
        let is_outermost = move |name: &&String| {
            has_ended(name) && !name.match_indices('/').any(|(at, _)| has_ended(&name[..at]))
        };
        self.tests.keys().filter(is_outermost).cloned()
    }
}
