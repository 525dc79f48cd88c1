//! The Common Test Report Format: one JSON document, read a test at a time.

mod splitter;

use crate::failure::{explain, suite_error};
use crate::ledger::add_failure;
use crate::log::{Claim, Format};
use crate::scan::filled;
use crate::sink::{Sink, skip};
use protocol::report::marker;
use protocol::{AssertionKind, Outcome, Problem, SuiteError, TestEnd, clip};
use serde::Deserialize;
use serde_json::Value;
use splitter::Splitter;

#[derive(Default)]
pub struct Ctrf {
    document: Option<Splitter>,
    /// How many tests the document has listed, and how many of those failed.
    listed: u64,
    failed: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    name: String,
    status: String,
    raw_status: Option<String>,
    duration: Option<f64>,
    /// A list of names, or in early versions one string.
    #[serde(default)]
    suite: Value,
    message: Option<String>,
    trace: Option<String>,
    file_path: Option<String>,
    line: Option<u32>,
    flaky: Option<bool>,
}

impl Format for Ctrf {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        if self.document.is_none() {
            let text = line.trim_start();
            if !opens_report(text) {
                return Claim::No;
            }
            self.document = Some(Splitter::default());
            // The brace that opened it went by unrecognised.
            self.overflow(if text.starts_with('{') { "" } else { "{" }, out);
        }
        self.overflow(line, out);
        if self.document.is_some() { Claim::Run } else { Claim::Line }
    }

    fn overflow(&mut self, text: &str, out: &mut Sink) {
        let Some(mut document) = self.document.take() else { return };
        match document.feed(text, |test| {
            serde_json::from_str(test).map(|test| self.report(test, out)).map_err(Into::into)
        }) {
            Ok(None) => self.document = Some(document),
            Ok(Some(rest)) => std::mem::take(self).close(&rest, out),
            // Other JSON has results with tests in them too.
            Err(_) if self.listed == 0 && !document.has("\"CTRF\"") && !document.has("\"tool\"") => {}
            Err(error) => out.error(Problem::Other, format!("the CTRF report is malformed: {error}")),
        }
    }

    fn finish(&mut self, out: &mut Sink) {
        if self.document.is_some() {
            out.cut("CTRF", "its closing brace");
        }
    }
}

impl Ctrf {
    fn report(&mut self, entry: Test, out: &mut Sink) {
        self.listed += 1;
        self.failed += u64::from(entry.status == "failed");
        let ns = match &entry.suite {
            Value::Array(names) => names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" > "),
            name => name.as_str().unwrap_or_default().into(),
        };
        let (file, line, flaky) = (entry.file_path, entry.line, entry.flaky.unwrap_or(false));
        let mut test = TestEnd {
            ms: entry.duration,
            file,
            line,
            flaky,
            ..TestEnd::new(ns, entry.name, Outcome::Passed)
        };
        let (raw, message) = (entry.raw_status.unwrap_or_default(), entry.message.unwrap_or_default());
        let failure = || {
            let traced =
                explain(&clip::plain(&format!("{message}\n{}", entry.trace.as_deref().unwrap_or_default())));
            let mut failure = if message.is_empty() || traced.error.is_some() {
                traced.clone()
            } else {
                explain(&clip::plain(&message))
            };
            // A line in the report is exact, where one found in the text is a guess.
            (failure.file, failure.line) =
                if line.is_some() { (None, None) } else { (traced.file, traced.line) };
            failure.kind = if raw == "errored" { AssertionKind::Error } else { failure.kind };
            failure
        };
        match (entry.status.as_str(), raw.as_str()) {
            (_, marker::NO_TESTS) => return,
            (_, marker::SUITE_ERROR) => {
                let error = suite_error(Problem::Other, Some(&test.ns), "", failure());
                return out.push(SuiteError { message, file: test.file, line, ..error });
            }
            ("passed", _) => {}
            ("failed", _) => add_failure(&mut test, failure()),
            ("skipped" | "pending", _) => skip(&mut test, &message),
            // Nothing says that such a test ran.
            _ => (test.outcome, test.reason) = (Outcome::NotRun, filled(&message)),
        }
        if flaky { out.end(test) } else { out.end_with(test.outcome, || test) }
    }

    /// Takes the document without its tests.
    fn close(self, rest: &str, out: &mut Sink) {
        let rest: Value = serde_json::from_str(rest).unwrap_or_default();
        let Some(summary) = rest["results"].get("summary").filter(|_| rest["results"]["tests"].is_array())
        else {
            if self.listed > 0 || rest["reportFormat"] == "CTRF" {
                out.error(Problem::Other, "the CTRF report is malformed: it has no summary or no tests");
            }
            return;
        };
        let count = |key: &str| summary[key].as_u64().unwrap_or(0);
        if count("tests") > self.listed || count("failed") > 0 && self.failed == 0 {
            out.error(Problem::Other, "the CTRF report's summary counts tests that the report does not list");
        }
        out.ran();
    }
}

/// Whether the text opens a report that is on one line, or is the first telling key of one that is not.
fn opens_report(text: &str) -> bool {
    let is_results =
        |text: &str| text.strip_prefix("\"results\":").is_some_and(|rest| rest.trim_start().starts_with('{'));
    let is_key = |text: &str| text.starts_with("\"reportFormat\":") || is_results(text);
    match text.strip_prefix('{') {
        Some(rest) => {
            is_key(rest.trim_start()) || rest.contains("\"results\":") && rest.contains("\"tool\":")
        }
        None => is_key(text),
    }
}
