//! The Common Test Report Format.

use crate::entry::Entry;
use crate::json;
use crate::view::View;
use anyhow::Result;
use protocol::{Failure, Outcome, TestEnd};
use serde::Serialize;
use serde_json::json;
use std::io::Write;

#[derive(Default, Serialize)]
struct Summary {
    tests: u64,
    passed: u64,
    failed: u64,
    skipped: u64,
    pending: u64,
    other: u64,
    flaky: u64,
    start: u64,
    stop: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Test<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    suite: Option<[&'a str; 1]>,
    #[serde(flatten)]
    result: Try<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw_status: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    flaky: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    retries: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    retry_attempts: Vec<Try<'a>>,
}

#[derive(Serialize)]
struct Try<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<usize>,
    status: &'static str,
    duration: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stdout: Option<Vec<&'a str>>,
}

/// One test a line, so that only one is held at a time.
pub fn write(view: &View, out: &mut impl Write) -> Result<()> {
    let start = view.run.start.started.unwrap_or(0);
    let stop = start.saturating_add(view.run.end.ms.unwrap_or(0.0) as u64);
    let mut summary = Summary { start, stop, ..Summary::default() };
    for Entry { end, .. } in view.entries()? {
        summary.tests += 1;
        summary.flaky += u64::from(end.flaky);
        *match end.outcome {
            Outcome::Passed => &mut summary.passed,
            Outcome::Failed | Outcome::Errored => &mut summary.failed,
            Outcome::Skipped => &mut summary.skipped,
            Outcome::NotRun => &mut summary.other,
        } += 1;
    }
    let tool = json!({"name": "verdikt", "version": protocol::VERSION});
    write!(out, r#"{{"reportFormat":"CTRF","specVersion":"0.0.0","results":{{"tool":{tool},"summary":"#)?;
    json::write(&summary, out)?;
    write!(out, r#","tests":["#)?;
    for (nth, entry) in view.entries()?.enumerate() {
        writeln!(out, "{}", if nth > 0 { "," } else { "" })?;
        json::write(&Test::of(view, &entry), out)?;
    }
    Ok(writeln!(out, "\n]}}}}")?)
}

impl<'a> Test<'a> {
    fn of(view: &View, entry: &'a Entry) -> Self {
        let end = &*entry.end;
        let (file, line, message) = match entry.is_failure().then(|| entry.failure()) {
            Some(Failure { file, line, message, .. }) => (file, line, Some(message)),
            None => (end.file.clone(), end.line, end.reason.clone()),
        };
        let earlier = entry.earlier.iter().zip(1..);
        Self {
            name: if end.var.is_empty() { "(unnamed)" } else { &end.var },
            suite: (!end.ns.is_empty()).then_some([&end.ns]),
            result: Try::of(view, end, None, message),
            raw_status: entry.marker().or((end.outcome == Outcome::Errored).then_some("errored")),
            file_path: file.map(|file| view.path(&file)),
            line,
            flaky: end.flaky,
            retries: Some(entry.earlier.len()).filter(|&retries| retries > 0),
            retry_attempts: earlier
                .map(|(one, attempt)| Try::of(view, one, Some(attempt), Some(Failure::of_test(one).message)))
                .collect(),
        }
    }
}

impl<'a> Try<'a> {
    fn of(view: &View, test: &'a TestEnd, attempt: Option<usize>, message: Option<String>) -> Self {
        Self {
            attempt,
            status: match test.outcome {
                Outcome::Passed => "passed",
                Outcome::Failed | Outcome::Errored => "failed",
                Outcome::Skipped => "skipped",
                Outcome::NotRun => "other",
            },
            duration: test.ms.unwrap_or(0.0).round() as u64,
            message,
            trace: test.outcome.is_failure().then(|| view.failures_text(test)),
            stdout: test.output.as_ref().map(|output| output.lines().collect()),
        }
    }
}
