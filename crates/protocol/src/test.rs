//! A test: planned, started and ended. Its id is `NS/VAR`.

use crate::Assertion;

words! {
    pub enum Outcome {
        Passed,
        Failed,
        Errored,
        /// Also pending tests and expected failures.
        Skipped,
        /// Planned, but the run ended first.
        #[default]
        NotRun,
    }
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Errored)
    }
}

records! {
    /// A test that has been found and not yet run.
    pub struct Test {
        pub ns: String,
        pub var: String,
        pub file: Option<String>,
        pub line: Option<u32>,
        /// The last line of its definition, where known.
        pub end_line: Option<u32>,
        /// The first lines of the blocks around it, such as `describe`.
        pub blocks: Vec<u32>,
        pub tags: Vec<String>,
        pub doc: Option<String>,
    }

    pub struct TestStart {
        pub ns: String,
        pub var: String,
        /// The test waits for its turn: `--timeout` counts from its next `test-start`.
        pub paused: bool,
    }

    /// The whole result of one leaf test. Only `outcome` decides how it counts.
    pub struct TestEnd {
        pub ns: String,
        pub var: String,
        pub outcome: Outcome,
        /// Where the test is defined.
        pub file: Option<String>,
        pub line: Option<u32>,
        /// How long it took.
        pub ms: Option<f64>,
        /// When it began, counted from the start of the run.
        pub start_ms: Option<f64>,
        /// In order. A tool that does not report passing assertions gives only its failures.
        pub assertions: Vec<Assertion>,
        /// The framework reports every assertion, and this test made none.
        pub unasserted: bool,
        /// Other tests that this one called; their assertions are filed here.
        pub calls: Vec<String>,
        /// What the test printed.
        pub output: Option<String>,
        /// Why it was skipped or not run.
        pub reason: Option<String>,
        /// 0 for the first try. A later one supersedes an earlier failure with the same id.
        pub attempt: u32,
        /// The tool itself ran the test again after this failure, so a later try follows.
        pub retried: bool,
        /// It passed, but only on a retry.
        pub flaky: bool,
        /// Its outcomes in earlier stored runs, oldest first. Added by the cache.
        pub history: Vec<Outcome>,
        /// The places in `history`, from 0, of the runs in which it passed only on a retry.
        pub flaky_history: Vec<u32>,
    }
}

/// The id of a test. Both parts may hold slashes, so compare whole ids and never split one.
pub fn test_id(ns: &str, var: &str) -> String {
    match (ns, var) {
        ("", only) | (only, "") => only.into(),
        _ => [ns, "/", var].concat(),
    }
}

impl Test {
    pub fn id(&self) -> String {
        test_id(&self.ns, &self.var)
    }
}

impl TestEnd {
    pub fn new(ns: impl Into<String>, var: impl Into<String>, outcome: Outcome) -> Self {
        Self { ns: ns.into(), var: var.into(), outcome, ..Self::default() }
    }

    pub fn id(&self) -> String {
        test_id(&self.ns, &self.var)
    }

    /// Its id, and then those of the tests that may hold it as a subtest or a case, innermost first.
    pub fn lineage(&self) -> impl Iterator<Item = String> {
        let cuts = self.var.rmatch_indices(['/', '[']).map(|(at, _)| at).filter(|&at| at > 0);
        [self.var.len()].into_iter().chain(cuts).map(|end| test_id(&self.ns, &self.var[..end]))
    }

    pub fn failures(&self) -> impl Iterator<Item = &Assertion> {
        self.assertions.iter().filter(|assertion| assertion.is_failure())
    }

    /// The assertions by their index in reports: one that repeats appears that many more times.
    pub fn indexed_assertions(&self) -> impl Iterator<Item = &Assertion> {
        self.assertions.iter().flat_map(|one| std::iter::repeat_n(one, one.repeats as usize + 1))
    }
}

/// The namespace of a failed check of a whole run, such as a coverage threshold.
pub const WHOLE_SUITE: &str = "(suite)";

/// A var in parentheses, such as `(class)`, is a result of its namespace as a whole. No retry
/// supersedes it, and a retest of it runs all of that namespace.
pub fn stands_for_namespace(var: &str) -> bool {
    var.starts_with('(') && var.ends_with(')')
}

/// The vars in [`WHOLE_SUITE`] of the steps of a project's own command, which not every whole run takes.
pub const STEPS: [&str; 3] = ["(before tests)", "(after tests)", "(test script)"];
