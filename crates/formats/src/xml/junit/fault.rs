//! A `<failure>` or an `<error>`.

use crate::failure::{locate, parse_failure, suite_error};
use crate::js::{is_script, parse_error};
use crate::scan::{Block, plain};
use crate::xml::reader::attribute;
use crate::{go, rust};
use protocol::report::marker;
use protocol::{Assertion, AssertionKind, Problem, SuiteError, TestEnd};
use quick_xml::events::BytesStart;

pub struct Fault {
    pub text: Block,
    is_error: bool,
    class: String,
    message: String,
}

/// JUnit has no word for a suite that did not load, so tools make up a test case.
pub enum Entry<'a> {
    Test,
    /// With its namespace.
    Error(Problem, &'a str),
    Nothing,
}

impl Fault {
    pub fn open(tag: &BytesStart) -> Self {
        let attribute = |name| attribute(tag, name).unwrap_or_default();
        let is_error = tag.name().0 == "error";
        Self { text: Block::default(), is_error, class: attribute("type"), message: attribute("message") }
    }

    /// Whether it says nothing, as CTest's do.
    pub fn is_blank(&self) -> bool {
        self.text.is_empty() && matches!(self.message.as_str(), "" | "Failed")
    }

    pub fn is_pytest_teardown(&self) -> bool {
        self.is_error && self.message.starts_with("failed on teardown with ")
    }

    pub fn stands_for<'a>(&self, test: &'a TestEnd) -> Entry<'a> {
        match (self.class.as_str(), test.ns.as_str(), test.var.as_str()) {
            (marker::NO_TESTS, ..) => Entry::Nothing,
            (marker::SUITE_ERROR, "verdikt", _) => Entry::Error(Problem::Other, ""),
            (marker::SUITE_ERROR, ns, _) | (_, ns, "TestMain") => Entry::Error(Problem::Other, ns),
            // jest-junit writes it twice.
            (_, "Test suite failed to run", _) if !self.is_error => Entry::Nothing,
            (_, "Test suite failed to run" | "unittest.loader._FailedTest", file) => {
                Entry::Error(Problem::Load, file)
            }
            (_, package, "[build failed]" | "[setup failed]") => Entry::Error(Problem::Load, package),
            (_, _, module) if self.message == "collection failure" => Entry::Error(Problem::Load, module),
            // Vitest's way, and Node's.
            (_, ns, file) if is_script(file) && (ns == file || self.message == "test failed") => {
                Entry::Error(Problem::Load, file)
            }
            _ => Entry::Test,
        }
    }

    pub fn suite_error(self, problem: Problem, ns: &str) -> SuiteError {
        let own_message = (self.class == marker::SUITE_ERROR).then(|| self.message.clone());
        let what = if problem == Problem::Load { "did not load" } else { "failed outside its tests" };
        let error = suite_error(problem, Some(ns), format!("{ns} {what}").trim(), self.read().0);
        SuiteError { message: own_message.unwrap_or(error.message), ..error }
    }

    /// The failure, and the element's text if the failure does not tell it.
    pub fn read(mut self) -> (Assertion, String) {
        let (text, message) = (plain(self.text.take()), plain(self.message));
        let opens_with_class = !self.class.is_empty() && text.trim_start().starts_with(&self.class);
        let (mut failure, is_told) = if text.contains(" panicked at ") {
            (rust::failure(&text), true)
        } else if let Some(traceback) = [&text, &message].into_iter().find(|it| is_python(it, &message)) {
            (crate::pytest::traceback_failure(traceback), false)
        } else if message == "Failed" && text.contains(".go:") {
            (go::failure(&text), false)
        } else if message.is_empty() || opens_with_class {
            (parse_error(&text), true)
        } else {
            let (failure, (file, line)) = (parse_failure(&message), locate(&text));
            (if file.is_some() { Assertion { file, line, ..failure } } else { failure }, false)
        };
        if self.is_error {
            failure.kind = AssertionKind::Error;
        }
        (failure, if is_told { String::new() } else { text })
    }
}

/// Whether the text is pytest's traceback, or Python's own where the `message` says no more.
fn is_python(text: &str, message: &str) -> bool {
    let is_native = |text: &str| text.trim_start().starts_with("Traceback (most recent call last)");
    text.contains("\nE   ") || is_native(text) && (message.is_empty() || is_native(message))
}
