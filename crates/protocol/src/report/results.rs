//! The results of one var in the report.

use super::Elapsed;
use crate::{Assertion, AssertionKind, Outcome, Run, SuiteError, TestEnd};
use schemars::JsonSchema;
use serde::Serialize;
use std::borrow::Cow;
use std::path::Path;

/// One assertion. Each printed value ends with a line break.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct AssertionResult<'a> {
    #[serde(rename = "type")]
    pub kind: AssertionKind,
    pub ns: &'a str,
    pub var: &'a str,
    /// Its place among the results of its var, from 0.
    pub index: usize,
    pub context: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Cow<'a, str>>,
    /// `[actual, [only in expected, only in actual]]` for each unequal operand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<(Cow<'a, str>, [Cow<'a, str>; 2])>,
    /// Relative to the working directory, where known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Thrown outside any assertion.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fault: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gen_input: Option<Cow<'a, str>>,
    /// The test's time, if this is its only result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_time: Option<Elapsed>,
    /// The test's time, if this fault ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub var_elapsed_time: Option<Elapsed>,
}

/// The results of every test and suite error with one id, numbered as one list.
#[derive(Debug)]
pub struct Results<'a> {
    pub(super) run: &'a Run,
    pub(super) cwd: &'a Path,
    pub(super) place: (&'a str, &'a str),
    pub(super) groups: Vec<Group<'a>>,
}

/// The assertions of one test, or the one that stands for a suite error.
#[derive(Debug)]
pub(super) struct Group<'a> {
    pub(super) assertions: Cow<'a, [Assertion]>,
    test: Option<&'a TestEnd>,
}

impl<'a> Group<'a> {
    pub(super) fn of_test(test: &'a TestEnd) -> Self {
        Self { assertions: test.counted_assertions(), test: Some(test) }
    }

    pub(super) fn of_error(error: &SuiteError) -> Self {
        Self { assertions: vec![error.as_assertion()].into(), test: None }
    }
}

impl TestEnd {
    /// The assertions, made to agree with the outcome: a failed test has a failure, and a passed
    /// one has none. A pass from a framework that does not report assertions is one assertion.
    pub fn counted_assertions(&self) -> Cow<'_, [Assertion]> {
        let stand_in = |kind| Assertion { kind, message: self.reason.clone(), ..Assertion::default() };
        let passes = self.assertions.iter().filter(|one| !one.is_failure()).cloned();
        let has_failure = self.failures().next().is_some();
        match self.outcome {
            Outcome::Failed if !has_failure => passes.chain([stand_in(AssertionKind::Fail)]).collect(),
            Outcome::Errored if !has_failure => passes.chain([stand_in(AssertionKind::Error)]).collect(),
            Outcome::Passed if self.failures().count() == self.assertions.len() && !self.unasserted => {
                vec![stand_in(AssertionKind::Pass)].into()
            }
            Outcome::Passed if has_failure => passes.collect(),
            _ => Cow::Borrowed(&self.assertions),
        }
    }
}

impl SuiteError {
    /// The error as formats that have only tests show it.
    pub fn as_assertion(&self) -> Assertion {
        let thrown = self.causes.first().map(|cause| format!("{}: {}", cause.class, cause.message));
        Assertion {
            fixture: true,
            error: thrown.or_else(|| Some(self.message.clone())),
            file: self.file.clone(),
            line: self.line,
            causes: self.causes.clone(),
            ..Assertion::fault(&self.message)
        }
    }
}

impl Results<'_> {
    pub fn iter(&self) -> impl Iterator<Item = AssertionResult<'_>> {
        self.assertions().enumerate().map(|(index, (group, assertion))| self.result(index, group, assertion))
    }

    pub(super) fn assertions(&self) -> impl Iterator<Item = (&Group<'_>, &Assertion)> {
        self.groups.iter().flat_map(|group| {
            group
                .assertions
                .iter()
                .flat_map(move |one| std::iter::repeat_n((group, one), one.repeats as usize + 1))
        })
    }

    fn result<'r>(&'r self, index: usize, group: &'r Group, one: &'r Assertion) -> AssertionResult<'r> {
        let value = |text: &'r Option<String>| text.as_deref().filter(|_| one.is_failure()).map(printed);
        let (file, line) = if one.is_failure() { place_in(group.test, one) } else { (&None, None) };
        let time = |applies: bool| group.test.filter(|_| applies).and_then(|test| test.ms).map(Elapsed::of);
        let diffs = one.diffs.iter();
        AssertionResult {
            kind: one.kind,
            ns: self.place.0,
            var: self.place.1,
            index,
            context: one.context.as_deref(),
            message: one.message.as_deref().or(one.gen_input.is_none().then_some("")),
            expected: value(&one.expected),
            actual: value(&one.actual),
            diffs: diffs
                .map(|(actual, (left, right))| (printed(actual), [printed(left), printed(right)]))
                .collect(),
            file: file.as_ref().map(|file| self.run.display_path(file, self.cwd)),
            line,
            fault: one.fault,
            error: one.error.as_deref(),
            gen_input: value(&one.gen_input),
            elapsed_time: time(group.assertions.len() == 1 && one.repeats == 0 && !one.fault),
            var_elapsed_time: time(one.fault && !one.fixture),
        }
    }
}

impl Serialize for Results<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// An editor marks `line` in the test's own file, so an exception is placed where it left that file.
fn place_in<'a>(test: Option<&'a TestEnd>, failure: &'a Assertion) -> (&'a Option<String>, Option<u32>) {
    let Some(test) = test.filter(|test| test.file.is_some() && test.file != failure.file) else {
        return (&failure.file, failure.line);
    };
    let mut frames = failure.causes.iter().flat_map(|cause| &cause.stacktrace);
    match (frames.find(|frame| frame.file == test.file), &failure.file) {
        (Some(frame), _) => (&frame.file, frame.line),
        (None, None) => (&test.file, failure.line.or(test.line)),
        (None, file) => (file, failure.line),
    }
}

pub(super) fn printed(value: &str) -> Cow<'_, str> {
    if value.ends_with('\n') { value.into() } else { [value, "\n"].concat().into() }
}
