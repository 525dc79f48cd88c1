//! What the .NET reports share: their words for outcomes, and their way of telling a failure.

use super::records::Record;
use crate::failure::{parse_failure_and_trace, suite_error};
use crate::ledger::add_failure;
use crate::scan::filled;
use crate::sink::Sink;
use protocol::{Assertion, Outcome, Problem, TestEnd};

/// The outcome that a word of TRX, NUnit or xUnit.net stands for.
pub fn outcome(word: &str) -> Outcome {
    match word.to_ascii_lowercase().as_str() {
        "pass" | "passed" | "success" | "completed" | "warning" | "passedbutrunaborted" => Outcome::Passed,
        "skip" | "skipped" | "ignored" | "inconclusive" | "notexecuted" | "notrun" => Outcome::Skipped,
        "fail" | "failed" | "failure" | "error" | "timeout" | "aborted" | "cancelled" | "notrunnable" => {
            Outcome::Failed
        }
        // Nothing says that such a test ran.
        _ => Outcome::NotRun,
    }
}

/// The failure in a record's message and stack trace.
pub fn failure(message: &str, trace: &str) -> Assertion {
    // `System.IO.IOException : no disk` has a space that other platforms lack.
    parse_failure_and_trace(&message.replacen("Exception : ", "Exception: ", 1), trace)
}

/// Gives a test the reason for its outcome, and counts it in its record.
pub fn conclude(test: &mut TestEnd, message: &str, trace: &str, record: &mut Record) {
    match test.outcome {
        Outcome::Failed => add_failure(test, failure(message, trace)),
        Outcome::Passed => {}
        _ => test.reason = filled(message),
    }
    record.tests = record.tests.saturating_add(1);
    record.has_failure |= test.outcome.is_failure();
}

/// Reports the failure of a fixture or an assembly, in NUnit's and xUnit.net's elements.
pub fn fail_outside_tests(name: &str, record: &mut Record, out: &mut Sink) {
    let cause = failure(&record.text("message"), &record.text("stack-trace"));
    let what = format!("{} failed outside its tests", if name.is_empty() { "the run" } else { name });
    out.push(suite_error(Problem::Other, Some(name), &what, cause));
    record.has_failure = true;
}
