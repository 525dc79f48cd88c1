//! The one fold from events to a run. Every output is a view of its result.

use crate::RunningTests;
use crate::clip::{Capture, Tail};
use crate::*;
use indexmap::{IndexMap, IndexSet};
use std::collections::{BTreeMap, HashMap, HashSet};

/// How much raw output the tail keeps, in bytes and in lines.
const TAIL_BYTES: usize = 4000;
const TAIL_LINES: usize = 40;

/// The same for a green run, whose output has nothing to explain.
const GREEN_TAIL_BYTES: usize = 400;
const GREEN_TAIL_LINES: usize = 3;

/// How many different warnings are told apart.
const MOST_WARNINGS: usize = 1000;

/// How much a [`Run`] remembers. The counts and the status are the same either way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Keep {
    /// Only tests that failed at some point, so that memory grows with the failures alone.
    #[default]
    Failures,
    Everything,
}

/// Leaf tests. `failed` includes those errored, and `passed` those flaky.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    pub not_run: u64,
    pub flaky: u64,
}

impl Totals {
    fn of(&mut self, outcome: Outcome) -> &mut u64 {
        match outcome {
            Outcome::Passed => &mut self.passed,
            Outcome::Failed | Outcome::Errored => &mut self.failed,
            Outcome::Skipped => &mut self.skipped,
            Outcome::NotRun => &mut self.not_run,
        }
    }
}

/// A test as it finally stands.
#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    /// That of its first try.
    pub source: u32,
    pub end: TestEnd,
    /// The failed tries that a retry superseded, oldest first.
    pub earlier: Vec<TestEnd>,
    /// The source of each try after the first.
    retry_sources: Vec<u32>,
}

impl TestResult {
    /// Every try with its source, oldest first.
    pub fn tries(&self) -> impl Iterator<Item = (u32, &TestEnd)> {
        let sources = [self.source].into_iter().chain(self.retry_sources.iter().copied());
        sources.zip(self.earlier.iter().chain([&self.end]))
    }
}

#[derive(Debug, Default)]
pub struct Run {
    pub start: RunStart,
    pub end: RunEnd,
    pub sources: IndexMap<u32, SourceStart>,
    /// In the order in which they first ended.
    pub tests: Vec<TestResult>,
    /// Namespaces entered, with their time. Kept only under [`Keep::Everything`].
    pub namespaces: IndexMap<String, Option<f64>>,
    /// Tests that were counted and not named. Kept only under [`Keep::Everything`].
    pub unnamed: Vec<Counts>,
    /// By source. Kept only under [`Keep::Everything`].
    pub concurrency: HashMap<u32, RunningTests>,
    pub totals: Totals,
    /// With their source. Complete once [`Run::finish`] has been called.
    pub errors: Vec<(u32, SuiteError)>,
    pub notes: Vec<String>,
    /// What the tools were asked to print.
    pub printed: Capture,
    /// Those that the tools chose, by source and namespace.
    seeds: HashMap<(u32, Option<String>), u64>,
    cached: HashSet<(u32, String)>,
    /// Tests that `--changed` did not run.
    pub left_out: Option<u64>,
    /// The run's number in the store.
    pub stored: Option<u64>,
    keep: Keep,
    warnings: IndexSet<String>,
    state: StreamState,
    /// Where in `tests` the failures with each id are, for retries to supersede.
    standing: HashMap<String, Vec<usize>>,
    /// By source, which keeps apart the lines of processes that ran side by side.
    explanations: BTreeMap<u32, Vec<Explanation>>,
    tail: Tail<TAIL_BYTES>,
}

#[derive(Debug, Default, PartialEq)]
enum StreamState {
    #[default]
    Unopened,
    Open,
    Closed,
}

impl Run {
    pub fn new(keep: Keep) -> Self {
        Self { keep, ..Self::default() }
    }

    /// Folds a whole stream.
    pub fn fold(keep: Keep, events: impl IntoIterator<Item = Event>) -> Self {
        let mut run = Self::new(keep);
        events.into_iter().for_each(|event| run.apply(event));
        run.finish();
        run
    }

