//! A finished run, as every format reads it.

use crate::diff::Differ;
use crate::entry::{Entry, Kind};
use crate::page::{Ink, Page, Paint};
use crate::past::Past;
use crate::source::Sources;
use crate::words;
use anyhow::{Result, ensure};
use host::args::Outputs;
use protocol::{Run, Status, Totals, Verdict};
use std::path::Path;

/// The most tests that a log may count without naming them, for a format that lists every test.
const MOST_UNNAMED: u64 = 10_000_000;

pub struct View<'a> {
    pub run: &'a Run,
    pub cwd: &'a Path,
    /// How many failures to list, or 0 for all.
    limit: usize,
    /// Whether to list the tests that passed or were skipped too.
    pub is_verbose: bool,
    pub sources: Sources,
    pub differ: Differ,
}

impl<'a> View<'a> {
    pub fn new(run: &'a Run, cwd: &'a Path, wanted: &Outputs) -> Self {
        let (limit, is_verbose) = (wanted.limit, wanted.verbose);
        Self { run, cwd, limit, is_verbose, sources: Sources::new(&run.start, cwd), differ: Differ::new() }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.run, self.limit, self.cwd)
    }

    pub fn path(&self, file: &str) -> String {
        self.run.display_path(file, self.cwd)
    }

    /// A page for a format that lists only failures. `--limit 0` asks for everything.
    pub fn brief_page(&self, paint: Paint) -> Page {
        Page::new(paint, self.limit > 0)
    }

    /// Why the run as a whole is red, if it is. The last of them carries the raw tail.
    pub fn problems(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let run = self.run;
        let tail = move || raw_tail(run);
        let shown = self.shown(run.errors.len());
        let errors = run.errors.iter().zip(1..).map(move |((source, error), nth)| {
            Entry::of_error(*source, error, (nth == shown).then(tail).flatten())
        });
        let is_empty = run.status() == Status::NoTests && !run.end.nothing_to_do;
        errors.chain(is_empty.then(|| Entry::no_tests(run.why_no_tests().into(), tail())))
    }

    /// Every test, and then every problem.
    pub fn entries(&self) -> Result<impl Iterator<Item = Entry<'a>> + use<'a>> {
        let run = self.run;
        let sizes = run.unnamed.iter().flat_map(|counts| [counts.passed, counts.failed, counts.skipped]);
        let count: u64 = sizes.map(u64::from).sum();
        ensure!(
            count <= MOST_UNNAMED,
            "it would list {count} unnamed tests, and the limit is {MOST_UNNAMED}"
        );
        let unnamed = run.unnamed.iter().flat_map(|counts| Entry::of_counts(counts, run.start.flaky_fails));
        Ok(run.tests.iter().map(Entry::of_test).chain(unnamed).chain(self.problems()))
    }

    /// The problems, the failures and the flaky tests, in that order.
    pub fn failures_and_flaky(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let flaky = self.run.tests.iter().filter(|test| test.end.flaky && !test.end.outcome.is_failure());
        let count = self.run.totals.failed - self.run.failures().count() as u64;
        let unnamed = (count > 0).then(|| Entry::unnamed_failures(count, raw_tail(self.run)));
        self.problems().chain(unnamed).chain(self.run.failures().chain(flaky).map(Entry::of_test))
    }

    /// As many of [`Self::failures_and_flaky`] as `--limit` allows, and how many more there are.
    pub fn listed(&self) -> (Vec<Entry<'a>>, usize) {
        let mut all = self.failures_and_flaky();
        (all.by_ref().take(self.shown(usize::MAX)).collect(), all.count())
    }

    fn shown(&self, count: usize) -> usize {
        if self.limit == 0 { count } else { count.min(self.limit) }
    }

    /// Whether it is a failure that the test's history does not explain. Without a store, none is.
    pub fn is_new(&self, entry: &Entry) -> bool {
        let has_past = self.run.stored.is_some() || !entry.end.history.is_empty();
        has_past
            && entry.is_failure()
            && matches!(entry.kind, Kind::Test)
            && !Past::of(&entry.end).explains_failure()
    }

    /// Whether a failure is new or known, how many tries it had, and its time.
    pub fn remarks(&self, entry: &Entry) -> Vec<(Ink, String)> {
        let new = self.is_new(entry).then(|| (Ink::Warn, "new".into()));
        let known = if entry.is_failure() && new.is_none() { "known: " } else { "" };
        let past = Past::of(&entry.end).describe().map(|past| format!("{known}{past}"));
        let tries = match (entry.end.flaky, entry.earlier.len() + 1) {
            (true, 1) => Some("passed on a retry".into()),
            (true, tries) => Some(format!("passed on try {tries}")),
            (false, tries) => (tries > 1).then(|| format!("failed all {tries} tries")),
        };
        let time = entry.ms().filter(|&ms| ms >= 1.0).map(words::duration);
        new.into_iter()
            .chain([past, tries, time].into_iter().flatten().map(|text| (Ink::Dim, text)))
            .collect()
    }

    /// The status in words, and its colour.
    pub fn badge(&self) -> (&'static str, Ink) {
        match self.run.status() {
            Status::Passed => ("PASSED", Ink::Good),
            Status::Failed => ("FAILED", Ink::Bad),
            Status::Error => ("ERROR", Ink::Bad),
            Status::NoTests if self.run.end.nothing_to_do => ("NOTHING TO RUN", Ink::Good),
            Status::NoTests => ("NO TESTS", Ink::Bad),
        }
    }

    /// Each count that is not 0, in words.
    pub fn tally(&self) -> Vec<(Ink, String)> {
        let errors = self.run.errors.len();
        let errors = (errors > 0).then(|| (Ink::Bad, words::plural(errors, "suite error")));
        let left_out = self.run.left_out.filter(|&count| count > 0);
        let left_out = left_out.map(|count| (Ink::Dim, format!("{count} left out as unchanged")));
        errors.into_iter().chain(tally(self.run.totals)).chain(left_out).collect()
    }

    /// The tally on one line.
    pub fn summary(&self) -> String {
        self.tally().into_iter().map(|(_, count)| count).collect::<Vec<_>>().join(", ")
    }

    /// How the run went, beyond its counts.
    pub fn facts(&self) -> Vec<String> {
        let Run { start, end, stored, .. } = self.run;
        let facts = [
            end.ms.map(words::duration),
            self.run.startup().map(|startup| {
                if startup == "repl" { "in the REPL".into() } else { format!("{startup} start") }
            }),
            start.shard.map(|shard| format!("shard {}/{}", shard.index, shard.count)),
            start.seed.map(|seed| format!("seed {seed}")),
            stored.map(|number| format!("run {number}")),
        ];
        facts.into_iter().flatten().collect()
    }
}

fn raw_tail(run: &Run) -> Option<String> {
    Some(run.raw_tail()).filter(|tail| !tail.is_empty())
}

/// Each count that is not 0, with its word.
pub fn counts(totals: Totals) -> impl Iterator<Item = (Ink, u64, &'static str)> {
    let counts = [
        (Ink::Bad, totals.failed, "failed"),
        (Ink::Good, totals.passed, "passed"),
        (Ink::Warn, totals.flaky, "flaky"),
        (Ink::Dim, totals.skipped, "skipped"),
        (Ink::Warn, totals.not_run, "not run"),
    ];
    counts.into_iter().filter(|&(_, count, _)| count > 0)
}

pub fn tally(totals: Totals) -> impl Iterator<Item = (Ink, String)> {
    counts(totals).map(|(ink, count, word)| (ink, format!("{count} {word}")))
}
