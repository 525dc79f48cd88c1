//! Exceptions and their stack traces, as the JVM, JavaScript and .NET print them.

use super::place::{is_library, place};
use super::v8;
use protocol::{Cause, Frame};

pub fn is_frame(line: &str) -> bool {
    let text = line.trim_start();
    let is_marked = text.starts_with("at ") || text.starts_with("❯ ");
    is_marked
        && (text.ends_with(')')
            || text.contains("node:")
            || place(text).is_some()
            || v8::frame(text).is_some())
}

/// Whether the line opens with an exception other than a failed assertion's.
pub fn is_unexpected_exception(line: &str) -> bool {
    let (class, message) = class_and_message(line);
    let is_class = ["Error", "Exception", "ExceptionInfo"].iter().any(|ending| class.ends_with(ending));
    let is_assertion =
        ["Assert", "Expectation", "MultipleFailures", "Xunit.Sdk."].iter().any(|part| class.contains(part));
    is_class && !class.contains(' ') && !is_assertion && !message.starts_with("expect(")
}

/// The exception that opens the text, and those that caused it.
pub fn causes(text: &str) -> Vec<Cause> {
    let cause = |text: &str| {
        let (first, rest) = text.trim_start().split_once('\n').unwrap_or((text, ""));
        let (class, message) = class_and_message(first);
        Cause { class: class.into(), message: message.into(), data: None, stacktrace: frames(rest) }
    };
    text.split("\nCaused by: ").map(cause).collect()
}

/// The frames of a printed stack, innermost first.
pub fn frames(text: &str) -> Vec<Frame> {
    text.lines()
        .skip_while(|line| !is_frame(line))
        .filter_map(|line| v8::frame(line).or_else(|| frame(line)))
        .collect()
}

fn class_and_message(line: &str) -> (&str, &str) {
    line.trim().split_once(": ").unwrap_or((line.trim().trim_end_matches(':'), ""))
}

fn frame(text: &str) -> Option<Frame> {
    let (file, line) = place(text)?;
    let name = text.trim_start().trim_start_matches("at ").trim_start_matches("❯ ").split(file).next()?;
    Some(Frame {
        name: name.trim_end_matches("file://").trim_end_matches([' ', '(']).into(),
        file: Some(file.into()),
        line: Some(line),
        project: !is_library(text),
        ..Frame::default()
    })
}
