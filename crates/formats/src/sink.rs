//! Where formats report what they find.

use protocol::{Body, Counts, Note, Outcome, Problem, SuiteError, TestEnd, TestStart};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Plain passes and skips are only counted.
    Counts,
    Tests,
    /// Tests are announced as they start.
    Live,
}

pub struct Sink {
    pub detail: Detail,
    /// See [`crate::Decoder::expects_failure`].
    pub expects_failure: bool,
    events: Vec<Body>,
    unnamed: Counts,
    has_run: bool,
    has_failure: bool,
}

impl Sink {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            expects_failure: false,
            events: Vec::new(),
            unnamed: Counts::default(),
            has_run: false,
            has_failure: false,
        }
    }

    /// Whether a test with this outcome is worth describing.
    pub fn wants_name(&self, outcome: Outcome) -> bool {
        self.detail != Detail::Counts || !matches!(outcome, Outcome::Passed | Outcome::Skipped)
    }

    pub fn start(&mut self, ns: &str, var: &str, paused: bool) {
        if self.detail == Detail::Live {
            self.push(TestStart { ns: ns.into(), var: var.into(), paused });
        }
    }

    pub fn end(&mut self, test: TestEnd) {
        self.push(test);
    }

    /// Reports a test that is no retry, by its name only if that is wanted.
    pub fn end_or_count(&mut self, test: TestEnd) {
        if test.flaky { self.end(test) } else { self.end_with(test.outcome, || test) }
    }

    /// Reports a test that is neither flaky nor a retry, describing it only if need be.
    pub fn end_with(&mut self, outcome: Outcome, describe: impl FnOnce() -> TestEnd) {
        if self.wants_name(outcome) { self.end(describe()) } else { self.count(outcome, 1) }
    }

    /// Reports tests that have no names.
    pub fn count(&mut self, outcome: Outcome, tests: u32) {
        let count = match outcome {
            Outcome::Passed => &mut self.unnamed.passed,
            Outcome::Failed | Outcome::Errored => &mut self.unnamed.failed,
            Outcome::Skipped | Outcome::NotRun => &mut self.unnamed.skipped,
        };
        *count = count.saturating_add(tests);
        self.has_failure |= tests > 0 && outcome.is_failure();
        self.has_run = true;
    }

    /// Says how many of the unnamed passes needed a retry.
    pub fn count_flaky(&mut self, tests: u32) {
        self.unnamed.flaky = self.unnamed.flaky.saturating_add(tests);
    }

    /// A run was recognised, even if it had no tests.
    pub fn ran(&mut self) {
        self.has_run = true;
    }

    pub fn has_run(&self) -> bool {
        self.has_run
    }

    pub fn error(&mut self, problem: Problem, message: impl Into<String>) {
        self.push(SuiteError::new(problem, message));
    }

    /// Reports a run that stops short of its `ending`.
    pub fn cut(&mut self, tool: &str, ending: &str) {
        self.error(
            Problem::Other,
            format!("the {tool} output ends before {ending}: it was cut, or the run died"),
        );
    }

    /// Reports a document whose summary counts more than it lists.
    pub fn unlisted(&mut self, format: &str) {
        self.error(
            Problem::Other,
            format!("the {format}'s summary counts tests that the report does not list"),
        );
    }

    /// Reports that a build tool failed, unless the log has already shown a reason.
    pub fn failed_build(&mut self, message: &str) {
        if !self.has_failure {
            self.error(Problem::Other, message);
        }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.push(Note::new(text));
    }

    pub fn push(&mut self, event: impl Into<Body>) {
        let event = event.into();
        self.has_failure |= match &event {
            Body::TestEnd(test) => test.outcome.is_failure(),
            other => matches!(other, Body::SuiteError(_)),
        };
        self.events.push(event);
        self.has_run = true;
    }

    pub fn drain(&mut self, out: &mut Vec<Body>) {
        out.append(&mut self.events);
        if self.unnamed != Counts::default() {
            out.push(std::mem::take(&mut self.unnamed).into());
        }
    }
}

/// Marks a test as skipped, or as not run if one of our own reports says so.
pub fn skip(test: &mut TestEnd, reason: &str) {
    let not_run = reason.strip_prefix(protocol::report::marker::NOT_RUN);
    test.outcome = if not_run.is_some() { Outcome::NotRun } else { Outcome::Skipped };
    test.reason = crate::scan::filled(not_run.map_or(reason, |rest| rest.trim_start_matches(':')));
}
