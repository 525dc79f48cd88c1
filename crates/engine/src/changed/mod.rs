//! `--changed`: which tests are up to date, and what a run leaves to tell that next time.
//!
//! A namespace whose tests were observed is judged by the [`record`] of what they used. Any other is judged by
//! a digest of what it is [`assumed`] to use.

mod assumed;
mod input;
mod left_out;
mod observed;
mod outputs;
mod parts;
mod reach;
mod record;
mod sources;
mod tree;
mod watched;

pub use left_out::LeftOut;
pub use observed::{Observed, Ran};
pub use sources::Sources;
pub use tree::Trees;

use crate::adapter::{Observation, Suite, Unit};
use crate::stamp::hash;
use anyhow::Result;
use assumed::Assumed;
use host::git;
use input::{Input, State};
use protocol::{Body, Explanation, Inputs, Note, Query, Usage};
use record::{Outdated, Record};
use std::collections::BTreeMap;
use std::path::Path;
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
            let mut state = State::new(suite, trees);
            state.digest(&Input::Suite);
            outdated = record.prune(&mut state, query.outstanding.iter().filter(|one| one.suite == suite.id));
            (Record { settings, ..record }, state)
        });
        Self { query, suite, all, trees, settings, started, assumed: OnceLock::new(), recording, outdated }
    }

    /// Reads the files, which a plain run does while its tests run.
    pub fn survey(&self) -> Option<&Assumed> {
        let observation = self.suite.description().observation;
        let by_graph = self.revision().is_some() || observation == Observation::None;
        let is_useful = is_comparable(self.query)
            && (!self.query.list || self.query.changed.is_some())
            && (by_graph || observation != Observation::Alone);
        let survey = || {
            Some(Assumed::new(self.suite, self.all, &self.trees.before(self.suite)?, self.settings, by_graph))
        };
        self.assumed.get_or_init(|| is_useful.then(survey).flatten()).as_ref()
    }

    pub fn left_out(&self) -> Result<LeftOut> {
        let (query, suite) = (self.query, self.suite);
        // A test that is asked for in particular may be one that other runs leave out.
        if query.changed.is_none()
            || !query.vars.is_empty()
            || query.paths.iter().any(|one| one.line.is_some())
        {
            return Ok(LeftOut::default());
        }
        let mut left = match self.record() {
            Some(record) => LeftOut::of_record(record),
            None => self.left_out_as_assumed()?,
        };
        let is_known = |name: &String| suite.local_names(name).any(|ns| left.namespaces.contains(ns));
        let is_inside = |path: &Path| path.starts_with(&suite.root) && path != suite.root;
        left.is_everything &= query.outstanding.iter().all(|target| target.suite != suite.id)
            && query.namespaces.iter().all(is_known)
            && query.paths.iter().all(|one| !is_inside(one.path.as_ref()));
        if left.is_empty() {
            left = LeftOut::default();
        }
        // Where namespaces load in turn, one may count on what those before it have loaded.
        if suite.description().observation == Observation::Alone {
            left.ranks =
                self.outdated.namespaces.iter().map(|(ns, why)| (ns.clone(), why.cause as u8)).collect();
        }
        Ok(left)
    }

    /// What still holds of the record, if there was one to go by.
    fn record(&self) -> Option<&Record> {
        let (record, _) = self.recording.as_ref()?;
        (!record.namespaces.is_empty() || !self.outdated.namespaces.is_empty()).then_some(record)
    }

    fn watched(&self, record: Option<&Record>) -> Option<Body> {
        let files = self.query.watching.then(|| watched::files(self.suite, record, self.started));
        files.filter(|files| !files.is_empty()).map(|files| protocol::Watched { files }.into())
    }

    fn revision(&self) -> Option<&str> {
        self.query.changed.as_ref()?.rev.as_deref()
    }

    fn left_out_as_assumed(&self) -> Result<LeftOut> {
        let Some(assumed) = self.survey() else { return Ok(LeftOut::default()) };
        let digests = assumed.digests(&self.trees.before(self.suite).unwrap_or_default());
        let rows = left_out::rows(self.query, &self.suite.id);
        let Some(rev) = self.revision() else { return Ok(LeftOut::of_digests(&digests, rows)) };
        let untouched = assumed.untouched_by(&git::changed_since(rev, &self.suite.root)?, self.query);
        Ok(LeftOut::of_unchanged(untouched.into_iter().collect(), digests.keys(), &rows))
    }

    /// The events that say what was left out and why the rest ran.
    pub fn explain(&self, left: &LeftOut, ran: &Ran) -> Vec<Body> {
        if self.query.changed.is_none() {
            return Vec::new();
        }
        let gone = ran.gone.values().flatten().count() as u32;
        let mut events = vec![protocol::LeftOut { tests: left.count - gone }.into()];
        events.extend(left.is_everything.then(|| self.watched(self.record())).flatten());
        events.extend(left.note(&self.suite.id).map(|note| Note::new(note).into()));
        let unchanged = "left out: nothing that it uses has changed";
        let mut lines: BTreeMap<&String, String> =
            left.namespaces.iter().map(|ns| (ns, unchanged.into())).collect();
        for ns in ran.namespaces.keys().filter(|_| !left.is_everything) {
            let reason = match self.outdated.namespaces.get(ns) {
                Some(reason) => &reason.text,
                None if left.namespaces.contains(ns) => "not all of its tests have passed",
                None if self.revision().is_some() => "a file that it may use differs from the revision",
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
        // Tests that were left out by their digests are in no record.
        let (mut events, is_record_complete) = (Vec::new(), self.record().is_some() || ran.is_whole);
        if let Some((record, mut before)) = self.recording.take() {
            let now = before.after_tests(self.started);
            let mut writer = observed::Writer::new(record, &self.suite.root, &before, now);
            writer.write(ran);
            events.extend(self.watched(Some(&writer.record)));
            writer.record.discovery.take_if(|_| !is_record_complete);
            let usage = Usage { suite: self.suite.id.clone(), record: writer.record.into_text() };
            events.extend((usage.record.len() <= LARGEST_RECORD).then(|| usage.into()));
        } else {
            events.extend(self.watched(None));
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
