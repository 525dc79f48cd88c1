//! One framework's row of the table: `conformance/FRAMEWORK/row.json` in its crate, which
//! describes the project beside it. Paths are relative to that project.

use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Row {
    /// The framework that runs this one, if it has no adapter of its own.
    pub within: Option<String>,
    /// A shell script that runs once in the copy of the project. `$TOOLS` is the `.tools` folder.
    pub setup: Option<String>,
    /// One that runs at the end, to stop a daemon.
    pub teardown: Option<String>,
    /// For every run. `$TOOLS` and `$PATH` are expanded.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The ids of the tests that pass, apart from `awkward`. `flaky`, `hang` and `exit` spoil the first.
    pub pass: Vec<String>,
    /// Passing tests whose names hold what the framework's own filter would misread.
    pub awkward: Vec<String>,
    pub skip: String,
    pub fail: Fail,
    pub error: Error,
    /// A tag that the first of `pass` has, and no other test.
    pub tag: Option<String>,
    /// Makes `fail` pass.
    pub fix: Edit,
    /// Some tests' lines, each from its decorator or table to its end.
    #[serde(default)]
    pub spans: Vec<Span>,
    /// Fails only while it can make a file or a folder named `tried`.
    pub flaky: Option<Edit>,
    pub hang: Option<Edit>,
    /// Ends the process with status 0.
    pub exit: Option<Edit>,
    /// Keeps its file from loading or building. The error must be at `load-line` of that file.
    pub load: Edit,
    pub load_line: Option<u32>,
    /// Seconds for `--timeout`, if 1 is too few for a test that does not hang.
    pub timeout: Option<u32>,
    /// The checks that the framework cannot meet, each with the reason.
    #[serde(default)]
    pub cannot: BTreeMap<Check, String>,
}

/// A failed comparison, in a test that prints `some output` first.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fail {
    pub id: String,
    pub file: String,
    pub line: u32,
    pub expected: String,
    pub actual: String,
}

/// A test that throws or panics.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Error {
    pub id: String,
    pub file: String,
    pub line: u32,
    /// Part of the message of the exception, and of each that caused it.
    pub causes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Span {
    pub file: String,
    /// The first and the last.
    pub lines: [u32; 2],
    /// Several where one definition makes several tests.
    pub ids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub file: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    List,
    Output,
    Trace,
    SelectById,
    SelectByLine,
    SelectByTag,
    FailFast,
    Hang,
    Exit,
    /// After a hang or an exit, the other tests still run.
    CarryOn,
    Retest,
    Retries,
    Shards,
    Jobs,
    Changed,
}
