//! `--changed`: which tests are up to date, and what a run leaves to tell that next time.
//!
//! A namespace whose tests were observed is judged by the [`record`] of what they used. Any other is judged by
//! a digest of what it is [`assumed`] to use.

mod assumed;
mod input;
mod observed;
mod outputs;
mod parts;
mod reach;
mod record;
mod sources;
mod tree;

pub use observed::{Observed, Ran};
pub use sources::Sources;
pub use tree::Trees;

use crate::adapter::{Observation, Suite, Unit};
use crate::stamp::hash;
use anyhow::Result;
use assumed::Assumed;
use host::git;
use input::{Input, State};
use protocol::{Body, Explanation, Inputs, Note, PassedOn, Query, Usage};
use record::{Outdated, Record};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::OnceLock;
use std::time::SystemTime;

/// In bytes. It must fit in a frame with others.
const LARGEST_RECORD: usize = protocol::stream::MAX_FRAME / 2;

/// One suite's inputs, from the start of its run.
pub struct Changes<'a> {
    query: &'a Query,
    suite: &'a Suite,
    all: &'a [Suite],
    trees: &'a Trees<'a>,
    settings: u64,
    started: SystemTime,
    assumed: OnceLock<Option<Assumed>>,
    /// If the run records: what still holds of the stored record, and the state that it was compared with.
    recording: Option<(Record, State<'a>)>,
    outdated: Outdated,
}

#[derive(Clone, Default)]
pub struct LeftOut {
    /// All of their tests, but for those that are outstanding or `skipped`.
    pub namespaces: HashSet<String>,
    pub skipped: Vec<(String, String)>,
    /// Single tests of other namespaces.
    pub tests: HashMap<String, HashSet<String>>,
    /// Nothing of the suite needs to run, so its framework need not start.
    pub is_everything: bool,
    /// See [`crate::Scope::ranks`].
    pub ranks: HashMap<String, u8>,
    count: u32,
    note: Option<String>,
}

impl LeftOut {
    pub fn is_empty(&self) -> bool {
        !self.is_everything && self.namespaces.is_empty() && self.tests.is_empty()
    }
}

/// Whether a run of the suite is to record what its tests use.
pub fn records(query: &Query, suite: &Suite) -> bool {
    let goes_by_record = query.changed.as_ref().map_or(query.watching, |changed| changed.rev.is_none());
    let can_observe = suite.description().observation != Observation::None && !suite.is_in_repl(query);
    goes_by_record && is_comparable(query) && can_observe
}

/// A tag can bring in tests and code that other runs do not see.
fn is_comparable(query: &Query) -> bool {
    query.command.is_empty() && !query.dry_run && query.include.is_empty()
}

impl<'a> Changes<'a> {
    pub fn new(query: &'a Query, suite: &'a Suite, all: &'a [Suite], trees: &'a Trees<'a>) -> Self {
        let settings = (protocol::VERSION, &suite.root, &query.args, &query.flags, query.seed, &suite.config);
        let (settings, mut outdated) = (hash(format!("{settings:?}")), Outdated::default());
        let started = SystemTime::now();
        let recording = records(query, suite).then(|| {
            let stored = query.usage.iter().find(|usage| usage.suite == suite.id);
            let stored = stored.and_then(|usage| Record::parse(&usage.record));
            let mut record = stored.filter(|record| record.settings == settings).unwrap_or_default();
            let mut state = State::new(suite, trees, None);
            state.digest(&Input::Suite);
            outdated = record.prune(&mut state, query.outstanding.iter().filter(|one| one.suite == suite.id));
            (Record { settings, ..record }, state)
        });
        Self { query, suite, all, trees, settings, started, assumed: OnceLock::new(), recording, outdated }
    }

