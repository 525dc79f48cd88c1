//! Console text that names its failures and ends with a summary.
//!
//! A [`Tool`] knows what the lines mean. The [`Run`] gathers each failure's text, checks the names
//! against the summary, and makes an error of a run that never reaches it.

pub mod busted;
pub mod ctest;
pub mod gradle;
pub mod gtest;
pub mod maven;
pub mod mocha;
pub mod rspec;
pub mod unittest;

use crate::failure::suite_error;
use crate::ledger::{Ledger, Tally};
use crate::log::{Claim, Format};
use crate::scan::{Block, dedented};
use crate::sink::Sink;
use protocol::{Assertion, Problem};

pub trait Tool: Default + Send {
    /// The tool's name in messages.
    const NAME: &str;

    /// Reads the text of one failure.
    const PARSE_FAILURE: fn(&str) -> Assertion = crate::failure::parse_failure;

    /// Returns whether the line is the tool's. While the run is open, every line is.
    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool;

    /// The log has ended. A run that is left open was cut.
    fn finish(&mut self, _run: &mut Run, _out: &mut Sink) {}
}

pub struct Console<T> {
    tool: T,
    run: Run,
}

pub struct Run {
    pub is_open: bool,
    pub ledger: Ledger,
    /// How many failures outside tests the run has had.
    pub errors: u32,
    /// What the lines in `text` are about.
    subject: Option<Subject>,
    text: Block,
    parse_failure: fn(&str) -> Assertion,
}

enum Subject {
    Test { ns: String, var: String },
    Suite { problem: Problem, what: String },
}

impl<T: Tool> Default for Console<T> {
    fn default() -> Self {
        Self { tool: T::default(), run: Run::new(T::PARSE_FAILURE) }
    }
}

impl<T: Tool> Format for Console<T> {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        match self.tool.line(line, &mut self.run, out) {
            _ if self.run.is_open => Claim::Run,
            true => Claim::Line,
            false => Claim::No,
        }
    }

    fn finish(&mut self, out: &mut Sink) {
        self.tool.finish(&mut self.run, out);
        if self.run.is_open {
            self.run.cut(T::NAME, out);
        }
    }
}

impl Run {
    fn new(parse_failure: fn(&str) -> Assertion) -> Self {
        let (ledger, text) = Default::default();
        Self { is_open: false, ledger, errors: 0, subject: None, text, parse_failure }
    }

    /// A test failed, and the text that follows says why.
    pub fn fail(&mut self, ns: &str, var: &str, out: &mut Sink) {
        self.end_text(out);
        self.ledger.fail(ns, var);
        (self.subject, self.is_open) = (Some(Subject::Test { ns: ns.into(), var: var.into() }), true);
    }

    /// Something failed outside the tests, and the text that follows says why.
    pub fn fail_suite(&mut self, problem: Problem, what: &str, out: &mut Sink) {
        self.end_text(out);
        self.errors += 1;
        (self.subject, self.is_open) = (Some(Subject::Suite { problem, what: what.into() }), true);
    }

    /// Keeps a line, if it is part of a failure's text.
    pub fn text(&mut self, line: &str) {
        if self.subject.is_some() {
            self.text.line(line);
        }
    }

    pub fn end_text(&mut self, out: &mut Sink) {
        let Some(subject) = self.subject.take() else { return };
        let failure = (self.parse_failure)(&dedented(&self.text.take().lines().collect::<Vec<_>>()));
        match subject {
            Subject::Test { ns, var } => _ = self.ledger.add(&ns, &var, failure),
            Subject::Suite { problem, what } => out.push(suite_error(problem, None, &what, failure)),
        }
    }

    /// Ends the run at its summary.
    pub fn settle(&mut self, summary: Tally, out: &mut Sink) {
        self.end_text(out);
        std::mem::replace(self, Self::new(self.parse_failure)).ledger.settle(summary, out);
    }

    /// Ends a run that stops short of its summary.
    pub fn cut(&mut self, tool: &str, out: &mut Sink) {
        self.end_text(out);
        out.cut(tool, "its summary");
        self.settle(self.ledger.seen(), out);
    }
}

/// The title in `  3) title`.
fn numbered(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = crate::scan::number(line.trim_ascii_start())?;
    Some((number, rest.strip_prefix(") ")?))
}