    pub fn apply(&mut self, event: Event) {
        let everything = self.keep == Keep::Everything;
        if everything && matches!(event.body, Body::TestStart(_) | Body::TestEnd(_)) {
            self.concurrency.entry(event.source).or_default().follow(&event.body);
        }
        match event.body {
            Body::RunStart(start) => self.open(start),
            Body::RunEnd(end) if self.state == StreamState::Open => {
                (self.end, self.state) = (end, StreamState::Closed);
            }
            Body::SourceStart(start) => _ = self.sources.insert(event.source, start),
            Body::NsStart(start) if everything => _ = self.namespaces.entry(start.ns).or_default(),
            Body::NsEnd(NsEnd { ns, ms: Some(ms) }) if everything => {
                *self.namespaces.entry(ns).or_default().get_or_insert(0.0) += ms;
            }
            Body::TestEnd(end) if end.attempt > 0 => self.supersede(event.source, end),
            Body::TestEnd(end) => self.add(event.source, end),
            Body::Counts(counts) => self.add_unnamed(counts),
            Body::Output(output) => self.tail.push(&output.text),
            Body::SuiteError(error) => self.errors.push((event.source, error)),
            Body::Note(Note { text }) if !self.notes.contains(&text) => self.notes.push(text),
            Body::Explanation(line) => self.explanations.entry(event.source).or_default().push(line),
            Body::Printed(Printed { text }) => self.printed.push(&format!("{}\n", text.trim_end())),
            Body::Warning(Warning { text }) if self.warnings.len() < MOST_WARNINGS => {
                self.warnings.insert(text);
            }
            Body::Seed(Seed { seed, ns }) => _ = self.seeds.insert((event.source, ns), seed),
            Body::Cached(Cached { ns }) if everything => _ = self.cached.insert((event.source, ns)),
            Body::LeftOut(left) => *self.left_out.get_or_insert(0) += u64::from(left.tests),
            Body::Stored(stored) => self.stored = Some(stored.run),
            _ => {}
        }
    }

    /// Call when the stream has ended: whatever keeps it from being evidence becomes an error.
    pub fn finish(&mut self) {
        if !self.cached.is_empty() {
            let is_cached =
                |test: &&mut TestResult| self.cached.contains(&(test.source, test.end.ns.clone()));
            self.tests.iter_mut().filter(is_cached).for_each(|test| test.end.start_ms = None);
        }
        if let Some(gap) = self.gap().filter(|_| self.errors.is_empty()) {
            self.errors.push((0, SuiteError::new(Problem::Other, gap)));
        }
    }

