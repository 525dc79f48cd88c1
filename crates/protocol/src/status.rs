//! The answer in one word.

words! {
    pub enum Status {
        /// The run finished, something ran, every planned test was seen, and none failed.
        Passed,
        /// Tests ran, and some failed or errored.
        Failed,
        /// The suite could not run or did not finish.
        #[default]
        Error,
        /// Nothing was found or selected, or all of it was skipped.
        NoTests,
    }
}

impl Status {
    /// [`crate::Run::exit_code`] also knows when no tests is a success.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::Error | Self::NoTests => 2,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Error => "error",
            Self::NoTests => "no-tests",
        }
    }
}
