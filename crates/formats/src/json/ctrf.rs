//! The Common Test Report Format.

use super::{Dialect, has_key};
use crate::failure::{parse_failure, suite_error};
use crate::ledger::add_failure;
use crate::scan::filled;
use crate::sink::{Sink, skip};
use protocol::report::marker;
use protocol::{AssertionKind, Outcome, Problem, SuiteError, TestEnd, clip};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default)]
pub struct Ctrf {
    /// How many tests the document has listed, and how many of those failed.
    listed: u64,
    failed: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Test {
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

impl Dialect for Ctrf {
    const NAME: &str = "CTRF report";
    const LISTS: &[&str] = &["tests"];
    const DEPTH: usize = 2;
    const MARKS: &[&str] = &["\"CTRF\"", "\"tool\""];

    type Test = Test;

    fn opens(text: &str, is_first: bool) -> bool {
        text.starts_with("\"reportFormat\":")
            || has_key(text, "results", '{')
            || is_first && text.contains("\"results\":") && text.contains("\"tool\":")
    }

    fn take(&mut self, _: &str, entry: Test, out: &mut Sink) {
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
            let traced = parse_failure(&clip::plain(&format!(
                "{message}\n{}",
                entry.trace.as_deref().unwrap_or_default()
            )));
            let mut failure = if message.is_empty() || traced.error.is_some() {
                traced.clone()
            } else {
                parse_failure(&clip::plain(&message))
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
        out.end_or_count(test);
    }

    fn close(self, rest: &Value, out: &mut Sink) -> bool {
        let results = &rest["results"];
        let Some(summary) = results.get("summary").filter(|_| results["tests"].is_array()) else {
            return false;
        };
        let count = |key: &str| summary[key].as_u64().unwrap_or(0);
        if count("tests") > self.listed || count("failed") > 0 && self.failed == 0 {
            out.unlisted(Self::NAME);
        }
        true
    }
}