    pub fn status(&self) -> Status {
        if !self.errors.is_empty() || self.gap().is_some() {
            Status::Error
        } else if self.totals.failed > 0 {
            Status::Failed
        } else if self.totals.passed > 0 {
            Status::Passed
        } else {
            Status::NoTests
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.status() {
            Status::NoTests if self.end.nothing_to_do => 0,
            status => status.exit_code(),
        }
    }

    /// The reason for [`Status::NoTests`].
    pub fn why_no_tests(&self) -> &'static str {
        match (self.totals.skipped, self.end.nothing_to_do) {
            (1.., _) => "every test was skipped",
            (0, true) => "there is nothing to run",
            (0, false) => "no tests were found or selected",
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(|test| test.end.outcome.is_failure())
    }

    /// The last lines of output, without terminal codes.
    pub fn raw_tail(&self) -> String {
        let (most_bytes, most_lines) = if self.exit_code() == 0 {
            (GREEN_TAIL_BYTES, GREEN_TAIL_LINES)
        } else {
            (TAIL_BYTES, TAIL_LINES)
        };
        let text = clip::plain(self.tail.text());
        let lines: Vec<&str> = clip::last(text.trim_end(), most_bytes).lines().collect();
        lines[lines.len().saturating_sub(most_lines)..].join("\n")
    }

    /// The seed that repeats the order of a namespace's tests.
    pub fn seed(&self, source: u32, ns: &str) -> Option<u64> {
        let chosen = |ns: Option<&str>| self.seeds.get(&(source, ns.map(String::from))).copied();
        chosen(Some(ns)).or(chosen(None)).or(self.start.seed)
    }

    /// The first warning, and how many others there are.
    pub fn warning(&self) -> Option<String> {
        let first = clip::one_line(&clip::plain(self.warnings.first()?), 300);
        Some(match self.warnings.len() {
            1 => first,
            MOST_WARNINGS => format!("{first} (and many more; -s shows them)"),
            count => format!("{first} (and {} more; -s shows them)", count - 1),
        })
    }

    /// `cold` if any runtime of this run started cold, `spare` if all were waiting.
    pub fn startup(&self) -> Option<&str> {
        self.sources.values().filter_map(|source| source.startup.as_deref()).min()
    }

    /// The lines of `--explain`, with their files as [`Run::display_path`] gives them.
    pub fn explanations(&self, cwd: &std::path::Path) -> Vec<Explanation> {
        let lines = self.explanations.values().flatten().cloned();
        lines
            .map(|one| Explanation { file: one.file.map(|file| self.display_path(&file, cwd)), ..one })
            .collect()
    }

    /// A path from an event as the user should see it: relative to `cwd` where that is known.
    pub fn display_path(&self, file: &str, cwd: &std::path::Path) -> String {
        match &self.start.root {
            Some(root) => path::relative(&std::path::Path::new(root).join(file), cwd),
            None if std::path::Path::new(file).starts_with(cwd) => path::relative(file.as_ref(), cwd),
            None => file.into(),
        }
    }

    fn gap(&self) -> Option<String> {
        let Totals { not_run, failed, .. } = self.totals;
        match self.state {
            StreamState::Unopened => Some("the event stream has no run-start".into()),
            StreamState::Open => Some("the event stream was cut before run-end".into()),
            StreamState::Closed if not_run > 0 && failed == 0 => {
                Some(format!("{not_run} of the planned tests did not run"))
            }
            StreamState::Closed if self.end.stopped && failed == 0 => {
                Some("the run was stopped at a failure that no longer counts".into())
            }
            StreamState::Closed => None,
        }
    }

    fn open(&mut self, start: RunStart) {
        if self.state == StreamState::Open {
            self.finish();
        }
        self.standing.clear();
        (self.start, self.state) = (start, StreamState::Open);
    }

    fn add(&mut self, source: u32, mut end: TestEnd) {
        self.count(&mut end);
        if end.outcome.is_failure() {
            self.standing.entry(end.id()).or_default().push(self.tests.len());
        }
        if end.outcome.is_failure() || end.flaky || self.keep == Keep::Everything {
            end.assertions.shrink_to_fit();
            self.tests.push(TestResult { source, end, earlier: Vec::new(), retry_sources: Vec::new() });
        }
    }

    /// Replaces one earlier failure of this id. Any other failure with that id stands.
    fn supersede(&mut self, source: u32, mut retry: TestEnd) {
        if matches!(retry.outcome, Outcome::Skipped | Outcome::NotRun) {
            return;
        }
        let namesakes = self.standing.get(&retry.id()).map_or(&[][..], Vec::as_slice);
        let find = |holds: &dyn Fn(&TestEnd) -> bool| {
            namesakes.iter().copied().find(|&at| holds(&self.tests[at].end))
        };
        let older = find(&|end| end.outcome.is_failure() && end.attempt < retry.attempt);
        // A retry selects by id, so the pass that was taken for this test's may have been a namesake's.
        let mistaken =
            || find(&|end| retry.outcome.is_failure() && end.flaky && end.attempt == retry.attempt);
        match older.or_else(mistaken) {
            Some(at) => {
                *self.totals.of(self.tests[at].end.outcome) -= 1;
                self.totals.flaky -= u64::from(self.tests[at].end.flaky);
                retry.flaky = retry.outcome == Outcome::Passed;
                if retry.flaky && self.start.flaky_fails {
                    let test = &self.tests[at];
                    retry.assertions = test.earlier.first().unwrap_or(&test.end).assertions.clone();
                }
                self.count(&mut retry);
                let test = &mut self.tests[at];
                let replaced = std::mem::replace(&mut test.end, retry);
                test.earlier.extend(older.map(|_| replaced));
                test.retry_sources.extend(older.map(|_| source));
            }
            None if retry.outcome.is_failure() => self.add(source, retry),
            None => {}
        }
    }

    fn count(&mut self, end: &mut TestEnd) {
        if end.flaky && end.outcome == Outcome::Passed && self.start.flaky_fails {
            end.outcome = Outcome::Failed;
        }
        self.totals.flaky += u64::from(end.flaky);
        *self.totals.of(end.outcome) += 1;
    }

    fn add_unnamed(&mut self, mut counts: Counts) {
        if self.start.flaky_fails {
            let flaky = counts.flaky.min(counts.passed);
            (counts.passed, counts.failed) = (counts.passed - flaky, counts.failed.saturating_add(flaky));
        }
        self.totals.passed += u64::from(counts.passed);
        self.totals.failed += u64::from(counts.failed);
        self.totals.skipped += u64::from(counts.skipped);
        self.totals.flaky += u64::from(counts.flaky);
        if self.keep == Keep::Everything {
            self.unnamed.push(counts);
        }
    }
}
