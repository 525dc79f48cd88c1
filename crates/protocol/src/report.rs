//! The full answer: `--format report`, which is also what an editor gets over nREPL.
//!
//! It borrows from the run, and spells out repeated assertions only while it is being written.

use crate::{Assertion, AssertionKind, Cause, Outcome, Problem, Run, Status, SuiteError, TestEnd};
use indexmap::{IndexMap, IndexSet};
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

/// One assertion. Each printed value ends with a line break.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct AssertionResult<'a> {
    #[serde(rename = "type")]
    pub kind: AssertionKind,
    pub ns: &'a str,
    pub var: &'a str,
    /// Its place among the results of its var, from 0.
    pub index: usize,
    pub context: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Cow<'a, str>>,
    /// `[actual, [only in expected, only in actual]]` for each unequal operand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<(Cow<'a, str>, [Cow<'a, str>; 2])>,
    /// Relative to the working directory, where known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Thrown outside any assertion.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fault: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gen_input: Option<Cow<'a, str>>,
    /// The test's time, if this is its only result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_time: Option<Elapsed>,
    /// The test's time, if this fault ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub var_elapsed_time: Option<Elapsed>,
}

/// The results of every test and suite error with one id, numbered as one list.
#[derive(Debug)]
pub struct Results<'a> {
    run: &'a Run,
    cwd: &'a Path,
    place: (&'a str, &'a str),
    parts: Vec<Part<'a>>,
}

/// The assertions of one test, or the one that stands for a suite error.
#[derive(Debug)]
struct Part<'a> {
    assertions: Cow<'a, [Assertion]>,
    test: Option<&'a TestEnd>,
}

