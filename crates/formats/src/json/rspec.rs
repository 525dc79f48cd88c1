//! RSpec's `json` formatter.

use super::{Dialect, has_key};
use crate::console::rspec::{ERROR_OUTSIDE, failure, problem};
use crate::failure::suite_error;
use crate::ledger::add_failure;
use crate::scan::plain;
use crate::sink::Sink;
use protocol::{Outcome, Problem, TestEnd};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default)]
pub struct Rspec {
    listed: u64,
    failed: u64,
}

#[derive(Deserialize)]
pub struct Example {
    full_description: String,
    status: String,
    file_path: String,
    line_number: Option<u32>,
    /// In seconds.
    run_time: Option<f64>,
    pending_message: Option<String>,
    exception: Option<Exception>,
}

#[derive(Default, Deserialize)]
struct Exception {
    class: Option<String>,
    message: String,
    backtrace: Option<Vec<String>>,
}

impl Dialect for Rspec {
    const NAME: &str = "RSpec report";
    const LISTS: &[&str] = &["examples"];
    const DEPTH: usize = 1;
    const MARKS: &[&str] = &["\"example_count\""];

    type Test = Example;

    fn opens(text: &str, is_first: bool) -> bool {
        has_key(text, "examples", '[') || is_first && text.contains("\"examples\":[")
    }

    fn take(&mut self, _: &str, example: Example, out: &mut Sink) {
        let outcome = match example.status.as_str() {
            "passed" => Outcome::Passed,
            "failed" => Outcome::Failed,
            "pending" => Outcome::Skipped,
            _ => Outcome::NotRun,
        };
        self.listed += 1;
        self.failed += u64::from(outcome.is_failure());
        let file = example.file_path.trim_start_matches("./");
        let mut test = TestEnd {
            file: Some(file.into()),
            line: example.line_number,
            ms: example.run_time.map(|seconds| seconds * 1000.0),
            reason: example.pending_message.filter(|_| outcome == Outcome::Skipped),
            ..TestEnd::new(file, example.full_description, outcome)
        };
        if outcome.is_failure() {
            // Laid out as the console has it, which names only an exception that is not RSpec's own.
            let Exception { class, message, backtrace } = example.exception.unwrap_or_default();
            let class = class.filter(|class| !class.contains("RSpec")).map(|class| class + ":\n");
            let frames: String = backtrace.iter().flatten().flat_map(|frame| ["\n# ", frame]).collect();
            add_failure(&mut test, failure(&plain([class.unwrap_or_default(), message, frames].concat())));
        }
        out.end_or_count(test);
    }

    fn close(self, rest: &Value, out: &mut Sink) -> bool {
        let count = |key: &str| rest["summary"][key].as_u64();
        if count("errors_outside_of_examples_count") > Some(0) {
            let mut messages = rest["messages"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let told = messages.find_map(|message| {
                let (title, text) = message.trim().split_once('\n')?;
                Some(suite_error(problem(title)?, None, title.trim_end_matches('.'), failure(text)))
            });
            out.push(told.unwrap_or_else(|| protocol::SuiteError::new(Problem::Other, ERROR_OUTSIDE)));
        } else if count("example_count") > Some(self.listed) || count("failure_count") > Some(self.failed) {
            out.unlisted(Self::NAME);
        }
        count("example_count").is_some()
    }
}
