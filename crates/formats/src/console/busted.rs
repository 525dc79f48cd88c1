//! busted's terminal output. The failures are explained after the summary.

use super::{Run, Tool};
use crate::failure::parse_failure;
use crate::ledger::Tally;
use crate::scan::{counted, number};
use crate::sink::Sink;
use protocol::{Assertion, Problem};

#[derive(Default)]
pub struct Busted {
    summary: Option<Tally>,
    /// How many failures and errors are still to be explained.
    awaited: u32,
    /// The file of the failure whose name is on the next line.
    file: Option<String>,
}

impl Tool for Busted {
    const NAME: &str = "busted";
    const PARSE_FAILURE: fn(&str) -> Assertion = failure;

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        if let Some(summary) = summary(line) {
            self.finish(run, out);
            (self.summary, self.awaited) = (Some(summary), summary.failed);
            run.is_open = self.awaited > 0;
            return true;
        }
        let Some(summary) = &mut self.summary else { return false };
        if let Some(file) = self.file.take() {
            run.fail(&file, line, out);
        } else if let Some(title) = title(line).filter(|_| self.awaited > 0) {
            self.awaited -= 1;
            self.file = title.rsplit_once(" @ ").map(|(file, _)| file.into());
            if self.file.is_none() {
                summary.failed -= 1;
                run.fail_suite(Problem::Load, "a file did not load", out);
                run.text(title);
            }
        } else if line.is_empty() && self.awaited == 0 {
            self.finish(run, out);
        } else {
            run.text(line);
        }
        // Nothing marks the end of the last message, so other formats may claim what follows it.
        run.is_open = self.awaited > 0 || self.file.is_some();
        false
    }

    fn finish(&mut self, run: &mut Run, out: &mut Sink) {
        std::mem::take(self).summary.into_iter().for_each(|summary| run.settle(summary, out));
    }
}

/// `1 success / 1 failure / 0 errors / 1 pending : 0.01 seconds`
fn summary(line: &str) -> Option<Tally> {
    let (_, rest) = number(line)?;
    (rest.starts_with(" success") && rest.contains(" pending : ")).then(|| Tally {
        passed: counted(line, &["success", "successes"]),
        failed: counted(line, &["failure", "failures", "error", "errors"]),
        skipped: counted(line, &["pending"]),
    })
}

/// What follows the arrow in `Failure → spec/cart_spec.lua @ 4`.
fn title(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("Failure ").or_else(|| line.strip_prefix("Error "))?;
    rest.strip_prefix("→ ").or_else(|| rest.strip_prefix("-> "))
}

fn failure(text: &str) -> Assertion {
    let Some((message, values)) = text.split_once("\nPassed in:\n") else { return parse_failure(text) };
    let Some((actual, expected)) = values.split_once("\nExpected:\n") else { return parse_failure(text) };
    // `(number) 200`. Only a table has several lines.
    let value = |text: &str| {
        let value = text.split_once(") ").map_or(text, |(_, value)| value);
        let end =
            if text.starts_with("(table") { value.rfind('}').map(|at| at + 1) } else { value.find('\n') };
        Some(value[..end.unwrap_or(value.len())].to_owned())
    };
    Assertion { expected: value(expected), actual: value(actual), ..parse_failure(message) }
}
