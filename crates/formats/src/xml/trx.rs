//! Visual Studio's TRX, which `dotnet test --logger trx` writes for any .NET framework.

use super::dotnet::{conclude, outcome};
use super::records::{Record, Schema};
use crate::scan::{filled, millis, unqualified};
use crate::sink::Sink;
use protocol::{Outcome, Problem, TestEnd};
use std::collections::HashMap;

#[derive(Default)]
pub struct Trx {
    /// With their `testId`. They wait for their classes, which the report lists apart.
    results: Vec<(String, TestEnd)>,
    /// By `testId`.
    classes: HashMap<String, String>,
    /// The class of the definition that is being read.
    class: String,
    /// The outcome of the whole run, and the errors that it logged.
    outcome: String,
    errors: Vec<String>,
    total: u32,
}

impl Schema for Trx {
    const NAME: &str = "TRX report";
    const ROOTS: &[&str] = &["TestRun"];
    const RECORDS: &[&str] = &[
        "UnitTestResult",
        "WebTestResult",
        "TestResultAggregation",
        "UnitTest",
        "TestMethod",
        "ResultSummary",
        "Counters",
        "RunInfo",
    ];
    const FIELDS: &[&str] = &["Message", "StackTrace", "StdOut", "StdErr", "Text"];

    fn take(&mut self, record: &mut Record, out: &mut Sink) {
        match record.name() {
            // MSTest follows the class with its assembly, after a comma.
            "TestMethod" => self.class = record.attribute("className").split(", ").take(1).collect(),
            "UnitTest" => _ = self.classes.insert(record.attribute("id"), std::mem::take(&mut self.class)),
            "Counters" => self.total = record.count("total"),
            "RunInfo" if record.attribute("outcome") == "Error" => {
                // xUnit.net logs each failed test as an error of the run.
                self.errors.extend(filled(&record.text("Text")).filter(|text| !text.ends_with("[FAIL]")));
            }
            "RunInfo" => {}
            "ResultSummary" => self.outcome = record.attribute("outcome"),
            "TestRun" => self.check(record, out),
            _ => self.result(record, out),
        }
    }

    fn flush(&mut self, out: &mut Sink) {
        for (id, mut test) in self.results.drain(..) {
            test.ns = self.classes.get(&id).cloned().unwrap_or_default();
            test.var = unqualified(&test.var, &test.ns).unwrap_or(&test.var).into();
            out.end(test);
        }
    }
}

impl Trx {
    fn result(&mut self, record: &mut Record, out: &mut Sink) {
        // MSTest leaves the attribute out when it has its default value.
        let outcome = outcome(&filled(&record.attribute("outcome")).unwrap_or("Error".into()));
        // A data-driven test has a result around those of its rows.
        if record.tests > 0 && (record.has_failure || !outcome.is_failure()) {
            return record.tests = record.tests.saturating_add(1);
        }
        let mut test = TestEnd {
            ms: duration(&record.attribute("duration")),
            output: filled(&[record.text("StdOut"), record.text("StdErr")].join("\n")),
            ..TestEnd::new("", record.attribute("testName"), outcome)
        };
        conclude(&mut test, &record.text("Message"), &record.text("StackTrace"), record);
        match out.wants_name(outcome) {
            true => self.results.push((record.attribute("testId"), test)),
            false => out.count(outcome, 1),
        }
    }

    /// A test host that crashed leaves only the results that came before.
    fn check(&mut self, run: &Record, out: &mut Sink) {
        out.ran();
        let abort = self.errors.iter().find(|error| error.contains("test run was aborted"));
        let is_explained = self.outcome == "Failed" && run.has_failure && abort.is_none();
        if outcome(&self.outcome) == Outcome::Failed && !is_explained {
            let cause = abort.or(self.errors.first()).map_or(String::new(), |error| format!(": {error}"));
            out.error(Problem::Other, format!("the TRX report gives the run as {}{cause}", self.outcome));
        } else if self.total > run.tests {
            out.unlisted(Self::NAME);
        }
    }
}

/// Milliseconds, from `00:01:02.5`.
fn duration(text: &str) -> Option<f64> {
    text.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + millis(part)?))
}
