//! What one `go test` got through, package by package.

use super::select::{Batch, Fit};
use crate::engine::{Job, Progress};
use protocol::{Prevented, Problem, SuiteError, TestEnd, test_id};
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
    /// Its outcome has been printed, which under `--timeout` is noted before its event comes.
    pub has_returned: bool,
    pub has_ended: bool,
    pub has_failed: bool,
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

    /// After `--fail-fast`, names what may hold tests that never started. Go says nothing of those.
    pub fn report_prevented(&self, job: &Job, batch: &Batch) {
        let unseen = PackageRun::default();
        let run = |ns: &str| self.packages.get(ns).unwrap_or(&unseen);
        for ns in batch.packages.iter().filter(|_| batch.tests.is_empty()) {
            if run(ns).tests.is_empty() || run(ns).has_failure() {
                job.emit(Prevented { ns: Some(ns.clone()), var: None });
            }
        }
        for wanted in &batch.tests {
            let name = if wanted.fit == Fit::Whole { &wanted.name } else { wanted.top() };
            if run(&wanted.ns).tests.get(name).is_none_or(|test| test.is_parent && test.has_failed) {
                job.emit(Prevented { ns: Some(wanted.ns.clone()), var: Some(name.into()) });
            }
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

    pub fn has_failure(&self) -> bool {
        self.tests.values().any(|test| test.has_failed)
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
