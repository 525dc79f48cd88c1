//! The requests to an adapter, and its replies. The comments become those of docs/schemas/adapter.json.

use protocol::Test;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub const PROTOCOL: u32 = 1;

/// One line between verdikt and an adapter: a request on the adapter's stdin, or its reply on stdout.
#[derive(JsonSchema)]
#[serde(untagged)]
pub enum Line<'a> {
    Request(Request<'a>),
    Describe(DescribeReply),
    Detect(DetectReply),
    List(ListReply),
    Launch(LaunchReply),
    Error(ErrorReply),
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "call", rename_all = "kebab-case")]
pub enum Request<'a> {
    /// Always the first request.
    Describe { protocol: u32 },
    /// Does a suite have its root in this folder? It holds one of the markers.
    Detect { folder: &'a Path },
    /// Which tests do these files hold?
    List {
        suite: &'a SuiteSettings,
        /// The suite's files that have one of the extensions, from its root.
        files: Vec<String>,
    },
    /// Which command runs these tests?
    Launch {
        suite: &'a SuiteSettings,
        /// Only one, unless the description has `batches`.
        parts: Vec<Part<'a>>,
        seed: Option<u64>,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct SuiteSettings {
    /// Absolute.
    pub root: PathBuf,
    /// The suite's `command` in verdikt.toml, which should replace the tool's name. Usually empty.
    pub command: Vec<String>,
    /// For the tool: the suite's `args`, and then those of `--arg`.
    pub args: Vec<String>,
    /// The suite's `env`. A launched command gets it anyway.
    pub env: BTreeMap<String, String>,
}

/// What is to run of one namespace.
#[derive(Serialize, JsonSchema)]
pub struct Part<'a> {
    pub ns: &'a str,
    /// As they were listed. With `null`, all of the namespace runs, or what is picked of a probe's offers.
    pub tests: Option<&'a [Test]>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct DescribeReply {
    /// Must be 1.
    pub protocol: u32,
    /// Globs from a folder, such as `test/*.bats`. `detect` is asked only where one matches.
    #[serde(default)]
    pub markers: Vec<String>,
    /// Those of test files, without the dot.
    #[serde(default)]
    pub extensions: Vec<String>,
    /// A namespace is the path of a file, from the suite's root.
    #[serde(default)]
    pub file_namespaces: bool,
    /// A suite runs all the tests below its root, so no other is detected there.
    #[serde(default)]
    pub recursive: bool,
    /// One launch can run several namespaces, and its results say which they belong to.
    #[serde(default)]
    pub batches: bool,
    /// A launch reports each `test-start`. If not, `--timeout` launches one test at a time.
    #[serde(default)]
    pub reports_starts: bool,
    /// Seconds that each later reply may take, if 10 are too few.
    pub reply_timeout: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub struct DetectReply {
    pub found: bool,
}

/// It must have `tests`, `namespaces` or both.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("anyOf" = [{"required": ["tests"]}, {"required": ["namespaces"]}]))]
pub struct ListReply {
    /// In the order in which they run. Without this key, a probe must offer the tests.
    pub tests: Option<Vec<Test>>,
    /// Beside `tests`, those whose tests cannot be listed. They run whole.
    pub namespaces: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct LaunchReply {
    /// The program and its arguments. It starts in the suite's root.
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The command writes events and messages to the pipe that VERDIKT_EVENTS names.
    #[serde(default)]
    pub probe: bool,
    /// Without a probe: the format of its output, or of its reports. The default is `auto`.
    pub format: Option<String>,
    /// Without a probe: globs of the reports that it writes, from the suite's root.
    #[serde(default)]
    pub reports: Vec<String>,
}

/// The reply to any request that cannot be answered. The user sees the text.
#[derive(Deserialize, JsonSchema)]
pub struct ErrorReply {
    pub error: String,
}

impl Request<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Describe { .. } => "describe",
            Self::Detect { .. } => "detect",
            Self::List { .. } => "list",
            Self::Launch { .. } => "launch",
        }
    }
}
