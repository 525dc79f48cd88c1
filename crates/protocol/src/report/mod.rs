//! The full answer: `--format report`, which is also what an editor gets over nREPL.
//!
//! It borrows from the run, and spells out repeated assertions only while it is being written.

mod results;

pub use results::{AssertionResult, Results};

use crate::{AssertionKind, Cause, Explanation, Failure, Outcome, Problem, Run, Status, SuiteError, TestEnd};
use indexmap::{IndexMap, IndexSet};
use results::{Group, printed};
use schemars::JsonSchema;
use serde::Serialize;
use std::borrow::Cow;
use std::path::Path;

/// What JUnit, TAP and CTRF have no word for. The reporter writes these and the parser reads them.
pub mod marker {
    /// A failing entry that stands for a suite error, and is not a test.
    pub const SUITE_ERROR: &str = "verdikt.SuiteError";
    /// A failing entry that keeps an empty run from looking green, and is not a test.
    pub const NO_TESTS: &str = "verdikt.NoTests";
    /// Begins the reason of a skipped entry for a test that was planned and did not run.
    pub const NOT_RUN: &str = "verdikt.NotRun";
}

/// Namespace, then var.
pub type ByVar<'a, T> = IndexMap<&'a str, IndexMap<&'a str, T>>;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Report<'a> {
    pub status: Status,
    /// A var that made no assertion is absent. A suite error is a result of type `error`.
    #[schemars(with = "ByVar<Vec<AssertionResult>>")]
    pub results: ByVar<'a, Results<'a>>,
    pub summary: Summary,
    pub elapsed_time: Option<Elapsed>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub ns_elapsed_time: IndexMap<&'a str, Elapsed>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub var_elapsed_time: ByVar<'a, VarElapsed>,
    /// The shrunk input of the first property that failed.
    pub gen_input: Option<Cow<'a, str>>,
    /// The ids of the tests that passed only on a retry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<String>,
    /// The failed tries that a retry superseded. Those of one test are oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_tries: Vec<EarlierTry>,
    /// Under `--explain`: what ran, why, and where the time went.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explain: Vec<Explanation>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EarlierTry {
    #[serde(flatten)]
    pub failure: Failure,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<f64>,
}

impl EarlierTry {
    pub fn of(end: &TestEnd, run: &Run, cwd: &Path) -> Self {
        let failure = Failure::of_test(end);
        let file = failure.file.map(|file| run.display_path(&file, cwd));
        Self { failure: Failure { file, ..failure }, ms: end.ms }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Summary {
    /// Namespaces entered.
    pub ns: u64,
    /// Tests started, including those that another test called.
    pub var: u64,
    /// Assertions made. An error in a fixture or in the suite is not one.
    pub test: u64,
    pub pass: u64,
    pub fail: u64,
    pub error: u64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Elapsed {
    pub ms: u64,
    pub humanized: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct VarElapsed {
    pub elapsed_time: Option<Elapsed>,
}

impl<'a> Report<'a> {
    /// The run must have been folded with [`crate::Keep::Everything`].
    pub fn of(run: &'a Run, cwd: &'a Path) -> Self {
        let timed = run.namespaces.iter().filter_map(|(ns, ms)| Some((ns.as_str(), Elapsed::of((*ms)?))));
        let mut failures = run.failures().flat_map(|test| test.end.failures());
        let earlier = run.tests.iter().flat_map(|test| &test.earlier);
        let mut report = Self {
            status: run.status(),
            results: ByVar::new(),
            summary: Summary::default(),
            elapsed_time: run.end.ms.map(Elapsed::of),
            ns_elapsed_time: timed.collect(),
            var_elapsed_time: ByVar::new(),
            gen_input: failures.find_map(|failure| failure.gen_input.as_deref()).map(printed),
            flaky: run.tests.iter().filter(|test| test.end.flaky).map(|test| test.end.id()).collect(),
            earlier_tries: earlier.map(|end| EarlierTry::of(end, run, cwd)).collect(),
            explain: run.explanations(cwd),
        };
        let mut entered: IndexSet<&str> = run.namespaces.keys().map(String::as_str).collect();
        let ends = run.tests.iter().map(|test| &test.end);
        for test in ends.filter(|test| !matches!(test.outcome, Outcome::Skipped | Outcome::NotRun)) {
            entered.insert(&test.ns);
            report.add_test(test);
            report.add(run, cwd, (&test.ns, &test.var), Group::of_test(test));
        }
        for (_, error) in &run.errors {
            report.add(run, cwd, place_of(error), Group::of_error(error));
        }
        for counts in &run.unnamed {
            let (passed, failed) = (u64::from(counts.passed), u64::from(counts.failed));
            entered.extend(counts.ns.as_deref());
            report.summary.var += passed + failed;
            report.summary.test += passed + failed;
            report.summary.pass += passed;
            report.summary.fail += failed;
        }
        report.summary.ns = entered.len() as u64;
        report
    }

    /// The exception behind one result, outermost cause first.
    pub fn causes(&self, ns: &str, var: &str, index: usize) -> Option<&[Cause]> {
        let (_, assertion) = self.results.get(ns)?.get(var)?.assertions().nth(index)?;
        Some(assertion.causes.as_slice()).filter(|causes| !causes.is_empty())
    }

    fn add_test(&mut self, test: &'a TestEnd) {
        let never_started = !test.assertions.is_empty() && test.assertions.iter().all(|one| one.fixture);
        self.summary.var += u64::from(!never_started) + test.calls.len() as u64;
        if !never_started && !test.assertions.iter().any(|one| one.fault && !one.fixture) {
            let time = VarElapsed { elapsed_time: test.ms.map(Elapsed::of) };
            let times = self.var_elapsed_time.entry(&test.ns).or_default();
            times.insert(&test.var, time);
            for called in &test.calls {
                let var =
                    called.strip_prefix(&test.ns).and_then(|rest| rest.strip_prefix('/')).unwrap_or(called);
                times.entry(var).or_insert(VarElapsed { elapsed_time: None });
            }
        }
    }

    fn add(&mut self, run: &'a Run, cwd: &'a Path, place: (&'a str, &'a str), group: Group<'a>) {
        for assertion in group.assertions.iter() {
            let times = u64::from(assertion.repeats) + 1;
            self.summary.test += if assertion.fixture { 0 } else { times };
            *match assertion.kind {
                AssertionKind::Pass => &mut self.summary.pass,
                AssertionKind::Fail => &mut self.summary.fail,
                AssertionKind::Error => &mut self.summary.error,
            } += times;
        }
        if !group.assertions.is_empty() {
            let vars = self.results.entry(place.0).or_default();
            let empty = || Results { run, cwd, place, groups: Vec::with_capacity(1) };
            vars.entry(place.1).or_insert_with(empty).groups.push(group);
        }
    }
}

/// The namespace and var that a suite error is filed under, in formats that have only tests.
pub fn place_of(error: &SuiteError) -> (&str, &str) {
    let unnamed = if error.problem == Problem::Load { "load-error" } else { "suite-error" };
    (error.ns.as_deref().unwrap_or("verdikt"), error.var.as_deref().unwrap_or(unnamed))
}

impl Elapsed {
    fn of(ms: f64) -> Self {
        let ms = ms as u64;
        Self { ms, humanized: format!("Completed in {ms} ms") }
    }
}
