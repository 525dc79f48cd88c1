//! The questions that `verdikt-cache query` answers: one JSON object in, one out.

use crate::{PassedOn, RunStart, Status, SuiteError, Target, TestEnd, Timing, Usage};

records! {
    /// Each key asks for the key of the same name in the answer.
    pub struct Question {
        /// A session that has stored no run sees the project's runs.
        pub session: Option<String>,
        pub outstanding: bool,
        pub passed: bool,
        pub usage: bool,
        /// The time of each namespace when it last ran.
        pub timings: bool,
        /// The latest result with this id, or the latest error of the namespace of this name.
        pub test: Option<String>,
    }

    pub struct Answer {
        /// Absent if no run is stored.
        pub last_status: Option<Status>,
        /// A run that did not pass could not be stored, and no run of whole suites has been since.
        pub has_lost_run: bool,
        pub outstanding: Vec<Target>,
        /// With `outstanding`: how the latest run began, if it was of a given command and did not pass.
        pub failed_command: Option<RunStart>,
        pub passed: Vec<PassedOn>,
        pub usage: Vec<Usage>,
        pub timings: Vec<Timing>,
        pub test: Option<TestEnd>,
        /// The first try of `test`, if that was retried.
        pub first_try: Option<TestEnd>,
        pub error: Option<SuiteError>,
    }
}

impl Question {
    /// Asks for [`Answer::test`], or if `id` is a namespace for [`Answer::error`].
    pub fn about(id: &str, session: &Option<String>) -> Self {
        Self { session: session.clone(), test: Some(id.into()), ..Self::default() }
    }
}
