//! Mocha's `json` reporter.

use super::{Dialect, has_key};
use crate::failure::parse_failure_and_trace;
use crate::ledger::add_failure;
use crate::sink::Sink;
use protocol::{Assertion, AssertionKind, Outcome, TestEnd};
use serde::Deserialize;
use serde_json::Value;

/// How many tests each list has had.
#[derive(Default)]
pub struct Mocha([u64; 3]);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Test {
    full_title: String,
    file: Option<String>,
    duration: Option<f64>,
    current_retry: Option<u32>,
    /// Whatever was thrown.
    #[serde(default)]
    err: Value,
}

impl Dialect for Mocha {
    const NAME: &str = "mocha report";
    /// `tests` repeats the other three, less the hooks that failed.
    const LISTS: &[&str] = &["passes", "failures", "pending", "tests"];
    const DEPTH: usize = 1;
    const MARKS: &[&str] = &["\"passes\""];

    type Test = Test;

    fn opens(text: &str, _: bool) -> bool {
        has_key(text, "stats", '{') || Self::LISTS.iter().any(|list| has_key(text, list, '['))
    }

    fn take(&mut self, list: &str, entry: Test, out: &mut Sink) {
        let (outcome, listed) = match list {
            "passes" => (Outcome::Passed, &mut self.0[0]),
            "failures" => (Outcome::Failed, &mut self.0[1]),
            "pending" => (Outcome::Skipped, &mut self.0[2]),
            _ => return,
        };
        *listed += 1;
        let mut test = TestEnd {
            ms: entry.duration,
            file: entry.file.clone(),
            flaky: outcome == Outcome::Passed && entry.current_retry > Some(0),
            ..TestEnd::new(entry.file.unwrap_or_default(), entry.full_title, outcome)
        };
        if outcome == Outcome::Failed {
            add_failure(&mut test, failure(&entry.err));
        }
        out.end_or_count(test);
    }

    fn close(self, rest: &Value, out: &mut Sink) -> bool {
        let is_report = rest["stats"]["passes"].is_u64() && rest["failures"].is_array();
        let mut lists = Self::LISTS.iter().zip(self.0);
        if is_report && lists.any(|(list, listed)| rest["stats"][list].as_u64() > Some(listed)) {
            out.unlisted(Self::NAME);
        }
        is_report
    }
}

fn failure(error: &Value) -> Assertion {
    let text = |key: &str| error[key].as_str().unwrap_or_default();
    let failure = parse_failure_and_trace(text("message"), text("stack"));
    let value = |key| error.get(key).map(|value| value.as_str().map_or(value.to_string(), String::from));
    match (value("expected"), value("actual")) {
        (expected @ Some(_), actual @ Some(_)) => {
            Assertion { kind: AssertionKind::Fail, expected, actual, ..failure }
        }
        _ => failure,
    }
}