    /// Reads the files, which a plain run does while its tests run.
    pub fn survey(&self) -> Option<&Assumed> {
        let is_by_revision = self.query.changed.as_ref().is_some_and(|changed| changed.rev.is_some());
        let is_useful = is_comparable(self.query)
            && (!self.query.list || self.query.changed.is_some())
            && (is_by_revision || self.suite.description().observation != Observation::Alone);
        let survey =
            || Some(Assumed::new(self.suite, self.all, &self.trees.before(self.suite)?, self.settings));
        self.assumed.get_or_init(|| is_useful.then(survey).flatten()).as_ref()
    }

    pub fn left_out(&self) -> Result<LeftOut> {
        let (query, suite) = (self.query, self.suite);
        let Some(changed) = &query.changed else { return Ok(LeftOut::default()) };
        let mut left = match &self.recording {
            Some((record, _)) if !record.namespaces.is_empty() || !self.outdated.namespaces.is_empty() => {
                self.left_out_by_record(record)
            }
            _ => self.left_out_by_digests(changed.rev.as_deref(), &changed.passed)?,
        };
        // A test that is asked for in particular may be one that other runs leave out.
        if !query.vars.is_empty() || query.paths.iter().any(|one| one.line.is_some()) {
            left = LeftOut::default();
        }
        let is_known = |name: &String| suite.local_names(name).any(|ns| left.namespaces.contains(ns));
        let is_inside = |path: &std::path::Path| path.starts_with(&suite.root) && path != suite.root;
        left.is_everything &= left.skipped.is_empty()
            && query.outstanding.iter().all(|target| target.suite != suite.id)
            && query.namespaces.iter().all(is_known)
            && query.paths.iter().all(|one| !is_inside(one.path.as_ref()));
        Ok(if left.is_empty() { LeftOut { ranks: left.ranks, ..LeftOut::default() } } else { left })
    }

    fn left_out_by_record(&self, record: &Record) -> LeftOut {
        let mut left = LeftOut::default();
        for (ns, namespace) in &record.namespaces {
            left.count += namespace.tests.len() as u32;
            if namespace.is_complete {
                left.namespaces.insert(ns.clone());
            } else if !namespace.tests.is_empty() {
                left.tests.insert(ns.clone(), namespace.tests.keys().cloned().collect());
            }
        }
        left.is_everything = record.discovery.is_some() && self.outdated.namespaces.is_empty();
        // Where namespaces load in turn, one may count on what those before it have loaded.
        if self.suite.description().observation == Observation::Alone {
            left.ranks =
                self.outdated.namespaces.iter().map(|(ns, why)| (ns.clone(), why.cause as u8)).collect();
        }
        left
    }

