//! The events of a run. docs/protocol.md describes their order.

use crate::{Cause, RawJson, Shard, SuiteId, Test, TestEnd, TestStart};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// One line of a JSON Lines stream, or one item of a binary frame.
#[derive(
    Clone, Debug, PartialEq, bincode::Encode, bincode::Decode, serde::Serialize, schemars::JsonSchema,
)]
pub struct Event {
    #[serde(flatten)]
    pub body: Body,
    /// The process or log that this came from, as its `source-start` numbers it. 0 for none.
    #[serde(default, skip_serializing_if = "crate::record::Omit::omit")]
    pub source: u32,
    /// Anything that a filter wants to add.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    pub extra: Option<RawJson>,
}

/// Lists each kind of event once: its type, and its name in JSON.
macro_rules! kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, bincode::Encode, bincode::Decode)]
        #[derive(serde::Serialize, schemars::JsonSchema)]
        #[serde(tag = "event")]
        pub enum Body {
            $(#[serde(rename = $name)] $kind(crate::$kind),)*
            /// An event of a kind that this release does not know, as its whole JSON text.
            #[serde(skip)]
            Unknown(String),
        }

        impl Body {
            // serde's own tagged enums buffer every value first, which is several times slower.
            pub(crate) fn from_json(name: &str, json: &str) -> serde_json::Result<Self> {
                match name {
                    $($name => serde_json::from_str(json).map(Self::$kind),)*
                    _ => Ok(Self::Unknown(json.into())),
                }
            }
        }

        $(impl From<$kind> for Body {
            fn from(body: $kind) -> Self {
                Self::$kind(body)
            }
        })*
    };
}

kinds! {
    RunStart = "run-start",
    RunEnd = "run-end",
    SourceStart = "source-start",
    SourceEnd = "source-end",
    Plan = "plan",
    NsStart = "ns-start",
    NsEnd = "ns-end",
    TestStart = "test-start",
    TestEnd = "test-end",
    Counts = "counts",
    Output = "output",
    SuiteError = "suite-error",
    Note = "note",
    Explanation = "explanation",
    Covered = "covered",
    Inputs = "inputs",
    LeftOut = "left-out",
    Stored = "stored",
    Prevented = "prevented",
    Sources = "sources",
    Printed = "printed",
    Warning = "warning",
    Seed = "seed",
    Cached = "cached",
    Usage = "usage",
    Watched = "watched",
}

words! {
    pub enum Stream {
        #[default]
        Stdout,
        Stderr,
    }

    /// The kinds of suite error that a client may want to tell apart.
    pub enum Problem {
        /// A selected namespace does not exist.
        NamespaceNotFound,
        /// Another selected name matches nothing.
        NotFound,
        /// A namespace did not load or build.
        Load,
        Timeout,
        Interrupted,
        #[default]
        Other,
    }
}

