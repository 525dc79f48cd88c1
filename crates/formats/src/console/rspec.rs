//! RSpec's progress and documentation formatters.

use super::{Run, Tool, numbered};
use crate::failure::{compared, locate};
use crate::ledger::Tally;
use crate::scan::{counted, dedented, indent, number};
use crate::sink::Sink;
use protocol::{Assertion, AssertionKind, Problem};

pub const ERROR_OUTSIDE: &str = "RSpec says that an error occurred outside of examples";

#[derive(Default)]
pub struct Rspec {
    /// The number of the next failure, once `Failures:` has come.
    next: Option<u32>,
    /// The line before was `Finished in …`. The totals that parallel_tests adds have no such line.
    is_finished: bool,
}

impl Tool for Rspec {
    const NAME: &str = "RSpec";
    const PARSE_FAILURE: fn(&str) -> Assertion = failure;

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        if std::mem::take(&mut self.is_finished) && is_summary(line) {
            let [failed, skipped] = [&["failure", "failures"][..], &["pending"]].map(|it| counted(line, it));
            let passed =
                counted(line, &["example", "examples"]).saturating_sub(failed).saturating_sub(skipped);
            if counted(line, &["error", "errors"]) > 0 && run.errors == 0 {
                out.error(Problem::Other, ERROR_OUTSIDE);
            }
            run.settle(Tally { passed, failed, skipped }, out);
            return true;
        }
        if line.starts_with("Finished in ") {
            run.end_text(out);
            run.is_open |= line.contains("(files took ");
            *self = Self { next: None, is_finished: true };
        } else if line == "Failures:" || line.starts_with("Pending: (") {
            run.end_text(out);
            self.next = (line == "Failures:").then_some(1);
        } else if let Some(problem) = problem(line) {
            run.fail_suite(problem, line.trim_end_matches(" - Did you mean?").trim_end_matches('.'), out);
        } else if let Some(next) = self.next
            && let Some((_, title)) = numbered(line).filter(|(at, _)| *at == next && indent(line) == 2)
        {
            run.fail("", title, out);
            self.next = Some(next + 1);
        } else {
            // Other tools have a `Failures:` too.
            self.next.take_if(|next| *next == 1 && !line.is_empty());
            run.text(line);
        }
        false
    }
}

/// `6 examples, 3 failures, 2 pending`
fn is_summary(line: &str) -> bool {
    number(line).is_some_and(|(_, rest)| rest.starts_with(" example") && rest.contains(" failure"))
}

/// The kind of error outside the examples that the line announces.
pub fn problem(line: &str) -> Option<Problem> {
    match line.strip_prefix("An error occurred ") {
        Some(rest) if rest.starts_with("while loading ") && rest.contains(".rb.") => Some(Problem::Load),
        Some(rest) if rest.starts_with("in a") && rest.ends_with("` hook.") => Some(Problem::Other),
        _ if line.starts_with("While loading ") && line.contains("RSpec will now quit") => {
            Some(Problem::Load)
        }
        _ => line.starts_with("RSpec is shutting down and will print").then_some(Problem::Other),
    }
}

/// Reads the failing line of source, the exception, and a backtrace whose lines start with `#`.
pub fn failure(text: &str) -> Assertion {
    let text = text.find("Failure/Error:").map_or(text, |at| &text[at..]);
    let frame = |line: &str| line.trim_start().strip_prefix("# ").map(|at| at.replacen("./", "", 1) + "\n");
    let mut lines: Vec<&str> = text.trim_start().lines().take_while(|line| frame(line).is_none()).collect();
    // A blank line follows the source, unless the message is a single line.
    if lines.first().is_some_and(|first| first.starts_with("Failure/Error:")) && lines.len() > 1 {
        lines.drain(..lines.iter().position(|line| line.is_empty()).unwrap_or(0) + 1);
    }
    lines.retain(|line| !line.trim_start().starts_with("(compared using "));
    let (file, line) = locate(&text.lines().filter_map(frame).collect::<String>());
    let message = dedented(&lines);
    let is_class = |class: &str| class.starts_with(char::is_uppercase) && !class.contains([' ', '\n']);
    let failure = match message.split_once(":\n") {
        Some((class, what)) if is_class(class) => {
            let error = Some(format!("{class}: {}", what.trim()));
            Assertion { kind: AssertionKind::Error, error, ..Assertion::default() }
        }
        _ => compared(&message.lines().collect::<Vec<_>>()),
    };
    Assertion { file, line, ..failure }
}
