//! One item of a report: a test, or what stands in for one so that a bad run is red in every format.

use crate::page::Ink;
use crate::words;
use protocol::report::{marker, place_of};
use protocol::{Assertion, Counts, Failure, Outcome, SuiteError, TestEnd, TestResult};
use std::borrow::Cow;

pub struct Entry<'a> {
    pub end: Cow<'a, TestEnd>,
    /// The failed tries that a retry superseded, oldest first.
    pub earlier: &'a [TestEnd],
    pub source: u32,
    pub kind: Kind<'a>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Test,
    /// A log counted it and did not name it.
    Unnamed,
    SuiteError(&'a SuiteError),
    NoTests,
}

impl<'a> Entry<'a> {
    pub fn of_test(test: &'a TestResult) -> Self {
        Self { end: Cow::Borrowed(&test.end), earlier: &test.earlier, source: test.source, kind: Kind::Test }
    }

    pub fn of_error(source: u32, error: &'a SuiteError, output: Option<String>) -> Self {
        let (ns, var) = place_of(error);
        let end = TestEnd {
            assertions: vec![error.as_assertion()],
            output,
            ..TestEnd::new(ns, var, Outcome::Errored)
        };
        Self { source, ..Self::stand_in(Kind::SuiteError(error), end) }
    }

    pub fn no_tests(message: String, output: Option<String>) -> Self {
        let assertions = vec![Assertion::fault(message)];
        Self::stand_in(
            Kind::NoTests,
            TestEnd { assertions, output, ..TestEnd::new("verdikt", "no-tests", Outcome::Errored) },
        )
    }

    /// Stands for all the failed tests that a log counted and did not name.
    pub fn unnamed_failures(count: u64, output: Option<String>) -> Self {
        let assertions = vec![Assertion::fault("the log counts failures and does not name them")];
        let end = TestEnd::new("", words::plural(count as usize, "unnamed test"), Outcome::Failed);
        Self::stand_in(Kind::Unnamed, TestEnd { assertions, output, ..end })
    }

    /// The flaky ones are among the passes, or among the failures if that is how they count.
    pub fn of_counts(counts: &'a Counts, flaky_fails: bool) -> impl Iterator<Item = Self> {
        let flaky_outcome = if flaky_fails { Outcome::Failed } else { Outcome::Passed };
        let groups = [
            (Outcome::Failed, counts.failed),
            (Outcome::Passed, counts.passed),
            (Outcome::Skipped, counts.skipped),
        ];
        let tests = groups.into_iter().flat_map(move |(outcome, count)| {
            (0..count).map(move |nth| (outcome, outcome == flaky_outcome && nth < counts.flaky))
        });
        tests.zip(1u64..).map(|((outcome, flaky), number)| {
            let end =
                TestEnd::new(counts.ns.as_deref().unwrap_or(""), format!("unnamed test {number}"), outcome);
            Self::stand_in(Kind::Unnamed, TestEnd { flaky, ..end })
        })
    }

    fn stand_in(kind: Kind<'a>, end: TestEnd) -> Self {
        Self { end: Cow::Owned(end), earlier: &[], source: 0, kind }
    }

    pub fn is_failure(&self) -> bool {
        self.end.outcome.is_failure()
    }

    pub fn is_test(&self) -> bool {
        matches!(self.kind, Kind::Test | Kind::Unnamed)
    }

    /// The word by which `verdikt parse` knows this entry again, if the format has none of its own.
    pub fn marker(&self) -> Option<&'static str> {
        match self.kind {
            Kind::SuiteError(_) => Some(marker::SUITE_ERROR),
            Kind::NoTests => Some(marker::NO_TESTS),
            _ => (self.end.outcome == Outcome::NotRun).then_some(marker::NOT_RUN),
        }
    }

    /// Why it was skipped or not run.
    pub fn skip_reason(&self) -> String {
        self.marker().into_iter().chain(self.end.reason.as_deref()).collect::<Vec<_>>().join(": ")
    }

    /// The try that shows what went wrong: for a flaky test, the first.
    pub fn failed_try(&self) -> &TestEnd {
        self.earlier.first().filter(|_| self.end.flaky).unwrap_or(&self.end)
    }

    /// Oldest first.
    pub fn tries(&self) -> impl Iterator<Item = &TestEnd> {
        self.earlier.iter().chain([&*self.end])
    }

    /// The time of all its tries together.
    pub fn ms(&self) -> Option<f64> {
        self.tries().filter_map(|one| one.ms).reduce(|sum, ms| sum + ms)
    }

    /// Its place and its message, as the verdict has them.
    pub fn failure(&self) -> Failure {
        match self.kind {
            Kind::SuiteError(error) => Failure::of_error(error),
            _ if self.is_failure() => Failure::of_test(&self.end),
            _ => Failure::of_test(self.failed_try()),
        }
    }

    /// What a person is shown in place of its id.
    pub fn title(&self) -> String {
        match self.kind {
            Kind::SuiteError(error) => Failure::of_error(error).var.unwrap_or_else(|| "the run".into()),
            Kind::NoTests => "the run".into(),
            _ => self.end.id(),
        }
    }

    pub fn badge(&self) -> (&'static str, Ink) {
        match self.end.outcome {
            Outcome::Passed if self.end.flaky => ("FLAKY", Ink::Warn),
            Outcome::Passed => ("PASS", Ink::Good),
            Outcome::Failed if self.end.flaky => ("FLAKY", Ink::Bad),
            Outcome::Failed => ("FAIL", Ink::Bad),
            Outcome::Errored => ("ERROR", Ink::Bad),
            Outcome::Skipped => ("SKIP", Ink::Dim),
            Outcome::NotRun => ("NOT RUN", Ink::Warn),
        }
    }
}
