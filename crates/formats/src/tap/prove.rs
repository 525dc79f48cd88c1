//! The lines that Perl's `prove` puts around TAP streams, or without `-v` in their place.

use crate::ledger::{Ledger, Tally};
use crate::scan::{between, number};
use crate::sink::Sink;
use protocol::Problem;

#[derive(Default)]
pub struct Prove {
    /// The script that is running. `None` outside a run.
    script: Option<String>,
    /// The streams themselves are shown, and so are counted already.
    is_verbose: bool,
    is_explained: bool,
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
            // Ranges are left to the counts.
            for number in numbers.1.split(',').filter_map(|number| number.trim().parse::<u32>().ok()) {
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

    fn close(self, has_failed: bool, out: &mut Sink) {
        if has_failed && !self.is_explained && (self.is_verbose || self.failed == 0) {
            out.error(Problem::Other, "prove says that the run failed, although no test did");
        }
        if !self.is_verbose {
            self.failures.settle(
                Tally { passed: self.tests.saturating_sub(self.failed), failed: self.failed, skipped: 0 },
                out,
            );
        }
    }
}

/// The path in `t/cart.t ... ok`, after the time that `--timer` adds.
pub fn script(line: &str) -> Option<&str> {
    let dots = memchr::memchr_iter(b'.', line.as_bytes()).find(|&at| line[at..].starts_with(".t .."))?;
    line[..dots + ".t".len()].rsplit("] ").next()
}
