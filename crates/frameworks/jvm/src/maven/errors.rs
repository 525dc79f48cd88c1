//! What Maven's error messages mean.

use crate::tool;
use engine::Crash;
use protocol::{Problem, SuiteError};
use regex::Regex;
use std::sync::LazyLock;

/// How Surefire says that a test JVM did not get to its end.
const CRASHES: &[&str] =
    &["The forked VM terminated without", "There was an error in the forked process", "There was a timeout"];

/// The logger may be set to put a time or a thread's name first.
static LEVEL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^.{0,80}?\[(INFO|WARN|WARNING|ERROR)\] ").expect("a valid pattern"));

/// A line's level, which is empty if it has none, and its text.
pub fn split_level(line: &str) -> (&str, &str) {
    LEVEL
        .captures(line)
        .map(|found| found.extract())
        .map_or(("", line), |(all, [level])| (level, &line[all.len()..]))
}

/// The errors in the output of a Maven that failed.
pub fn summary(output: &str) -> String {
    let errors = output.lines().map(split_level).filter(|(level, _)| *level == "ERROR").map(|(_, text)| text);
    let errors: Vec<&str> = errors.take_while(|text| !text.starts_with("To see the full")).collect();
    if errors.is_empty() { output.trim().into() } else { errors.join("\n").trim().into() }
}

pub fn crash(message: &str) -> Option<Crash> {
    let from = CRASHES.iter().find_map(|start| message.find(start))?;
    let error = SuiteError::new(Problem::Other, message[from..].lines().next()?);
    Some(Crash { error, ..Crash::default() })
}

/// `/app/src/Cart.java:[12,5] cannot find symbol`
pub fn compile_error(text: &str) -> Option<SuiteError> {
    let (file, rest) = text.split_once(":[").filter(|(file, _)| file.starts_with('/'))?;
    let (place, message) = rest.split_once("] ")?;
    Some(tool::compile_error(file, place.split(',').next()?, message))
}

/// `The project (/app/pom.xml) has 1 error`, and then `… @ line 7, column 3`
pub fn pom_error(output: &str) -> SuiteError {
    let said = summary(output);
    let file = said
        .split_once(" (/")
        .and_then(|(_, rest)| rest.split_once(") has"))
        .map(|(file, _)| format!("/{file}"));
    let line = said.split_once(" line ").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    SuiteError { file, line, ..SuiteError::new(Problem::Load, said) }
}
