//! One `<testcase>`, and the failures in it.

use super::xml::{attribute, attributes, unescaped};
use crate::failure::{explain, locate, rust_output, suite_error};
use crate::js::{explain_error, is_script};
use crate::ledger::add_failure;
use crate::scan::{Block, filled, millis};
use crate::sink::Sink;
use protocol::report::marker;
use protocol::{Assertion, AssertionKind, Outcome, Problem, SuiteError, TestEnd, clip};
use quick_xml::events::BytesStart;

#[derive(Default)]
pub struct Case {
    pub faults: Vec<Fault>,
    pub output: Block,
    /// The opening tag, whose attributes most cases never need.
    tag: String,
    skip: Option<Skip>,
    flaky: bool,
}

struct Skip {
    reason: Option<String>,
    /// Node's expected failure, which also has a `<failure>`.
    is_todo: bool,
}

/// A `<failure>` or an `<error>`.
pub struct Fault {
    pub text: Block,
    is_error: bool,
    class: String,
    message: String,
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
        if is_plain && !out.names(Outcome::Passed) && !may_have_status(&self.tag) {
            self.output = Block::default();
            out.count(Outcome::Passed, 1);
            return false;
        }
        let mut test = self.describe(suite);
        if let Some(skip) = self.skip.take() {
            crate::sink::skip(&mut test, skip.reason.as_deref().unwrap_or_default());
            self.faults.retain(|_| !skip.is_todo);
        }
        for fault in self.faults.drain(..) {
            match fault.stands_for(&test) {
                Entry::Test => add_failure(&mut test, fault.assertion()),
                Entry::Nothing => return true,
                Entry::Error(problem, ns) => {
                    out.push(fault.suite_error(problem, ns));
                    return true;
                }
            }
        }
        let failed = test.outcome.is_failure();
        if test.flaky {
            out.end(test)
        } else {
            out.end_with(test.outcome, || test)
        }
        failed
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

/// JUnit has no word for a suite that did not load, so tools make up a test case.
enum Entry<'a> {
    Test,
    Error(Problem, &'a str),
    Nothing,
}

impl Fault {
    pub fn open(tag: &BytesStart) -> Self {
        let attribute = |name| attribute(tag, name).unwrap_or_default();
        let is_error = tag.name().0 == "error";
        Self { text: Block::default(), is_error, class: attribute("type"), message: attribute("message") }
    }

    pub fn suite_error(self, problem: Problem, ns: &str) -> SuiteError {
        let own_message = (self.class == marker::SUITE_ERROR).then(|| self.message.clone());
        let what = format!(
            "{ns} {}",
            if problem == Problem::Load { "did not load" } else { "failed outside its tests" }
        );
        let error = suite_error(problem, Some(ns), what.trim(), self.assertion());
        SuiteError { message: own_message.unwrap_or(error.message), ..error }
    }

    fn stands_for<'a>(&self, test: &'a TestEnd) -> Entry<'a> {
        let (ns, var) = (test.ns.as_str(), test.var.as_str());
        match () {
            () if self.class == marker::NO_TESTS => Entry::Nothing,
            () if self.class == marker::SUITE_ERROR => {
                Entry::Error(Problem::Other, if ns == "verdikt" { "" } else { ns })
            }
            () if ns == "Test suite failed to run" && !self.is_error => Entry::Nothing,
            () if ns == "Test suite failed to run" || self.message == "collection failure" => {
                Entry::Error(Problem::Load, var)
            }
            () if (ns == var && is_script(var)) || ns == "unittest.loader._FailedTest" => {
                Entry::Error(Problem::Load, var)
            }
            () if var == "[build failed]" || var == "[setup failed]" => Entry::Error(Problem::Load, ns),
            () if var == "TestMain" => Entry::Error(Problem::Other, ns),
            () => Entry::Test,
        }
    }

    fn assertion(mut self) -> Assertion {
        let text = self.text.take();
        let (text, message) = (clip::plain(&text), clip::plain(&self.message));
        let mut failure = if text.contains(" panicked at ") {
            rust_output(&text)
        } else if message.is_empty()
            || text
                .trim_start()
                .lines()
                .next()
                .is_some_and(|first| first.starts_with(&self.class) && !self.class.is_empty())
        {
            explain_error(&text)
        } else {
            let mut failure = explain(&message);
            if let (Some(file), line) = locate(&text) {
                (failure.file, failure.line) = (Some(file), line);
            }
            failure
        };
        if self.is_error {
            failure.kind = AssertionKind::Error;
        }
        failure
    }
}