    fn left_out_by_digests(&self, rev: Option<&str>, passed: &[PassedOn]) -> Result<LeftOut> {
        let Some((assumed, trees)) =
            self.survey().zip(self.survey().and_then(|_| self.trees.before(self.suite)))
        else {
            return Ok(LeftOut::default());
        };
        let passed: HashMap<_, _> =
            passed.iter().filter(|one| one.suite == self.suite.id).map(|one| (&one.ns, one)).collect();
        let digests = assumed.digests(&trees);
        let mut unchanged: Vec<&Option<String>> = match rev {
            Some(rev) => assumed.untouched_by(&git::changed_since(rev, &self.suite.root)?, self.query),
            None => {
                let holds =
                    |one: &&&PassedOn| digests.get(&one.ns).or(digests.get(&None)) == Some(&one.digest);
                passed.values().filter(holds).map(|one| &one.ns).collect()
            }
        };
        let mut left =
            LeftOut { is_everything: digests.keys().all(|ns| unchanged.contains(&ns)), ..LeftOut::default() };
        let rows = || unchanged.iter().filter_map(|ns| passed.get(ns)).filter(|_| rev.is_none());
        let skipped = |row: &&'_ PassedOn| {
            let ns = row.ns.clone();
            row.skipped.clone().into_iter().filter_map(move |var| Some((ns.clone()?, var)))
        };
        left.skipped = rows().flat_map(skipped).collect();
        // The suite's own row is of use only if it stands for all its tests.
        let is_whole =
            unchanged.contains(&&None) && (rev.is_some() || rows().all(|row| row.skipped.is_empty()));
        left.is_everything &= is_whole || !digests.contains_key(&None);
        left.namespaces = unchanged.iter().copied().flatten().cloned().collect();
        unchanged.retain(|ns| ns.is_none() == is_whole);
        left.count = unchanged.iter().filter_map(|ns| passed.get(ns)).map(|one| one.tests).sum();
        left.count = left.count.saturating_sub(left.skipped.len() as u32);
        let uncounted = unchanged.iter().filter(|ns| !passed.contains_key(*ns)).count();
        left.note = (uncounted > 0).then(|| {
            let suite = format!("the {} suite", self.suite.id.framework);
            let what = if is_whole { suite } else { format!("{uncounted} namespaces") };
            format!("--changed also left out {what}, whose tests have not been counted here")
        });
        Ok(left)
    }

    /// The events that say what was left out and why the rest ran.
    pub fn explain(&self, left: &LeftOut, ran: &Ran) -> Vec<Body> {
        if self.query.changed.is_none() {
            return Vec::new();
        }
        let mut events = vec![protocol::LeftOut { tests: left.count }.into()];
        events.extend(left.note.iter().map(|note| Note::new(note).into()));
        let unchanged = "left out: nothing that it uses has changed";
        let mut lines: BTreeMap<&String, String> =
            left.namespaces.iter().map(|ns| (ns, unchanged.into())).collect();
        for ns in ran.namespaces.keys().filter(|_| !left.is_everything) {
            let reason = match self.outdated.namespaces.get(ns) {
                Some(reason) => &reason.text,
                None if left.namespaces.contains(ns) => "not all of its tests have passed",
                None if self.recording.is_some() => "it has no record of a pass",
                None => "it has not passed on these files and variables",
            };
            let others = left.tests.get(ns).map(|tests| format!(", without {} of its tests", tests.len()));
            lines.insert(ns, format!("ran{}: {reason}", others.unwrap_or_default()));
        }
        let line =
            |ns: Option<&String>, text| Explanation { ns: ns.cloned(), ..Explanation::new("changed", text) };
        let of_suite = (left.is_everything && lines.is_empty()).then(|| line(None, unchanged.into()));
        events
            .extend(lines.into_iter().map(|(ns, text)| line(Some(ns), text)).chain(of_suite).map(Body::from));
        events
    }

    /// The events that tell the next run what has passed. Call when all the suites have run.
    pub fn remember(mut self, ran: &Ran) -> Vec<Body> {
        let mut events = Vec::new();
        if let Some((record, before)) = self.recording.take() {
            let now = State::new(self.suite, self.trees, Some(self.started));
            let mut writer = observed::Writer::new(record, &self.suite.root, &before, now);
            writer.write(ran);
            let usage = Usage { suite: self.suite.id.clone(), record: writer.record.into_text() };
            events.extend((usage.record.len() <= LARGEST_RECORD).then(|| usage.into()));
        }
        let Some((assumed, trees)) = self.survey().and_then(|one| Some((one, self.trees.after(self.suite)?)))
        else {
            return events;
        };
        let mut digests = assumed.digests(&trees);
        if let Some(digest) =
            digests.get(&None).cloned().filter(|_| self.suite.description().unit != Unit::Suite)
        {
            digests.extend(ran.namespaces.keys().map(|ns| (Some(ns.clone()), digest.clone())));
        }
        let whole = digests
            .into_iter()
            .filter(|(ns, _)| ns.as_ref().map_or(ran.is_whole, |ns| ran.whole.contains(ns)));
        events.extend(whole.map(|(ns, digest)| Inputs { ns, digest }.into()));
        events
    }
}
