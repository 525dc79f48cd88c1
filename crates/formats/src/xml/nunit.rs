//! The reports of NUnit 2 and 3, which Unity and Pester write too.

use super::dotnet::{conclude, fail_outside_tests, outcome};
use super::records::{Record, Schema};
use crate::scan::{filled, millis, unqualified};
use crate::sink::Sink;
use protocol::{Outcome, TestEnd};

#[derive(Default)]
pub struct Nunit;

impl Schema for Nunit {
    const NAME: &str = "NUnit report";
    const ROOTS: &[&str] = &["test-run", "test-results", "test-suite"];
    const RECORDS: &[&str] = &["test-case"];
    const FIELDS: &[&str] = &["message", "stack-trace", "output"];

    fn take(&mut self, record: &mut Record, out: &mut Sink) {
        out.ran();
        let outcome = result(record);
        let name = filled(&record.attribute("fullname")).unwrap_or_else(|| record.attribute("name"));
        if record.name() == "test-case" {
            let (ns, var) = split(&name, &record.attribute("classname"));
            let mut test = TestEnd {
                ms: millis(&record.attribute("duration")).or_else(|| millis(&record.attribute("time"))),
                output: filled(&record.text("output")),
                ..TestEnd::new(ns, var, outcome)
            };
            conclude(&mut test, &record.text("message"), &record.text("stack-trace"), record);
            return out.end_or_count(test);
        }
        let has_failed = outcome.is_failure() || record.count("errors") > 0 || record.count("failures") > 0;
        if has_failed && (!record.has_failure || record.attribute("site") == "TearDown") {
            fail_outside_tests(&name, record, out);
        } else if record.name() == "test-run" && record.count("total") > record.tests {
            out.unlisted(Self::NAME);
        }
    }
}

fn result(record: &Record) -> Outcome {
    let is = |attribute, value| record.attribute(attribute).eq_ignore_ascii_case(value);
    match record.attribute("result").as_str() {
        // A test that cannot be run fails the run, although some versions call it skipped.
        _ if is("label", "Invalid") => Outcome::Failed,
        // Before 2.5 there is no `result`.
        "" if is("executed", "False") => Outcome::Skipped,
        "" if is("success", "True") => Outcome::Passed,
        "" if is("success", "False") => Outcome::Failed,
        word => outcome(word),
    }
}

/// The class and the rest of `Shop.CartTests.Totals(1.5)`.
fn split<'a>(name: &'a str, class: &str) -> (&'a str, &'a str) {
    if let Some(var) = unqualified(name, class) {
        return (&name[..class.len()], var);
    }
    let path = name.split(['(', ' ']).next().unwrap_or_default();
    path.rfind('.').map_or(("", name), |dot| (&name[..dot], &name[dot + 1..]))
}