impl<'a> Report<'a> {
    /// The run must have been folded with [`crate::Keep::Everything`].
    pub fn of(run: &'a Run, cwd: &'a Path) -> Self {
        let timed = run.namespaces.iter().filter_map(|(ns, ms)| Some((ns.as_str(), Elapsed::of((*ms)?))));
        let mut failures = run.failures().flat_map(|test| test.end.failures());
        let mut report = Self {
            status: run.status(),
            results: ByVar::new(),
            summary: Summary::default(),
            elapsed_time: run.end.ms.map(Elapsed::of),
            ns_elapsed_time: timed.collect(),
            var_elapsed_time: ByVar::new(),
            gen_input: failures.find_map(|failure| failure.gen_input.as_deref()).map(printed),
            flaky: run.tests.iter().filter(|test| test.end.flaky).map(|test| test.end.id()).collect(),
        };
        let mut entered: IndexSet<&str> = run.namespaces.keys().map(String::as_str).collect();
        let ends = run.tests.iter().map(|test| &test.end);
        for test in ends.filter(|test| !matches!(test.outcome, Outcome::Skipped | Outcome::NotRun)) {
            entered.insert(&test.ns);
            report.add_test(test);
            report.file(run, cwd, (&test.ns, &test.var), Part::of_test(test));
        }
        for (_, error) in &run.errors {
            report.file(run, cwd, place_of(error), Part::of_error(error));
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

    fn file(&mut self, run: &'a Run, cwd: &'a Path, place: (&'a str, &'a str), part: Part<'a>) {
        for assertion in part.assertions.iter() {
            let times = u64::from(assertion.repeats) + 1;
            self.summary.test += if assertion.fixture { 0 } else { times };
            *match assertion.kind {
                AssertionKind::Pass => &mut self.summary.pass,
                AssertionKind::Fail => &mut self.summary.fail,
                AssertionKind::Error => &mut self.summary.error,
            } += times;
        }
        if !part.assertions.is_empty() {
            let vars = self.results.entry(place.0).or_default();
            let empty = || Results { run, cwd, place, parts: Vec::with_capacity(1) };
            vars.entry(place.1).or_insert_with(empty).parts.push(part);
        }
    }
}

/// The namespace and var that a suite error is filed under, in formats that have only tests.
pub fn place_of(error: &SuiteError) -> (&str, &str) {
    let unnamed = if error.problem == Problem::Load { "load-error" } else { "suite-error" };
    (error.ns.as_deref().unwrap_or("verdikt"), error.var.as_deref().unwrap_or(unnamed))
}

impl<'a> Part<'a> {
    fn of_test(test: &'a TestEnd) -> Self {
        Self { assertions: test.counted_assertions(), test: Some(test) }
    }

    fn of_error(error: &SuiteError) -> Self {
        Self { assertions: vec![error.as_assertion()].into(), test: None }
    }
}

impl TestEnd {
    /// The assertions, made to agree with the outcome: a failed test has a failure, and a passed
    /// one has none. A pass from a framework that does not report assertions is one assertion.
    pub fn counted_assertions(&self) -> Cow<'_, [Assertion]> {
        let stand_in = |kind| Assertion { kind, message: self.reason.clone(), ..Assertion::default() };
        let passes = self.assertions.iter().filter(|one| !one.is_failure()).cloned();
        let has_failure = self.failures().next().is_some();
        match self.outcome {
            Outcome::Failed if !has_failure => passes.chain([stand_in(AssertionKind::Fail)]).collect(),
            Outcome::Errored if !has_failure => passes.chain([stand_in(AssertionKind::Error)]).collect(),
            Outcome::Passed if self.failures().count() == self.assertions.len() && !self.unasserted => {
                vec![stand_in(AssertionKind::Pass)].into()
            }
            Outcome::Passed if has_failure => passes.collect(),
            _ => Cow::Borrowed(&self.assertions),
        }
    }
}

impl SuiteError {
    /// The error as formats that have only tests show it.
    pub fn as_assertion(&self) -> Assertion {
        let thrown = self.causes.first().map(|cause| format!("{}: {}", cause.class, cause.message));
        Assertion {
            fixture: true,
            error: thrown.or_else(|| Some(self.message.clone())),
            file: self.file.clone(),
            line: self.line,
            causes: self.causes.clone(),
            ..Assertion::fault(&self.message)
        }
    }
}

impl Results<'_> {
    pub fn iter(&self) -> impl Iterator<Item = AssertionResult<'_>> {
        self.assertions().enumerate().map(|(index, (part, assertion))| self.result(index, part, assertion))
    }

    fn assertions(&self) -> impl Iterator<Item = (&Part<'_>, &Assertion)> {
        self.parts.iter().flat_map(|part| {
            part.assertions
                .iter()
                .flat_map(move |one| std::iter::repeat_n((part, one), one.repeats as usize + 1))
        })
    }

    fn result<'r>(&'r self, index: usize, part: &'r Part, one: &'r Assertion) -> AssertionResult<'r> {
        let value = |text: &'r Option<String>| text.as_deref().filter(|_| one.is_failure()).map(printed);
        let (file, line) = if one.is_failure() { place_in(part.test, one) } else { (&None, None) };
        let time = |applies: bool| part.test.filter(|_| applies).and_then(|test| test.ms).map(Elapsed::of);
        let diffs = one.diffs.iter();
        AssertionResult {
            kind: one.kind,
            ns: self.place.0,
            var: self.place.1,
            index,
            context: one.context.as_deref(),
            message: one.message.as_deref().or(one.gen_input.is_none().then_some("")),
            expected: value(&one.expected),
            actual: value(&one.actual),
            diffs: diffs
                .map(|(actual, (left, right))| (printed(actual), [printed(left), printed(right)]))
                .collect(),
            file: file.as_ref().map(|file| self.run.display_path(file, self.cwd)),
            line,
            fault: one.fault,
            error: one.error.as_deref(),
            gen_input: value(&one.gen_input),
            elapsed_time: time(part.assertions.len() == 1 && one.repeats == 0 && !one.fault),
            var_elapsed_time: time(one.fault && !one.fixture),
        }
    }
}

impl Serialize for Results<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl Elapsed {
    fn of(ms: f64) -> Self {
        let ms = ms as u64;
        Self { ms, humanized: format!("Completed in {ms} ms") }
    }
}

/// An editor marks `line` in the test's own file, so an exception is placed where it left that file.
fn place_in<'a>(test: Option<&'a TestEnd>, failure: &'a Assertion) -> (&'a Option<String>, Option<u32>) {
    let Some(test) = test.filter(|test| test.file.is_some() && test.file != failure.file) else {
        return (&failure.file, failure.line);
    };
    let mut frames = failure.causes.iter().flat_map(|cause| &cause.stacktrace);
    match (frames.find(|frame| frame.file == test.file), &failure.file) {
        (Some(frame), _) => (&frame.file, frame.line),
        (None, None) => (&test.file, failure.line.or(test.line)),
        (None, file) => (file, failure.line),
    }
}

fn printed(value: &str) -> Cow<'_, str> {
    if value.ends_with('\n') { value.into() } else { [value, "\n"].concat().into() }
}
