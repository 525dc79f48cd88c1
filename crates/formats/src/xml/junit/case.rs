//! One `<testcase>`.

use super::fault::{Entry, Fault};
use crate::js::is_script;
use crate::ledger::add_failure;
use crate::scan::{Block, filled, millis};
use crate::sink::Sink;
use crate::xml::reader::{attribute, attributes, unescaped};
use indexmap::IndexMap;
use protocol::{Assertion, Outcome, TestEnd};
use quick_xml::events::BytesStart;

#[derive(Default)]
pub struct Case {
    pub faults: Vec<Fault>,
    pub output: Block,
    /// The opening tag, whose attributes most cases never need.
    tag: String,
    skip: Option<Skip>,
    flaky: bool,
    /// pytest's failed tests by id, until their suite ends: a teardown that then raises gets a second case.
    held: IndexMap<String, TestEnd>,
}

struct Skip {
    reason: Option<String>,
    /// Node's expected failure, which also has a `<failure>`.
    is_todo: bool,
}

impl Case {
    pub fn open(&mut self, tag: &BytesStart) {
        (**tag).clone_into(&mut self.tag);
    }

    /// Takes note of a child element that is neither a fault nor output.
    pub fn mark(&mut self, tag: &BytesStart) {
        match tag.name().0 {
            "skipped" => {
                let is_todo = attribute(tag, "type").is_some_and(|kind| kind == "todo");
                self.skip = Some(Skip { reason: attribute(tag, "message"), is_todo });
            }
            "flakyFailure" | "flakyError" => self.flaky = true,
            _ => {}
        }
    }

    /// Reports the case, and returns whether it failed.
    pub fn close(&mut self, suite: &str, out: &mut Sink) -> bool {
        let is_plain = self.faults.is_empty() && self.skip.is_none() && !self.flaky;
        if is_plain && !out.wants_name(Outcome::Passed) && !may_have_status(&self.tag) {
            self.output = Block::default();
            out.count(Outcome::Passed, 1);
            return false;
        }
        let mut test = self.describe(suite);
        if self.faults.first().is_some_and(Fault::is_pytest_teardown) {
            test = self.held.shift_remove(&test.id()).unwrap_or(test);
        }
        if let Some(skip) = self.skip.take() {
            let reason = skip.reason.unwrap_or_default();
            if self.is_ctest_failure(&reason) {
                add_failure(&mut test, Assertion::fault(reason));
            } else {
                crate::sink::skip(&mut test, &reason);
            }
            self.faults.retain(|_| !skip.is_todo);
        }
        let mut may_be_pytest = suite == "pytest";
        for mut fault in self.faults.drain(..) {
            match fault.stands_for(&test) {
                Entry::Test => {
                    if let Some(output) = test.output.as_ref().filter(|_| fault.is_blank()) {
                        fault.text.push(output);
                    }
                    let (failure, mut unread) = fault.read();
                    if test.output.as_ref() == Some(&unread) {
                        unread.clear();
                    }
                    may_be_pytest |= failure.file.as_ref().is_some_and(|file| file.ends_with(".py"));
                    add_failure(&mut test, failure);
                    test.output = filled(&[unread, test.output.unwrap_or_default()].join("\n"));
                }
                Entry::Nothing => return true,
                Entry::Error(problem, ns) => {
                    out.push(fault.suite_error(problem, ns));
                    return true;
                }
            }
        }
        let failed = test.outcome.is_failure();
        if failed && may_be_pytest {
            self.held.insert(test.id(), test).into_iter().for_each(|namesake| out.end(namesake));
        } else {
            out.end_or_count(test);
        }
        failed
    }

    /// Reports the cases that were held back.
    pub fn flush(&mut self, out: &mut Sink) {
        self.held.drain(..).for_each(|(_, test)| out.end(test));
    }

    /// CTest fails a test that it could not start, but writes it as skipped.
    fn is_ctest_failure(&self, skip_reason: &str) -> bool {
        let tag = BytesStart::from_content(self.tag.as_str(), "testcase".len());
        let is_deliberate = skip_reason.starts_with("SKIP_") || matches!(skip_reason, "" | "Disabled");
        !is_deliberate
            && attribute(&tag, "status").is_some_and(|status| status == "notrun")
            && attribute(&tag, "name") == attribute(&tag, "classname")
    }

    fn describe(&mut self, suite: &str) -> TestEnd {
        let mut test = TestEnd::new(suite, "", Outcome::Passed);
        test.flaky = std::mem::take(&mut self.flaky);
        test.output = filled(&self.output.take());
        for (key, value) in attributes(&BytesStart::from_content(self.tag.as_str(), "testcase".len())) {
            match (key, &*value) {
                ("name", name) => test.var = unescaped(name).trim().into(),
                ("classname", class) if !class.is_empty() => test.ns = unescaped(class).trim().into(),
                ("file", file) => test.file = filled(&unescaped(file)),
                ("line", line) => test.line = line.parse().ok(),
                ("time", seconds) => test.ms = millis(seconds),
                ("status" | "result", word) => test.outcome = outcome(word).unwrap_or(test.outcome),
                _ => {}
            }
        }
        // jest-junit gives a test's whole name twice.
        if test.ns == test.var && !is_script(&test.var) {
            test.ns.clear();
        }
        if let Some(name) = crate::scan::unqualified(&test.var, &test.ns) {
            test.var = name.into();
        }
        test
    }
}

/// Several times quicker than reading the attributes.
fn may_have_status(tag: &str) -> bool {
    let is_status =
        |before: &[u8]| before.ends_with(b"status") || before.ends_with(b"result") || before.ends_with(b" ");
    memchr::memchr_iter(b'=', tag.as_bytes()).any(|at| is_status(&tag.as_bytes()[..at]))
}

fn outcome(status: &str) -> Option<Outcome> {
    match status.to_ascii_lowercase().as_str() {
        "disabled" | "notrun" | "skipped" | "suppressed" | "pending" | "ignored" => Some(Outcome::Skipped),
        "fail" | "failed" | "failure" => Some(Outcome::Failed),
        "error" | "errored" => Some(Outcome::Errored),
        _ => None,
    }
}
