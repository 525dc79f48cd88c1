//! What a pass has come to so far, in the suite's own names.

use crate::adapter::Step;
use crate::changed::Observed;
use protocol::{SuiteError, TestEnd};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Ledger {
    pub planned: usize,
    pub ended: usize,
    /// Those with a result.
    pub namespaces: HashSet<String>,
    /// Those whose tests were offered or listed, or that ran to their end.
    pub reached: HashSet<String>,
    pub failed: Vec<String>,
    /// Those with a failure that a retry could supersede.
    pub retryable: HashSet<String>,
    /// How often the tool itself has retried a test, by id.
    pub own_retries: HashMap<String, u32>,
    /// In a retry, or where anything is outstanding: the ids of all results, and of the tests that hold them.
    pub reported: HashSet<String>,
    pub skipped: HashSet<String>,
    /// Passes that are held back until a wider pass has confirmed them.
    pub doubtful: Vec<TestEnd>,
    /// The ids of all that have been held back.
    pub held: HashSet<String>,
    /// The namespace of each suite error. `None` is the whole suite.
    pub errors: HashSet<Option<String>>,
    /// The errors of a suite that may have none of the tests that the user named.
    pub bystander_errors: Vec<SuiteError>,
    /// The tool has stopped at a failure, as the project has set it to. Other suites go on.
    pub has_bailed: bool,
    /// The widest step that has passed.
    pub passed_step: Option<Step>,
    /// A test failed in a run of everything, which hides whatever else its exit status says.
    pub is_status_obscured: bool,
    /// A check of the whole run may be made only once all its tests pass.
    pub is_unchecked: bool,
    /// Only in a pass that records.
    pub observed: Option<Observed>,
}

impl Ledger {
    /// Takes in a wider pass.
    pub fn add(&mut self, wider: Self) {
        self.namespaces.extend(wider.namespaces);
        self.reached.extend(wider.reached);
        self.failed.extend(wider.failed);
        self.retryable.extend(wider.retryable);
        self.own_retries.extend(wider.own_retries);
        self.reported.extend(wider.reported);
        self.skipped.extend(wider.skipped);
        self.errors.extend(wider.errors);
        self.has_bailed |= wider.has_bailed;
        self.doubtful = wider.doubtful;
    }

    /// Takes in a retry. A failure that it did not report again stands.
    pub fn supersede(&mut self, retry: Self) {
        self.failed.retain(|id| !retry.reported.contains(id));
        self.failed.extend(retry.failed);
        self.retryable = retry.retryable;
        self.own_retries.extend(retry.own_retries);
        self.errors.extend(retry.errors);
    }
}