records! {
    pub struct RunStart {
        pub protocol: u32,
        /// Milliseconds since the Unix epoch.
        pub started: Option<u64>,
        /// The folder that relative paths in this run start from. Absent for a parsed log.
        pub root: Option<String>,
        pub session: Option<String>,
        pub shard: Option<Shard>,
        /// A digest of the selection and the timings, equal among the shards of one plan.
        pub plan: Option<String>,
        pub seed: Option<u64>,
        /// The other flags that can change a test's result, such as `--timeout=2`.
        pub flags: Vec<String>,
        /// Output goes to stderr as it comes, so a reporter should draw no progress.
        pub no_capture: bool,
        /// The command that was given after `--`, which ran in `root`, and the format of its output.
        pub command: Vec<String>,
        pub from: Option<String>,
        /// Tests are only being listed: none will run.
        pub list: bool,
        pub fail_fast: bool,
        /// A test that passes only on retry counts as failed.
        pub flaky_fails: bool,
    }

    pub struct RunEnd {
        pub ms: Option<f64>,
        /// Set by a retest, `--changed` or a shard that is known to have nothing to do.
        pub nothing_to_do: bool,
        /// In a shard that ran to its end, a digest of all that there was to split.
        pub split: Option<String>,
        /// The commit that was checked out, such as git's hash of `HEAD`.
        pub commit: Option<String>,
        /// In a shard, a digest of the source files of all its suites.
        pub sources: Option<String>,
        /// The run was stopped early, so it is no success even if none of its failures stands.
        pub stopped: bool,
        /// `verdikt watch` has stopped the run to make way for another. It is not shown, and only its
        /// failures are remembered.
        pub cancelled: bool,
    }

    /// A process or a log begins. Events of several sources may interleave.
    pub struct SourceStart {
        pub suite: Option<SuiteId>,
        /// What is put before this suite's namespaces to tell them from another suite's.
        pub prefix: Option<String>,
        /// What `--arg` handed to the suite's framework.
        pub args: Vec<String>,
        pub command: Vec<String>,
        /// The file that is being parsed.
        pub log: Option<String>,
        /// Asks the parser to decode the output in this format, or `auto`, unless the source
        /// turns out to send results of its own.
        pub decode: Option<String>,
        /// `spare` or `cold`, where a runtime can be started ahead of a run, or `repl` for the user's own.
        pub startup: Option<String>,
    }

    pub struct SourceEnd {
        pub code: Option<i32>,
        pub signal: Option<i32>,
        /// Other events account for how it ended. If not, the parser compares this with its results.
        pub explained: bool,
    }

    /// Tests that will run. Each must get a `test-end`.
    pub struct Plan {
        pub tests: Vec<Test>,
    }

    pub struct NsStart {
        pub ns: String,
    }

    pub struct NsEnd {
        pub ns: String,
        pub ms: Option<f64>,
    }

    /// Tests that a log counts without naming them. They add to those that it names.
    pub struct Counts {
        pub ns: Option<String>,
        pub passed: u32,
        pub failed: u32,
        pub skipped: u32,
        /// How many of those passed did so only on a retry.
        pub flaky: u32,
    }

    /// Raw text, in chunks that need not end with a line.
    pub struct Output {
        pub stream: Stream,
        pub text: String,
        /// The test that printed it, where known.
        pub ns: Option<String>,
        pub var: Option<String>,
    }

    /// Something kept tests from running or finishing. It makes the run an `error`.
    pub struct SuiteError {
        pub problem: Problem,
        pub message: String,
        /// What a retest must run again: that test, that namespace, or else the whole suite.
        pub ns: Option<String>,
        pub var: Option<String>,
        pub file: Option<String>,
        pub line: Option<u32>,
        pub causes: Vec<Cause>,
    }

    /// Something to tell the user that does not change the status.
    pub struct Note {
        pub text: String,
    }

    /// One line of `--explain`: what ran, why, or how long it took. It does not change the status.
    pub struct Explanation {
        /// One word that groups the lines, such as `command` or `time`.
        pub topic: String,
        pub text: String,
        /// The namespace that it is about.
        pub ns: Option<String>,
        /// The place that it points to.
        pub file: Option<String>,
        pub line: Option<u32>,
        /// How long that took.
        pub ms: Option<f64>,
    }

    /// What the user or the project asked a tool to print, such as a coverage table. It is shown
    /// even if the run is green.
    pub struct Printed {
        pub text: String,
    }

    /// A warning of a compiler, a runtime or a test tool, on one line.
    pub struct Warning {
        pub text: String,
    }

    /// The seed by which this source has shuffled its tests. `--seed` repeats it.
    pub struct Seed {
        pub seed: u64,
        /// Absent if it holds for all namespaces.
        pub ns: Option<String>,
    }

    /// The namespace's results came from the tool's own cache. Their `start-ms` is when they were replayed.
    pub struct Cached {
        pub ns: String,
    }

    /// All of a suite, a namespace or a test was selected, and the run got to its end.
    /// What was outstanding under that very name, and is not reported again, is gone.
    pub struct Covered {
        pub ns: Option<String>,
        pub var: Option<String>,
    }

    /// The run stopped short of tests that it had not planned: within this test, this namespace, or
    /// without either this suite.
    pub struct Prevented {
        pub ns: Option<String>,
        pub var: Option<String>,
    }

    /// A digest of the files that could reach a namespace, or without `ns` a whole suite, when
    /// all of it was run. If none of it failed, `--changed` skips it while the digest holds.
    pub struct Inputs {
        pub ns: Option<String>,
        pub digest: String,
    }

    /// What a suite's tests used when they passed. The cache keeps it, in place of passing it on.
    pub struct Usage {
        pub suite: SuiteId,
        /// Only the runner of the same release reads this.
        pub record: String,
    }

    /// In a run for `watch`: files of the project that tests have used, and which git may ignore.
    pub struct Watched {
        /// Absolute. They need not exist.
        pub files: Vec<String>,
    }

    /// A digest of the source files of a suite in which tests failed. It tells a retest whether
    /// anything has been edited since.
    pub struct Sources {
        pub digest: String,
    }

    /// What `--changed` did not run.
    pub struct LeftOut {
        pub tests: u32,
    }

    /// The cache has stored this run.
    pub struct Stored {
        /// The number that `verdikt report` takes.
        pub run: u64,
    }
}

impl Event {
    pub fn new(source: u32, body: impl Into<Body>) -> Self {
        Self { body: body.into(), source, extra: None }
    }
}

impl RunStart {
    pub fn now() -> Self {
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { protocol: crate::PROTOCOL, started: Some(started.as_millis() as u64), ..Self::default() }
    }
}

impl SourceStart {
    /// A namespace as its own suite names it.
    pub fn local<'a>(&self, ns: &'a str) -> &'a str {
        self.prefix.as_ref().and_then(|prefix| ns.strip_prefix(prefix)).unwrap_or(ns)
    }
}

impl SourceEnd {
    pub fn succeeded(&self) -> bool {
        self.signal.is_none() && self.code.unwrap_or(0) == 0
    }
}

impl SuiteError {
    pub fn new(problem: Problem, message: impl Into<String>) -> Self {
        Self { problem, message: message.into(), ..Self::default() }
    }
}

impl From<anyhow::Error> for SuiteError {
    fn from(error: anyhow::Error) -> Self {
        Self::new(Problem::Other, format!("{error:#}"))
    }
}

impl Note {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }
}

impl Explanation {
    pub fn new(topic: &str, text: impl Into<String>) -> Self {
        Self { topic: topic.into(), text: text.into(), ..Self::default() }
    }

    pub fn timed(self, time: Duration) -> Self {
        Self { ms: Some(time.as_micros() as f64 / 1000.0), ..self }
    }
}

/// The whole stream of a run that could not start.
pub fn failed_run(error: impl Into<SuiteError>) -> Vec<Event> {
    let bodies: [Body; 3] = [RunStart::now().into(), error.into().into(), RunEnd::default().into()];
    bodies.map(|body| Event::new(0, body)).into()
}
