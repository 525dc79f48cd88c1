//! The lines that Perl's `prove` puts around TAP streams, or without `-v` in their place.

use super::diagnostics::Diagnostics;
use super::point::commented;
use crate::ledger::{Ledger, Tally};
use crate::scan::{between, number};
use crate::sink::Sink;
use protocol::Problem;

/// The most tests that are named from one range of numbers.
const LONGEST_RANGE: usize = 1000;

#[derive(Default)]
pub struct Prove {
    pub diagnostics: Diagnostics,
    /// The script that is running. `None` outside a run.
    script: Option<String>,
    /// The streams themselves are shown, and so are counted already.
    is_verbose: bool,
    is_explained: bool,
    /// A line such as `check.pl ..` has come, which may have begun a run.
    after_heading: bool,
    /// From the summary: the script that it is about, its failures, and the count of all tests.
    subject: String,
    failures: Ledger,
    failed: u32,
    tests: u32,
}

impl Prove {
    pub fn is_running(&self) -> bool {
        self.script.is_some()
    }

    pub fn script(&self) -> &str {
        self.script.as_deref().unwrap_or_default()
    }

    pub fn begin_at_summary(&mut self, after_stream: bool) {
        (self.script, self.is_verbose) = (Some(String::new()), after_stream && self.after_heading);
    }

    pub fn saw_point(&mut self) {
        self.is_verbose |= self.is_running();
    }

    pub fn saw_trouble(&mut self, trouble: bool) {
        self.is_explained |= trouble && self.is_running();
    }

    /// Returns whether the line is `prove`'s.
    pub fn line(&mut self, line: &str, out: &mut Sink) -> bool {
        if let Some(script) = script(line) {
            self.script = Some(script.into());
        } else if !self.is_running() {
            self.after_heading |= line.ends_with("..") && line.trim_end_matches('.').ends_with(' ');
            return false;
        } else if let Some((script, status)) = line.split_once(" (Wstat: ") {
            let failed = between(status, "Failed: ", ")").and_then(|count| count.parse().ok()).unwrap_or(0);
            (self.subject, self.failed) = (script.trim().into(), self.failed.saturating_add(failed));
            if failed == 0 && !status.starts_with("0 ") {
                self.error(
                    &format!("it ended with wait status {}", status.split(" Tests").next().unwrap_or(status)),
                    out,
                );
            }
        } else if let Some(numbers) = line.strip_prefix("  Failed test").and_then(|rest| rest.split_once(':'))
        {
            for number in numbers.1.split(',').filter_map(range).flat_map(|it| it.take(LONGEST_RANGE)) {
                self.failures.fail(&self.subject, &format!("test {number}")).file =
                    Some(self.subject.clone());
            }
        } else if let Some(errors) = line.strip_prefix("  Parse errors: ").filter(|_| !self.is_verbose) {
            self.error(errors, out);
        } else if let Some((tests, _)) =
            line.strip_prefix("Files=").and_then(|rest| number(rest.split_once("Tests=")?.1))
        {
            self.tests = tests;
        } else if let Some(result) = line.strip_prefix("Result: ") {
            std::mem::take(self).close(result == "FAIL", out);
        }
        true
    }

    pub fn finish(&mut self, out: &mut Sink) {
        if self.is_running() {
            out.cut("prove", "its result");
        }
    }

    fn error(&mut self, what: &str, out: &mut Sink) {
        self.is_explained = true;
        out.error(Problem::Other, format!("{}: {what}", self.subject));
    }

    /// Numbers say little. If every failure was explained, the explanations name them instead.
    fn name_failures(&mut self) {
        let explained = std::mem::take(&mut self.diagnostics).into_outermost();
        if explained.len() != self.failed as usize {
            return;
        }
        self.failures = Ledger::default();
        for (name, mut text) in explained {
            let failure = commented(&text.take());
            let name = if name.is_empty() { format!("line {}", failure.line.unwrap_or(0)) } else { name };
            self.failures.add(&failure.file.clone().unwrap_or_default(), &name, failure);
        }
    }

    fn close(mut self, has_failed: bool, out: &mut Sink) {
        if has_failed && !self.is_explained && (self.is_verbose || self.failed == 0) {
            out.error(Problem::Other, "prove says that the run failed, although no test did");
        }
        if !self.is_verbose {
            self.name_failures();
            self.failures.settle(
                Tally { passed: self.tests.saturating_sub(self.failed), failed: self.failed, skipped: 0 },
                out,
            );
        }
    }
}

/// `2-5`, or `8`.
fn range(text: &str) -> Option<std::ops::RangeInclusive<u32>> {
    let (first, rest) = number(text.trim())?;
    Some(first..=rest.strip_prefix('-').and_then(number).map_or(first, |(last, _)| last))
}

/// The path in `t/cart.t ... ok`, after the time that `--timer` adds.
pub fn script(line: &str) -> Option<&str> {
    let dots = memchr::memchr_iter(b'.', line.as_bytes()).find(|&at| line[at..].starts_with(".t .."))?;
    line[..dots + ".t".len()].rsplit("] ").next()
}
