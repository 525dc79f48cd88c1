//! From the text of a failure to an [`Assertion`]: its message, values, place and stack.

mod place;
mod stack;
mod v8;
mod values;

use crate::scan::filled;
pub use place::place;
pub(crate) use place::{is_library, locate};
use protocol::{Assertion, AssertionKind, Problem, SuiteError};
pub use stack::frames;
pub(crate) use stack::{causes, is_frame};
pub(crate) use values::diff_sides;

/// Reads a message, and the stack trace after it, in the manner of any common language.
pub fn parse_failure(text: &str) -> Assertion {
    let is_detail = |line: &str| stack::is_frame(line) || is_source_listing(line);
    let lines: Vec<&str> = text.trim().lines().take_while(|line| !is_detail(line)).collect();
    let mut failure = compared(&lines);
    (failure.file, failure.line) = locate(text);
    if lines.first().is_some_and(|first| stack::is_unexpected_exception(first)) {
        failure.kind = AssertionKind::Error;
        failure.error = failure.message.take();
        failure.causes = stack::causes(text);
    }
    failure
}

/// Reads a failure that a report gives in two parts. The trace may start by repeating the message.
pub(crate) fn parse_failure_and_trace(message: &str, trace: &str) -> Assertion {
    let repeats = trace.contains(message.trim()) && !trace.trim_start().starts_with("at ");
    parse_failure(&protocol::clip::plain(&[if repeats { "" } else { message }, "\n", trace].concat()))
}

/// A failure with this message, and the expected and actual values that it shows.
pub(crate) fn compared(lines: &[&str]) -> Assertion {
    let (message, values) = values::split(lines);
    let (expected, actual) = values.unzip();
    Assertion {
        kind: AssertionKind::Fail,
        message: filled(&message),
        expected,
        actual,
        ..Assertion::default()
    }
}

/// A failure that belongs to no test. `what` says what did not work.
pub(crate) fn suite_error(problem: Problem, ns: Option<&str>, what: &str, cause: Assertion) -> SuiteError {
    let message = match cause.error.or(cause.message) {
        Some(cause) if what.is_empty() => cause,
        Some(cause) => format!("{what}: {cause}"),
        None => what.into(),
    };
    let (file, line, causes) = (cause.file, cause.line, cause.causes);
    SuiteError { problem, message, ns: ns.and_then(filled), var: None, file, line, causes }
}

/// `> 12 | code`, as JavaScript tools quote the source.
fn is_source_listing(line: &str) -> bool {
    let numbered = crate::scan::number(line.trim_start_matches([' ', '>']));
    numbered.is_some_and(|(_, rest)| rest.starts_with(" |") || rest.starts_with('|'))
}
