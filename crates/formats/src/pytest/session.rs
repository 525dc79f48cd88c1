//! One run of pytest: its progress, its sections and its summary.

use super::failures::Failures;
use super::progress::Progress;
use crate::ledger::Tally;
use crate::scan::{between, counted, millis, number, ruled};
use crate::sink::Sink;
use protocol::Problem;

const SHORT_SUMMARY: &str = "short test summary info";

#[derive(Default)]
pub struct Session {
    has_header: bool,
    /// How wide pytest's own rules are. What a test prints seldom matches it.
    width: usize,
    planned: Option<u32>,
    section: Section,
    /// How many sessions that tests have started are open.
    nested: u32,
    progress: Progress,
    failures: Failures,
    /// It gave a reason for leaving tests out.
    stopped: bool,
    summary: Option<Tally>,
    /// The summary accounts for every test.
    is_summarised: bool,
}

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Progress,
    Failures,
    /// What the tests that passed have printed.
    Passes,
    ShortSummary,
    Other,
}

impl Session {
    pub fn with_header(header: &str) -> Self {
        Self { has_header: true, width: header.len(), ..Self::default() }
    }

    pub fn is_over(&self) -> bool {
        self.is_summarised
    }

    pub fn has_failed(&self) -> bool {
        self.summary.is_some_and(|summary| summary.failed > 0)
    }

    /// With `-qq` there is no summary, so the session may have ended without one.
    pub fn may_be_over(&self) -> bool {
        let all_listed = self.section == Section::ShortSummary || self.progress.letters.failed == 0;
        !self.has_header
            && (self.progress.complete || self.stopped)
            && all_listed
            && !matches!(self.section, Section::Failures | Section::Passes)
    }

    /// Returns whether the line is surely pytest's.
    pub fn line(&mut self, line: &str, title: Option<&str>, out: &mut Sink) -> bool {
        let summary = summary(title.unwrap_or(line));
        if self.nested > 0 || title == Some("test session starts") {
            self.nested =
                self.nested + u32::from(title == Some("test session starts")) - u32::from(summary.is_some());
            self.failures.line(line, usize::MAX);
        } else if let Some(summary) = summary.filter(|summary| self.could_be_own(*summary, title.is_some())) {
            let is_whole =
                self.stopped || self.progress.complete || summary.total() >= self.planned.unwrap_or(0);
            (self.summary, self.is_summarised) = (Some(summary), is_whole || line.contains(" collected"));
        } else if let Some(title) = title.filter(|title| summary.is_none() && self.is_own_rule(title, line)) {
            self.enter(title, line.len());
        } else if let Some(reason) = ruled(line, '!').filter(|_| line.len() >= self.width) {
            self.stop(reason, out);
        } else {
            return self.body(line, out);
        }
        true
    }

    pub fn close(self, out: &mut Sink) {
        if !self.is_summarised && !self.may_be_over() {
            out.cut("pytest", "a summary of all its tests");
        }
        let Progress { mut ledger, letters, flaky, .. } = self.progress;
        let seen = if letters.total() > 0 { letters } else { ledger.seen() };
        let summary =
            self.failures.report(self.summary.unwrap_or(seen), self.summary.is_some(), &mut ledger, out);
        out.count_flaky(flaky);
        ledger.settle(summary, out);
    }

    fn could_be_own(&self, summary: Tally, is_ruled: bool) -> bool {
        let letters = Some(self.progress.letters.total())
            .filter(|_| self.progress.complete && self.section != Section::Progress);
        let hides_failures = summary.failed == 0 && self.section != Section::Progress && self.failures.any();
        let most = self.planned.or(letters).filter(|&most| most > 0).unwrap_or(u32::MAX);
        (is_ruled || !self.has_header)
            && !hides_failures
            && summary.passed <= most
            && !self.is_printed(summary)
    }

    /// Amid captured output, a summary must agree with the letters.
    fn is_printed(&self, summary: Tally) -> bool {
        let letters = self.progress.letters;
        let is_amid_output =
            self.failures.is_in_output() || self.section == Section::Passes && !self.has_header;
        let agrees = (summary.passed, summary.failed) == (letters.passed, letters.failed);
        is_amid_output && self.progress.complete && letters.total() > 0 && !agrees
    }

    fn is_own_rule(&self, title: &str, line: &str) -> bool {
        let known = ["FAILURES", "ERRORS", "PASSES", "RERUNS", "warnings summary", SHORT_SUMMARY];
        line.len() >= self.width
            && (!self.failures.is_in_output() || known.iter().any(|it| title.contains(it)))
    }

    fn enter(&mut self, title: &str, width: usize) {
        self.failures.end_section();
        if self.width == 0 {
            self.width = width;
        }
        self.section = match title {
            "FAILURES" | "ERRORS" => Section::Failures,
            "PASSES" => Section::Passes,
            SHORT_SUMMARY => Section::ShortSummary,
            _ => Section::Other,
        };
    }

    fn stop(&mut self, reason: &str, out: &mut Sink) {
        self.stopped = true;
        self.is_summarised = self.summary.is_some();
        if !["stopping after", "Test failed", "during collection"].iter().any(|known| reason.contains(known))
        {
            out.error(Problem::Interrupted, format!("pytest was stopped: {reason}"));
        }
    }

    fn body(&mut self, line: &str, out: &mut Sink) -> bool {
        if line.starts_with("FAIL Required test coverage") || line.starts_with("INTERNALERROR> Traceback") {
            out.error(Problem::Other, format!("pytest: {line}"));
        }
        match self.section {
            Section::Progress if self.planned.is_none() && self.has_header && planned(line).is_some() => {
                self.planned = planned(line);
            }
            Section::Progress => return self.progress.line(line, &mut self.failures, out),
            Section::Failures => self.failures.line(line, self.width),
            Section::ShortSummary => return self.failures.list(line),
            Section::Passes | Section::Other => return false,
        }
        true
    }
}

/// Whether the title is of a section that shows a session to be under way.
pub fn is_report(title: Option<&str>) -> bool {
    matches!(title, Some("FAILURES" | "ERRORS" | SHORT_SUMMARY))
}

pub fn is_summary(text: &str) -> bool {
    summary(text).is_some()
}

/// `collected 9 items / 2 deselected / 7 selected`, or pytest-xdist's `2 workers [9 items]`.
fn planned(line: &str) -> Option<u32> {
    let counts = line.trim_start_matches("collecting ... ").strip_prefix("collected ");
    let counts =
        counts.or_else(|| between(line, " workers [", "]")).or_else(|| between(line, " worker [", "]"))?;
    Some(number(counts)?.0.saturating_sub(counted(counts, &["deselected"])))
}

/// `3 failed, 4 passed, 1 error in 0.38s`
fn summary(text: &str) -> Option<Tally> {
    let first = number(text).map(|(_, rest)| rest).or_else(|| text.strip_prefix("no"))?;
    let kinds = [
        " passed",
        " failed",
        " error",
        " skipped",
        " deselected",
        " xfailed",
        " xpassed",
        " warning",
        " tests ran",
        " tests collected",
        " test collected",
    ];
    let (counts, time) =
        text.rsplit_once(" in ").filter(|_| kinds.iter().any(|kind| first.starts_with(kind)))?;
    millis(time.split(['s', ' ']).next()?)?;
    let count = |labels| counted(counts, labels);
    Some(Tally {
        passed: count(&["passed", "xpassed"]),
        failed: count(&["failed", "error", "errors"]),
        skipped: count(&["skipped", "xfailed"]),
    })
}
