//! The lines under `FAIL in …` or `ERROR in …`.

use crate::failure::{causes, is_library, place};
use crate::scan::{between, dedented, filled, number};
use protocol::{Assertion, AssertionKind};

/// The failure that the text describes, at the `place` that its header gives.
pub fn assertion(is_error: bool, at: &str, text: &str) -> Assertion {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    let find =
        |starts: &[&str]| lines.iter().position(|line| starts.iter().any(|start| line.starts_with(start)));
    let expected_at = find(&["expected: ", "Expected:"]);
    let actual_at = find(&["  actual: ", "Actual:", "Exception: "]).filter(|&at| Some(at) > expected_at);
    let part = |range: std::ops::Range<usize>| value(&lines[range], is_error);
    let message = filled(&lines[..expected_at.or(actual_at).unwrap_or(lines.len())].join("\n"));
    let expected = expected_at.and_then(|at| part(at..actual_at.unwrap_or(lines.len())));
    let actual = actual_at.and_then(|at| part(at..lines.len()));
    let (file, line) = interpreted_place(text).filter(|_| is_error).unwrap_or_else(|| header_place(at));
    let failure = Assertion { kind: AssertionKind::Fail, message, file, line, ..Assertion::default() };
    match actual {
        Some(exception) if is_error => thrown(&exception, failure),
        _ if is_error => Assertion { kind: AssertionKind::Error, ..failure },
        actual => compared(expected, actual, failure),
    }
}

/// `a_test.clj:3`. ClojureScript may add a column, and may not know the file or the line.
fn header_place(at: &str) -> (Option<String>, Option<u32>) {
    fn numbered(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(before, number)| Some((before, number.parse().ok()?)))
    }
    let found = numbered(at).map(|(before, last)| numbered(before).unwrap_or((before, last)));
    found.map_or((None, None), |(file, line)| (filled(file), Some(line)))
}

/// nbb's interpreter puts the place of a throw in the exception's data.
fn interpreted_place(text: &str) -> Option<(Option<String>, Option<u32>)> {
    let data = text.split_once(":type :sci/error, :line ")?.1;
    Some((between(data, ":file \"", "\"").map(String::from), Some(number(data)?.0)))
}

/// What follows a label. A value goes on while it is indented, and an exception until a blank line:
/// after that comes whatever the next tests printed.
fn value(lines: &[&str], is_error: bool) -> Option<String> {
    let first = lines.first()?.split_once(':')?.1.trim();
    let goes_on = |line: &&str| line.starts_with(' ') || (is_error || first.is_empty()) && !line.is_empty();
    let rest: Vec<&str> = lines[1..].iter().copied().take_while(goes_on).collect();
    filled(&if first.is_empty() { dedented(&rest) } else { format!("{first}\n{}", rest.join("\n")) })
}

fn thrown(exception: &str, mut failure: Assertion) -> Assertion {
    let own =
        exception.lines().skip(1).filter(|line| line.starts_with(' ') && !is_library(line)).find_map(place);
    if let Some((file, line)) = own.filter(|(file, _)| !file.starts_with("form-init")) {
        (failure.file, failure.line) = (Some(file.into()), Some(line));
    }
    Assertion {
        kind: AssertionKind::Error,
        fault: failure.message.as_ref().is_some_and(|message| message.contains("Uncaught exception, not in")),
        error: exception.lines().next().map(String::from),
        causes: causes(exception),
        ..failure
    }
}

fn compared(expected: Option<String>, actual: Option<String>, failure: Assertion) -> Assertion {
    let shown = actual.as_deref().unwrap_or_default();
    let gen_input = between(shown, ":smallest ", "}, :").map(String::from);
    let operands = shown.strip_prefix("(not (= ").and_then(|rest| two_forms(rest.strip_suffix("))")?));
    // Kaocha shows two unequal scalars as `-1 +0`.
    let added = || shown.strip_prefix('-')?.strip_prefix(expected.as_ref()?)?.trim_start().strip_prefix('+');
    let (expected, actual) = match (operands, added()) {
        (Some((expected, actual)), _) => (Some(expected.into()), Some(actual.into())),
        (_, Some(added)) => (expected, Some(added.into())),
        _ => (expected, actual),
    };
    Assertion { expected, actual, gen_input, ..failure }
}

/// Splits the text of exactly two printed forms.
fn two_forms(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut quoted, mut escaped) = (0, false, false);
    let mut gaps = text.bytes().enumerate().filter(|&(_, byte)| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            b' ' => return depth == 0,
            _ => {}
        }
        false
    });
    let (gap, _) = gaps.next()?;
    gaps.next().is_none().then(|| (&text[..gap], &text[gap + 1..]))
}
