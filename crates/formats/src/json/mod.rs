//! JSON reports. This module finds a document in a log and streams it, a test at a time, to a [`Dialect`].

mod ctrf;
mod mocha;
mod rspec;
mod splitter;

use crate::log::{Claim, Format};
use crate::sink::Sink;
use protocol::Problem;
use serde::de::DeserializeOwned;
use serde_json::Value;
use splitter::Splitter;
use std::fmt::Display;

pub type Ctrf = Document<ctrf::Ctrf>;
pub type Mocha = Document<mocha::Mocha>;
pub type Rspec = Document<rspec::Rspec>;

pub trait Dialect: Default + Send {
    /// The format's name in messages.
    const NAME: &str;
    /// The keys of the arrays that hold tests.
    const LISTS: &[&str];
    /// How many objects enclose those arrays.
    const DEPTH: usize;
    /// Text that tells a malformed report from some other program's JSON. The first is proof by itself;
    /// the others count only beside a test that cannot be read.
    const MARKS: &[&str];

    type Test: DeserializeOwned;

    /// Whether the text, which starts with a key, is the first sign of a report.
    /// `is_first` says that it follows the document's opening brace on the same line.
    fn opens(text: &str, is_first: bool) -> bool;

    fn take(&mut self, list: &str, test: Self::Test, out: &mut Sink);

    /// Takes the document without its tests, and returns whether it is a report.
    fn close(self, rest: &Value, out: &mut Sink) -> bool;
}

#[derive(Default)]
pub struct Document<D> {
    splitter: Option<Splitter>,
    dialect: D,
    has_tests: bool,
}

impl<D: Dialect> Format for Document<D> {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        if self.splitter.is_none() && !self.open(line, out) {
            return Claim::No;
        }
        self.overflow(line, out);
        if self.splitter.is_some() { Claim::Run } else { Claim::Line }
    }

    fn overflow(&mut self, mut text: &str, out: &mut Sink) {
        while let Some(mut splitter) = self.splitter.take() {
            let fed = splitter.feed(text, |list, test| {
                self.dialect.take(list, serde_json::from_str(test)?, out);
                self.has_tests = true;
                Ok(())
            });
            let Some(ended) = fed.transpose() else { return self.splitter = Some(splitter) };
            let Self { dialect, has_tests, .. } = std::mem::take(self);
            let rest = || serde_json::from_str(splitter.rest()).unwrap_or_default();
            let has = |mark: &&str| splitter.rest().contains(mark);
            let malformed = |why: &dyn Display| format!("the {} is malformed: {why}", D::NAME);
            match &ended {
                Ok(_) if dialect.close(&rest(), out) => out.ran(),
                Ok(_) if has_tests || has(&D::MARKS[0]) => {
                    out.error(Problem::Other, malformed(&"it has no summary or no tests"));
                }
                Err(error) if has_tests || D::MARKS.iter().any(has) => {
                    out.error(Problem::Other, malformed(error))
                }
                _ => {}
            }
            // A report ends with no newline, so in joined files the next one starts on the same line.
            text = ended.unwrap_or_default();
            self.open(text, out);
        }
    }

    fn finish(&mut self, out: &mut Sink) {
        if self.splitter.is_some() {
            out.cut(D::NAME, "its closing brace");
        }
    }
}

impl<D: Dialect> Document<D> {
    /// Begins a document if the text is the first sign of one.
    fn open(&mut self, text: &str, out: &mut Sink) -> bool {
        let text = text.trim_ascii_start();
        let after_brace = text.strip_prefix('{').map(str::trim_ascii_start);
        let keys = after_brace.unwrap_or(text);
        if !(keys.starts_with('"') && D::opens(keys, after_brace.is_some())) {
            return false;
        }
        self.splitter = Some(Splitter::new(D::LISTS, D::DEPTH));
        if after_brace.is_none() {
            // The brace that opened it went by unrecognised.
            self.overflow("{", out);
        }
        true
    }
}

/// Whether the text starts with this key, and a value that opens with this bracket.
fn has_key(text: &str, key: &str, bracket: char) -> bool {
    let value = text.strip_prefix('"').and_then(|rest| rest.strip_prefix(key)?.strip_prefix("\":"));
    value.is_some_and(|value| value.trim_start().starts_with(bracket))
}
