//! The short answer: `--format verdict`.

use crate::{Explanation, Run, Status, SuiteError, TestEnd, TestResult, clip, test_id};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// How many failures a verdict lists unless told otherwise.
pub const DEFAULT_LIMIT: usize = 50;

/// The longest message of a suite error, and the longest note, in bytes.
const MESSAGE_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Verdict {
    pub status: Status,
    pub passed: u64,
    /// Includes the tests that errored.
    pub failed: u64,
    pub skipped: u64,
    /// Tests that were planned and did not get to run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_run: Option<u64>,
    /// Tests that passed only on a retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaky: Option<u64>,
    /// Tests that `--changed` did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<u64>,
    /// Each suite error, then the first failure of each failed test.
    pub failures: Vec<Failure>,
    /// How many more failures there are than are listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<u64>,
    /// `spare` or `cold`, for a runtime that can be started ahead of a run, or `repl` for the user's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Under `--explain`: what ran, why, and where the time went.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explain: Vec<Explanation>,
    /// The tools' first warning, and how many others there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// The last lines of output: only a few if the run is green.
    pub raw_tail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Failure {
    /// The test's id. For a suite error, its namespace if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub var: Option<String>,
    /// Relative to the working directory, where known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub message: String,
    /// The message of the first try, if every try failed and that one failed in another way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_try: Option<String>,
}

impl Failure {
    pub fn of_test(test: &TestEnd) -> Self {
        let first = test.failures().next();
        let located = first.filter(|first| first.file.is_some());
        let (file, line) = located.map_or((&test.file, test.line), |first| (&first.file, first.line));
        let message = match (first.map(|first| first.headline()), test.flaky) {
            (Some(headline), false) => headline,
            (Some(headline), true) => format!("passed only on a retry: {headline}"),
            (None, true) => "passed only on a retry".into(),
            (None, false) => "failed".into(),
        };
        Self { var: Some(test.id()), file: file.clone(), line, message, first_try: None }
    }

    fn of_result(test: &TestResult) -> Self {
        let last = Self::of_test(&test.end);
        let first =
            test.earlier.first().filter(|_| !test.end.flaky).map(|first| Self::of_test(first).message);
        Self { first_try: first.filter(|first| *first != last.message), ..last }
    }

    pub fn of_error(error: &SuiteError) -> Self {
        Self {
            var: error.ns.as_ref().map(|ns| test_id(ns, error.var.as_deref().unwrap_or(""))),
            file: error.file.clone(),
            line: error.line,
            message: clip::one_line(&error.message, MESSAGE_BYTES),
            first_try: None,
        }
    }
}

impl Verdict {
    /// Lists at most `limit` failures, or all of them if it is 0.
    pub fn of(run: &Run, limit: usize, cwd: &Path) -> Self {
        let errors = run.errors.iter().map(|(_, error)| Failure::of_error(error));
        let failures: Vec<Failure> = errors
            .chain(run.failures().map(Failure::of_result))
            .take(if limit == 0 { usize::MAX } else { limit })
            .map(|one| Failure { file: one.file.map(|file| run.display_path(&file, cwd)), ..one })
            .collect();
        let if_any = |count: u64| (count > 0).then_some(count);
        Self {
            status: run.status(),
            passed: run.totals.passed,
            failed: run.totals.failed,
            skipped: run.totals.skipped,
            not_run: if_any(run.totals.not_run),
            flaky: if_any(run.totals.flaky),
            left_out: run.left_out,
            omitted: if_any((run.errors.len() + run.failures().count() - failures.len()) as u64),
            failures,
            startup: run.startup().map(String::from),
            note: note(run),
            explain: run.explanations(cwd),
            warning: run.warning(),
            raw_tail: run.raw_tail(),
        }
    }
}

/// Why the status is what it is, where the counts do not say, and then the run's own notes.
fn note(run: &Run) -> Option<String> {
    let reason = match run.errors.first() {
        Some((_, error)) => Some(error.message.as_str()),
        None if run.status() != Status::NoTests || !run.notes.is_empty() && run.totals.skipped == 0 => None,
        None => Some(run.why_no_tests()),
    };
    let parts: Vec<&str> = reason.into_iter().chain(run.notes.iter().map(String::as_str)).collect();
    (!parts.is_empty()).then(|| clip::one_line(&parts.join("; "), MESSAGE_BYTES))
}
