//! What a probe or a decoder tells the engine. docs/probes.md describes the conversation.

use super::Used;
use anyhow::Result;
use protocol::{Body, Event, Problem, SuiteError, Test, TestStart};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// One line from a probe. Any event of the protocol is one too.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Message {
    /// These namespaces exist, and are not loaded yet. The reply is a line with a `1` or a `0` for
    /// each: load it or not.
    Namespaces {
        #[serde(default)]
        names: Vec<String>,
    },
    /// These tests were found. The reply is a line with a `1` or a `0` for each: run it or not.
    Offer(Offer),
    /// Until the next message, this namespace is to blame if the process ends.
    Loading {
        ns: String,
        /// `--timeout` applies.
        #[serde(default)]
        timed: bool,
    },
    /// A test that started is over, and has no `test-end` for now: its subtests have the results, or a
    /// report will. It is no longer timed or blamed.
    Finished { ns: String, var: String },
    /// The tests of this namespace are over, or without `ns` all of them, and their process should now
    /// end. `--timeout` applies to the wait for its `ns-end`, or for `done`.
    Exiting {
        #[serde(default)]
        ns: Option<String>,
    },
    /// A process that the tool started for tests has died.
    Crashed(Crash),
    /// For `--explain`: so much of the time that has just passed went to this phase, and not to the one
    /// that the other messages suggest.
    Spent { phase: Phase, ms: f64 },
    /// The project or the user has asked the tool to print something, so all of this process's output is
    /// shown on a green run too.
    ShowOutput,
    /// What tests have used, in a run that records. It must come before the process can end unexpectedly.
    Used(Box<Used>),
    /// The tool's exit status says nothing that its events have not.
    Explained,
    /// A check of the whole run has failed, or may wait for all tests to pass. A retry runs the whole suite.
    Unchecked,
    /// The tool exits with a status other than 0, whatever the script around it makes of that.
    ToolFailed,
    /// The probe has finished. A process that ends without this was cut short.
    Done {
        /// The remaining tests need a fresh process.
        #[serde(default)]
        resume: bool,
        /// The tool has stopped at a failure, as the project has set it to, and may have left tests out.
        #[serde(default)]
        stopped: bool,
    },
    #[serde(skip)]
    Event(Body),
}

/// What a test process spends its time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// The runtime and the test tool, with whatever that builds.
    Start,
    Libraries,
    /// Loading the test files and the code that they use.
    ProjectCode,
    Tests,
    /// All that follows the last test.
    Exit,
}

impl Phase {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Libraries => "libraries",
            Self::ProjectCode => "project code",
            Self::Tests => "tests",
            Self::Exit => "exit",
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Offer {
    pub tests: Vec<Test>,
    /// The namespace may have further tests, until its `ns-end`.
    pub partial: bool,
    /// The positions of tests that the project runs only when they are asked for.
    pub optional: Vec<usize>,
    /// All run or none, and the tool alone knows which will report.
    pub together: bool,
    /// A test may make subtests, `VAR/NAME`, which run only with it and answer for it.
    pub nests: bool,
    /// The positions of tests that seem to make subtests. The reply for one may be a `2`: it is not
    /// selected, but a subtest of it may be, so run it and offer those.
    pub parents: Vec<usize>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
pub struct Crash {
    /// How it died, with the namespace that it ran if it ran only one. This is reported only if no
    /// test turns out to be at fault.
    pub error: SuiteError,
    /// The test at fault has been given its result.
    pub has_culprit: bool,
    /// The vars of tests that had failed, and whose messages died with the process. They run again,
    /// and stay failed.
    pub lost_failures: Vec<String>,
}

impl<T: Into<Body>> From<T> for Message {
    fn from(event: T) -> Self {
        Self::Event(event.into())
    }
}

impl Message {
    /// Starts or stops the clock of a test, and with it the blame for a crash.
    pub fn running(ns: &str, var: &str, is_running: bool) -> Self {
        TestStart { ns: ns.into(), var: var.into(), paused: !is_running }.into()
    }

    /// A suite error that has no namespace and no place.
    pub fn error(message: impl Into<String>) -> Self {
        SuiteError::new(Problem::Other, message).into()
    }

    pub fn from_json(line: &str) -> Result<Self> {
        // An offer can be large, and serde would buffer all of it to look for its tag.
        if line.starts_with(r#"{"event":"offer""#) {
            return Ok(Self::Offer(serde_json::from_str(line)?));
        }
        if line.starts_with(r#"{"event":"used""#) {
            return Ok(Self::Used(serde_json::from_str(line)?));
        }
        // These are most lines, and need no first reading for their kind.
        if line.starts_with(r#"{"event":"test-start","#) {
            return Ok(Self::Event(Body::TestStart(serde_json::from_str(line)?)));
        }
        let event = match line.contains(r#""stack":"#) {
            true => Event::from_json(&with_frames(serde_json::from_str(line)?).to_string())?,
            false if line.starts_with(r#"{"event":"test-end","#) => {
                return Ok(Self::Event(Body::TestEnd(serde_json::from_str(line)?)));
            }
            false => Event::from_json(line)?,
        };
        match event.body {
            Body::Unknown(json) => Ok(serde_json::from_str(&json)?),
            body => Ok(Self::Event(body)),
        }
    }
}

/// A cause may give its `stack` as the text that its runtime prints, in place of a `stacktrace`.
fn with_frames(mut value: Value) -> Value {
    match &mut value {
        Value::Object(keys) => {
            keys.values_mut().for_each(|inner| *inner = with_frames(inner.take()));
            if let Some(Value::String(stack)) = keys.remove("stack") {
                keys.insert("stacktrace".into(), serde_json::json!(formats::failure::frames(&stack)));
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|inner| *inner = with_frames(inner.take())),
        _ => {}
    }
    value
}
