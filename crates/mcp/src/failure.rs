//! The answer of `get_failure`: all that is stored of one test.

use crate::budget;
use anyhow::{Context, Result};
use host::project;
use protocol::clip::{self, Capture};
use protocol::store::Question;
use protocol::{Assertion, Frame, Outcome, Query, TestEnd};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::Path;
use std::time::Duration;

/// The bytes of JSON after which further failed assertions are left out.
const ASSERTION_BYTES: usize = 32_000;
/// How much is shown of a value that the diff covers, in bytes.
const VALUE_BYTES: usize = 4000;
/// How many frames are shown at each end of a trace. A stack overflow has a thousand.
const END_FRAMES: usize = 50;
/// After this long, the diff settles for one that is right but not the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);

#[derive(Serialize, JsonSchema)]
pub struct Detail {
    id: String,
    outcome: Outcome,
    /// Where the test is defined.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    /// Why it was skipped or not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    last_try: Try,
    /// If the test was retried: how it failed at first.
    #[serde(rename = "first-try", skip_serializing_if = "Option::is_none")]
    first_try: Option<Try>,
}

#[derive(Serialize, JsonSchema)]
struct Try {
    /// Its failed assertions and errors, in order.
    failures: Vec<FailedAssertion>,
    /// How many more there are than are listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
    /// What the test printed.
    output: String,
}

#[derive(Serialize, JsonSchema)]
struct FailedAssertion {
    /// What went wrong, in one line.
    headline: String,
    /// A unified diff from the expected value to the actual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(flatten)]
    assertion: Assertion,
}

impl Detail {
    pub fn find(query: &Query, id: String) -> Result<Self> {
        let id = match host::paths::split_after_file(&id, query.cwd.as_ref()) {
            Some((file, name)) => protocol::test_id(file, name),
            None if id.contains('/') => id,
            None => id.replacen('#', "/", 1),
        };
        let answer = pipeline::ask(query.project.as_ref(), &Question::about(&id, &query.session))?;
        // An error that ended the run in this test says more than the test's own `not-run`.
        let mut test = match (answer.test, answer.error) {
            (Some(test), _) if test.outcome != Outcome::NotRun => Some(test),
            (test, Some(error)) => Some(TestEnd {
                outcome: Outcome::Errored,
                assertions: vec![error.as_assertion()],
                ..test.unwrap_or_default()
            }),
            (test, None) => test,
        }
        .with_context(|| format!("no result of {id} is stored: give a `var` from the `failures` of a run"))?;
        relocate(&mut test.file, query);
        let bytes = ASSERTION_BYTES / (1 + usize::from(answer.first_try.is_some()));
        Ok(Self {
            id,
            last_try: Try::of(&test, bytes, query),
            first_try: answer.first_try.map(|first| Try::of(&first, bytes, query)),
            outcome: test.outcome,
            file: test.file,
            line: test.line,
            reason: test.reason,
        })
    }
}

impl Try {
    fn of(test: &TestEnd, bytes: usize, query: &Query) -> Self {
        let all = test.failures().map(|assertion| FailedAssertion::of(assertion.clone(), query));
        let failures = budget::fitting(all, bytes);
        Self {
            omitted: Some(test.failures().count() - failures.len()).filter(|&omitted| omitted > 0),
            failures,
            output: clip::plain(test.output.as_deref().unwrap_or_default()).into(),
        }
    }
}

impl FailedAssertion {
    fn of(mut assertion: Assertion, query: &Query) -> Self {
        let headline = assertion.headline();
        let diff = assertion.expected.as_deref().zip(assertion.actual.as_deref()).and_then(diff);
        if diff.is_some() {
            assertion.diffs.clear();
            assertion.expected.iter_mut().chain(&mut assertion.actual).for_each(shorten_value);
        }
        relocate(&mut assertion.file, query);
        for frames in assertion.causes.iter_mut().map(|cause| &mut cause.stacktrace) {
            shorten_trace(frames);
            frames
                .iter_mut()
                .filter(|frame| frame.project)
                .for_each(|frame| relocate(&mut frame.file, query));
        }
        Self { headline, diff, assertion }
    }
}

fn diff((expected, actual): (&str, &str)) -> Option<String> {
    let lines = similar::TextDiff::configure().timeout(DIFF_TIME).diff_lines(expected, actual);
    let mut bounded = Capture::default();
    bounded.push(&lines.unified_diff().header("expected", "actual").missing_newline_hint(false).to_string());
    bounded.finish()
}

fn shorten_value(value: &mut String) {
    if value.len() > VALUE_BYTES {
        let kept = value.floor_char_boundary(VALUE_BYTES);
        value.replace_range(kept.., &format!("\n[… {} bytes omitted …]", value.len() - kept));
    }
}

/// Lets go of the middle of a long trace, and of the JVM's second name for each frame.
fn shorten_trace(frames: &mut Vec<Frame>) {
    if let Some(middle @ 2..) = frames.len().checked_sub(2 * END_FRAMES) {
        let gap = Frame { name: format!("[… {middle} frames omitted …]"), ..Frame::default() };
        frames.splice(END_FRAMES..END_FRAMES + middle, [gap]);
    }
    frames.iter_mut().for_each(|frame| (frame.class, frame.method) = (None, None));
}

/// The store's paths start from the project, and the verdict's from the working directory.
fn relocate(file: &mut Option<String>, query: &Query) {
    if let Some(file) = file {
        *file = project::relative(&Path::new(&query.project).join(&file), query.cwd.as_ref());
    }
}
