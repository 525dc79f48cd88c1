//! The summaries that Failsafe and TestNG write beside their JUnit reports.
//!
//! Their tests are counted from those reports. A summary only keeps a failed run from looking green.

use super::records::{Record, Schema};
use crate::scan::filled;
use crate::sink::Sink;
use protocol::Problem;

/// Failsafe's `result` for a run that failed.
const FAILURE: &str = "255";

#[derive(Default)]
pub struct Summary;

impl Schema for Summary {
    const NAME: &str = "XML summary";
    const ROOTS: &[&str] = &["failsafe-summary", "testng-results"];
    const RECORDS: &[&str] = &[];
    const FIELDS: &[&str] = &["errors", "failures", "failureMessage"];

    fn take(&mut self, summary: &mut Record, out: &mut Sink) {
        out.ran();
        let counts = [summary.text("errors"), summary.text("failures"), summary.attribute("failed")];
        let has_failures = counts.iter().any(|count| !matches!(count.trim(), "" | "0"));
        if summary.attribute("timeout") == "true" {
            out.error(Problem::Timeout, "Failsafe says that the tests timed out");
        } else if let Some(message) = summary.text("failureMessage").trim().lines().next().and_then(filled) {
            out.error(Problem::Other, message);
        } else if has_failures || summary.attribute("result") == FAILURE {
            out.expects_failure = true;
        }
    }
}
