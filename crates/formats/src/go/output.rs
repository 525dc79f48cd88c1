//! What a Go test or the compiler printed, as a failure.

use crate::failure::{compared, is_library, place, suite_error};
use crate::scan::filled;
use protocol::{Assertion, AssertionKind, Cause, Frame, Problem, SuiteError};

/// `t.Log` and `t.Error` print alike: these words tell which entry is likely the complaint.
const COMPLAINTS: &[&str] = &["want", "expect", "got ", "got:", "mismatch", "should", "error trace:"];

/// One call of `t.Log`, `t.Error` or their like.
struct Entry<'a> {
    file: &'a str,
    line: u32,
    text: Vec<&'a str>,
}

/// Why a Go test failed, from its output: a panic, or else what it logged.
pub fn failure(output: &str) -> Assertion {
    if let Some(panic) = panic(output) {
        return panic;
    }
    let entries = entries(output);
    let complains = |entry: &&Entry| {
        let text = entry.text.join(" ").to_lowercase();
        COMPLAINTS.iter().any(|word| text.contains(word))
    };
    let Some(entry) = entries.iter().find(complains).or(entries.last()) else {
        return Assertion { kind: AssertionKind::Fail, message: filled(output), ..Assertion::default() };
    };
    // The testing package reports a data race, for one, from its own source.
    let is_gos_own = entry.file == "testing.go" || entry.file.ends_with("/src/testing/testing.go");
    let (file, line) = (!is_gos_own).then(|| (entry.file.into(), entry.line)).unzip();
    Assertion { file, line, ..compared(&entry.text) }
}

/// The message of `t.Skip`.
pub fn skip_reason(output: &str) -> Option<String> {
    filled(&entries(output).last()?.text.join("\n"))
}

pub fn build_error(package: &str, output: &str) -> SuiteError {
    let lines: Vec<&str> = output.lines().filter(|line| !line.starts_with("# ")).collect();
    let (file, line) =
        lines.iter().find_map(|line| place(line)).map(|(file, line)| (file.into(), line)).unzip();
    let cause = Assertion { message: filled(&lines.join("\n")), file, line, ..Assertion::default() };
    suite_error(Problem::Load, Some(package), &format!("{package} did not build"), cause)
}

pub fn panic(output: &str) -> Option<Assertion> {
    let (before, stack) = output.split_once("\ngoroutine ")?;
    let headline = &before[before.find("panic: ").or_else(|| before.find("fatal error: "))?..];
    let headline = headline.lines().next()?.split(" [recovered").next()?;
    let (class, message) = headline.split_once(": ")?;
    let standard = stack.lines().find_map(|line| Some(line.split_once("testing/testing.go")?.0.trim()));
    let frames = stack.lines().zip(stack.lines().skip(1)).filter_map(|(call, at)| frame(call, at, standard));
    let stacktrace: Vec<Frame> = frames.collect();
    let own = stacktrace.iter().find(|frame| frame.project);
    Some(Assertion {
        fault: true,
        error: Some(headline.into()),
        file: own.and_then(|frame| frame.file.clone()),
        line: own.and_then(|frame| frame.line),
        causes: vec![Cause { class: class.into(), message: message.into(), data: None, stacktrace }],
        ..Assertion::default()
    })
}

/// `standard` is the folder of the standard library, which `-trimpath` leaves empty.
fn frame(call: &str, at: &str, standard: Option<&str>) -> Option<Frame> {
    let (file, line) = place(at.strip_prefix('\t')?)?;
    let name = call.rsplit_once('(').filter(|_| call.ends_with(')')).map_or(call, |(name, _)| name);
    let is_standard = match standard {
        Some("") | None => file.contains("runtime/") || file.contains("testing/"),
        Some(folder) => file.starts_with(folder),
    };
    let project = file.ends_with("_test.go") || !(is_standard || is_library(file) || file == "_testmain.go");
    Some(Frame { name: name.into(), file: Some(file.into()), line: Some(line), project, ..Frame::default() })
}

fn entries(output: &str) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut continues = false;
    for line in output.lines() {
        if let Some(entry) = entry(line) {
            entries.push(entry);
            continues = true;
        } else if let Some(last) = entries.last_mut().filter(|_| continues && line.starts_with([' ', '\t'])) {
            last.text.push(line);
        } else {
            continues = false;
        }
    }
    entries.iter_mut().for_each(|entry| remove_margin(&mut entry.text[1..]));
    entries
}

/// Keeps the indentation of the lines relative to each other, which a diff or a table needs.
fn remove_margin(lines: &mut [&str]) {
    let indent = |line: &&str| line.find(|c| c != ' ' && c != '\t');
    let margin = lines.iter().filter_map(indent).min().unwrap_or(0);
    for line in lines {
        *line = if indent(line).is_some() { &line[margin..] } else { "" };
    }
}

fn entry(text: &str) -> Option<Entry<'_>> {
    let (file, line) = place(text).filter(|(file, _)| file.ends_with(".go"))?;
    let message = text.split_once(&format!("{file}:{line}:"))?.1;
    Some(Entry { file, line, text: vec![message.trim_start()] })
}
