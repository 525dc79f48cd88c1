//! `--changed`: which namespaces a change cannot have reached, and the record that tells next time.

mod files;
mod mentions;
mod reach;

use crate::adapter::Suite;
use anyhow::Result;
use files::Snapshot;
use host::git;
use protocol::{Body, Changed, Inputs, Note, Query};
use reach::Reach;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::SystemTime;

/// The state of a suite's files when its run began.
pub struct Changes<'scope> {
    query: &'scope Query,
    suite: &'scope Suite,
    pending: Option<ScopedJoinHandle<'scope, Option<Survey>>>,
    are_tests_over: Arc<AtomicBool>,
    sources: Sources,
    survey: Option<Survey>,
    /// What [`Self::left_out`] found.
    tests_left_out: u32,
    notes: Vec<String>,
}

/// The digest of a suite's source files, which is worked out while its tests run.
#[derive(Clone, Default)]
pub struct Sources(Arc<OnceLock<Option<String>>>);

impl Sources {
    pub fn wait(&self) -> Option<&String> {
        self.0.wait().as_ref()
    }
}

struct Survey {
    snapshot: Snapshot,
    reach: Reach,
    /// Of each namespace, or under `None` of the whole suite.
    digests: HashMap<Option<String>, String>,
}

#[derive(Default)]
pub struct LeftOut {
    pub namespaces: HashSet<String>,
    /// Nothing of the suite needs to run, so its framework need not start.
    pub is_everything: bool,
}

impl<'scope> Changes<'scope> {
    /// Starts reading the files. Unless the selection depends on them, the tests do not wait.
    pub fn survey(
        scope: &'scope Scope<'scope, '_>,
        query: &'scope Query,
        suite: &'scope Suite,
        all: &'scope [Suite],
    ) -> Self {
        let is_useful =
            query.command.is_empty() && !query.dry_run && (!query.list || query.changed.is_some());
        let started = SystemTime::now();
        let are_tests_over = Arc::new(AtomicBool::new(false));
        let is_awaited = are_tests_over.clone();
        let sources = Sources::default();
        let digest = sources.0.clone();
        if !is_useful {
            _ = digest.set(None);
        }
        let survey = move || {
            let snapshot = Snapshot::take(query, suite, all, &is_awaited, started);
            _ = digest.set(snapshot.as_ref().map(|snapshot| snapshot.sources.clone()));
            let snapshot = snapshot?;
            let reach = Reach::new(suite.adapter.graph(suite, &snapshot.files), snapshot.files.len());
            let settings = format!("{:?}", (&query.args, &query.flags, &suite.config));
            Some(Survey { digests: reach.digests(&snapshot.hashes, &settings), snapshot, reach })
        };
        Self {
            query,
            suite,
            pending: is_useful.then(|| scope.spawn(survey)),
            are_tests_over,
            sources,
            survey: None,
            tests_left_out: 0,
            notes: Vec::new(),
        }
    }

    pub fn sources(&self) -> Sources {
        self.sources.clone()
    }

    pub fn left_out(&mut self) -> Result<LeftOut> {
        let (query, suite) = (self.query, self.suite);
        let Some(Changed { rev, passed }) = &query.changed else { return Ok(LeftOut::default()) };
        self.wait();
        let Some(survey) = &self.survey else { return Ok(LeftOut::default()) };
        let passed: HashMap<_, _> =
            passed.iter().filter(|one| one.suite == suite.id).map(|one| (&one.ns, one)).collect();
        let unchanged: Vec<&Option<String>> = match rev {
            Some(rev) => {
                let touched = survey.snapshot.locate(&git::changed_since(rev, &suite.root)?);
                survey.reach.untouched(touched.as_deref())
            }
            None => {
                let holds = |(ns, digest): &(&Option<String>, &String)| {
                    passed.get(ns).is_some_and(|one| one.digest == **digest)
                };
                survey.digests.iter().filter(holds).map(|(ns, _)| ns).collect()
            }
        };
        let has_outstanding = query.outstanding.iter().any(|target| target.suite == suite.id);
        let is_everything =
            !has_outstanding && !unchanged.is_empty() && unchanged.len() == survey.digests.len();
        let left: Vec<_> = unchanged.into_iter().filter(|ns| is_everything || ns.is_some()).collect();
        self.tests_left_out = left.iter().filter_map(|ns| passed.get(ns)).map(|one| one.tests).sum();
        let uncounted = left.iter().filter(|ns| !passed.contains_key(*ns)).count();
        if uncounted > 0 {
            let what = if left[0].is_some() {
                format!("{uncounted} namespaces")
            } else {
                format!("the {} suite", suite.id.framework)
            };
            self.notes
                .push(format!("--changed also left out {what}, whose tests have not been counted here"));
        }
        Ok(LeftOut { namespaces: left.into_iter().flatten().cloned().collect(), is_everything })
    }

    /// The events that say what was left out, and on which files each namespace that `ran_whole` did so.
    pub fn report(mut self, ran_whole: impl Fn(Option<&str>) -> bool) -> Vec<Body> {
        self.wait();
        let left_out = self.query.changed.as_ref().map(|_| protocol::LeftOut { tests: self.tests_left_out });
        let mut events: Vec<Body> = left_out.into_iter().map(Body::from).collect();
        events.extend(self.notes.into_iter().map(|note| Note::new(note).into()));
        let Some(mut survey) = self.survey else { return events };
        // Nobody knows which contents the tests saw of a file that was saved while they ran.
        for ns in survey.reach.untouched(Some(&survey.snapshot.written_since())) {
            if let Some(digest) = survey.digests.remove(ns).filter(|_| ran_whole(ns.as_deref())) {
                events.push(Inputs { ns: ns.clone(), digest }.into());
            }
        }
        events
    }

    /// Tells the survey that the tests are over.
    pub fn end_tests(&self) {
        self.are_tests_over.store(true, Ordering::Relaxed);
    }

    fn wait(&mut self) {
        if let Some(pending) = self.pending.take() {
            self.survey = pending.join().ok().flatten();
        }
    }
}
