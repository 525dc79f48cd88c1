//! What a Rust test printed, as a failure.

use crate::failure::{compared, is_library, locate, place};
use crate::scan::{filled, number};
use protocol::{Assertion, AssertionKind, Cause, Frame};

/// Why a Rust test failed, from its output: its last panic, or else the error that it returned.
pub fn failure(output: &str) -> Assertion {
    let Some((before, panic)) = output.rsplit_once(" panicked at ") else { return without_panic(output) };
    let (header, rest) = panic.split_once('\n').unwrap_or((panic, ""));
    let is_advice = |line: &str| line.starts_with("note: run with `RUST_") || line == "stack backtrace:";
    let mut lines: Vec<&str> = rest.lines().take_while(|line| !is_advice(line)).collect();
    // Before Rust 1.73 the message came first, in quotes.
    let (file, line) = match header.strip_prefix('\'') {
        Some(message) => {
            lines.insert(0, message);
            locate(panic)
        }
        None => header_place(header).unzip(),
    };
    let mut failure = Assertion { file, line, ..compared(&lines) };
    let stacktrace = backtrace(rest);
    if let Some(own) = stacktrace.iter().find(|frame| frame.project).filter(|_| is_library(header)) {
        (failure.file, failure.line) = (own.file.clone(), own.line);
    }
    super::insta::add_diff(&mut failure, before);
    if !stacktrace.is_empty() {
        let message = failure.message.clone().unwrap_or_default();
        failure.causes.push(Cause { class: "panic".into(), message, data: None, stacktrace });
    }
    failure
}

/// The output without the backtrace that [`failure`] has read, which would otherwise be shown twice.
pub fn without_backtrace(output: &str) -> Option<String> {
    let panic = output.rfind(" panicked at ").unwrap_or(output.len());
    let start = output[panic..].find("\nstack backtrace:\n").map(|at| panic + at + 1);
    let Some(start) = start.filter(|&start| !backtrace(&output[start..]).is_empty()) else {
        return filled(output);
    };
    let is_backtrace =
        |line: &&str| line.starts_with("  ") || line.starts_with("note: Some details are omitted");
    let after: String = output[start..].split_inclusive('\n').skip(1).skip_while(is_backtrace).collect();
    filled(&[&output[..start], &after].concat())
}

/// `src/my file.rs:26:9:`
fn header_place(header: &str) -> Option<(String, u32)> {
    let mut parts = header.trim_end_matches(':').rsplitn(3, ':').skip(1);
    let line = parts.next()?.parse().ok()?;
    Some((parts.next()?.into(), line))
}

fn without_panic(output: &str) -> Assertion {
    let verdicts = ["Error: ", "error", "note: test did not", "Test executable ", "Test compiled "];
    let is_verdict = |line: &&str| verdicts.iter().any(|it| line.starts_with(it));
    let from_verdict: Vec<&str> = output.lines().skip_while(|line| !is_verdict(line)).collect();
    let text = from_verdict.split(|line| *line == "failures:").next().unwrap_or_default().join("\n");
    let (file, line) = locate(&text);
    let message = filled(text.trim_start_matches("note: "));
    Assertion { kind: AssertionKind::Fail, message, file, line, ..Assertion::default() }
}

fn backtrace(text: &str) -> Vec<Frame> {
    let frame = |(call, at): (&str, &str)| {
        let name = number(call.trim_start())?.1.strip_prefix(": ")?.trim();
        let (file, line) = at.trim_start().strip_prefix("at ").and_then(place).unzip();
        let project = file.is_some_and(|file| !is_library(file));
        let file = file.map(|file| file.trim_start_matches("./").into());
        Some(Frame { name: name.into(), file, line, project, ..Frame::default() })
    };
    let lines = text.lines().skip_while(|line| *line != "stack backtrace:");
    let frames: Vec<Frame> = lines.clone().zip(lines.skip(1).chain([""])).filter_map(frame).collect();
    // Without debug information no frame has a place, and the text says as much as they would.
    if frames.iter().any(|frame| frame.file.is_some()) { frames } else { Vec::new() }
}
