//! What to run, and how. Every front end and every selection flag builds one of these.

use std::collections::BTreeMap;

records! {
    /// Each kind of selection narrows the others. `namespaces` and `vars` are one kind.
    pub struct Query {
        /// The project's folder, absolute. Suite roots and paths in events are relative to it.
        pub project: String,
        /// Where the user is, absolute.
        pub cwd: String,
        /// Run this and parse what it prints, in place of detecting suites.
        pub command: Vec<String>,
        /// The format of that command's output, if it is not to be recognised.
        pub from: Option<String>,
        pub framework: Option<String>,
        pub paths: Vec<PathSelector>,
        pub namespaces: Vec<String>,
        /// Whole ids.
        pub vars: Vec<String>,
        /// Substrings of the id, any of which selects.
        pub filters: Vec<String>,
        /// Tags, any of which selects.
        pub include: Vec<String>,
        /// Tags, any of which deselects.
        pub exclude: Vec<String>,
        pub modules: Vec<String>,
        /// Unanchored patterns for the namespace.
        pub include_regexps: Vec<String>,
        pub exclude_regexps: Vec<String>,
        /// An unanchored pattern for the id, or for the docstring under `search-doc`.
        pub search: Option<String>,
        pub search_doc: bool,
        /// Run only what is in `outstanding`.
        pub retest: bool,
        pub changed: Option<Changed>,
        /// From the store, for `retest` and `changed`.
        pub outstanding: Vec<Target>,
        /// From the store, for `changed` and `watching`.
        pub usage: Vec<crate::Usage>,
        pub shard: Option<Shard>,
        /// Past times, to balance shards or to start the longest first.
        pub timings: Vec<Timing>,
        /// Plan the tests and run none.
        pub list: bool,
        /// Announce the processes that would run tests, and start none.
        pub dry_run: bool,
        pub fail_fast: bool,
        /// Seconds for each test.
        pub timeout: Option<f64>,
        /// How many processes may run tests at once. Absent, the framework's own habit.
        pub jobs: Option<u32>,
        pub retries: u32,
        pub flaky_fails: bool,
        /// The run is one of `verdikt watch`, so no step that follows the test tool is run.
        pub watching: bool,
        /// Use no spare runtime, and leave none.
        pub cold: bool,
        /// Send `explanation` events.
        pub explain: bool,
        /// Write the tests' output to stderr as it comes.
        pub no_capture: bool,
        /// Give the tests the user's stdin and terminal, for a debugger or a prompt.
        pub interactive: bool,
        /// Arguments for the tool that start a debugger. Unlike `args`, no retest or rerun takes them over.
        pub debugger_args: Vec<String>,
        /// The report shows what passing tests print.
        pub verbose: bool,
        /// Run the tests in a runtime that the user keeps, where their framework can.
        pub repl: Option<Repl>,
        pub seed: Option<u64>,
        #[serde(flatten)]
        pub flags: FrameworkFlags,
        /// Handed to the framework.
        pub args: Vec<String>,
        pub session: Option<String>,
        /// The files that the reports go to, absolute. Writing them is no change to the project.
        pub reports: Vec<String>,
    }

    pub struct Repl {
        /// `PORT`, `HOST:PORT` or the path of a socket. Absent, the project's port file says.
        pub address: Option<String>,
        /// Which of its builds to enter, where it has several.
        pub build: Option<String>,
        /// An open session of the REPL to evaluate in.
        pub session: Option<String>,
    }

    pub struct PathSelector {
        /// Absolute.
        pub path: String,
        pub line: Option<u32>,
        /// Only the tests there that a tool calls by this id, such as `Cart::total` or `Cart#total`.
        pub name: Option<String>,
    }

    #[derive(Eq, Hash, PartialOrd, Ord)]
    pub struct SuiteId {
        pub framework: String,
        /// Relative to the project, with `.` for the project itself.
        pub root: String,
        /// Tells apart configured suites that share a framework and a root, from 0.
        pub ordinal: u32,
    }

    /// A test, a namespace or a whole suite, in the suite's own names.
    #[derive(Eq, Hash)]
    pub struct Target {
        pub suite: SuiteId,
        /// What the suite's namespaces were shown with, so that a retest shows the same ids.
        pub prefix: Option<String>,
        /// What `--arg` was when it failed. Without that, the test may not even exist.
        pub args: Vec<String>,
        pub ns: Option<String>,
        pub var: Option<String>,
        /// The test has not failed: it was only kept from running.
        pub not_run: bool,
        /// The suite's `sources` digest when the test failed, if that is known.
        pub failed_on: Option<String>,
    }

    pub struct Changed {
        /// Compare with this git revision, in place of `passed`.
        pub rev: Option<String>,
        /// From the store.
        pub passed: Vec<PassedOn>,
    }

    /// The `inputs` digest on which all of a namespace, or of a suite, last passed.
    pub struct PassedOn {
        pub suite: SuiteId,
        pub ns: Option<String>,
        pub digest: String,
        /// How many tests it had then.
        pub tests: u32,
        /// The vars of those that were skipped, and so have not passed.
        pub skipped: Vec<String>,
    }

    #[derive(Copy)]
    pub struct Shard {
        /// From 1.
        pub index: u32,
        pub count: u32,
    }

    /// The time of a test, or without `var` of a whole namespace.
    pub struct Timing {
        pub ns: String,
        pub var: Option<String>,
        pub ms: f64,
    }
}

impl crate::record::Omit for f64 {}
impl crate::record::Omit for FrameworkFlags {}

/// The values of the flags that single frameworks add, by name. In JSON they are keys of the query.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    bincode::Encode,
    bincode::Decode,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(from = "BTreeMap<String, serde_json::Value>")]
pub struct FrameworkFlags(pub BTreeMap<String, String>);

impl From<BTreeMap<String, serde_json::Value>> for FrameworkFlags {
    /// Unknown keys of any other type are ignored, as they are everywhere.
    fn from(keys: BTreeMap<String, serde_json::Value>) -> Self {
        Self(keys.into_iter().filter_map(|(name, value)| Some((name, value.as_str()?.into()))).collect())
    }
}

/// Where a swapped runner finds its query: as JSON, or in the file that this names.
pub const QUERY_VARIABLE: &str = "VERDIKT_QUERY";

impl PathSelector {
    /// Whether it selects single tests, and not all that are under its path.
    pub fn picks_tests(&self) -> bool {
        self.line.is_some() || self.name.is_some()
    }
}

impl Query {
    /// Whether nothing narrows the run within a suite.
    pub fn selects_everything(&self) -> bool {
        self.selects_only_by_the_past() && self.changed.is_none() && !self.retest
    }

    /// Whether nothing narrows it but `retest` or `--changed`.
    pub fn selects_only_by_the_past(&self) -> bool {
        let names =
            [&self.namespaces, &self.vars, &self.filters, &self.include, &self.exclude, &self.modules];
        names.into_iter().chain([&self.include_regexps, &self.exclude_regexps]).all(Vec::is_empty)
            && self.paths.is_empty()
            && self.search.is_none()
            && self.shard.is_none()
    }
}
