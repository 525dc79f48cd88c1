//! What the earlier passes over a suite have reported, which decides what a later one has to add.

use crate::changed::Sources;
use protocol::{Outcome, Test, TestEnd};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Default)]
pub struct Earlier {
    /// 0 for the first try, and counting up for retries.
    pub attempt: u32,
    /// How often the tool itself has retried a test, by id.
    pub own_retries: HashMap<String, u32>,
    /// The ids of the tests that have a result, and of those that stand as failed.
    pub reported: HashSet<String>,
    pub failed: HashSet<String>,
    /// The ids of the tests that have been planned, and are still without a result.
    pub planned: HashSet<String>,
    /// Outstanding failures that run without some of their neighbours, each with the digest of the
    /// sources on which it failed.
    pub failed_on: HashMap<String, String>,
    pub sources: Sources,
}

#[derive(PartialEq)]
pub enum Novelty {
    New,
    Repeated,
    /// A failure has passed although nothing was edited, so it may need its neighbours to fail.
    Doubtful,
}

impl Earlier {
    pub fn judge(&self, test: &TestEnd) -> Novelty {
        if self.attempt == 0 && self.reported.is_empty() && self.failed_on.is_empty() {
            return Novelty::New;
        }
        let (id, is_failure) = (test.id(), test.outcome.is_failure());
        let is_new = match self.attempt {
            0 => !self.reported.contains(&id) || is_failure && !self.failed.contains(&id),
            _ => is_failure || self.failed.contains(&id),
        };
        let is_unedited = |digest: &String| Some(digest) == self.sources.wait();
        match test.outcome {
            _ if !is_new => Novelty::Repeated,
            Outcome::Passed if self.failed_on.get(&id).is_some_and(is_unedited) => Novelty::Doubtful,
            _ => Novelty::New,
        }
    }

    /// The number of the test's first try in this pass.
    pub fn first_attempt(&self, test: &TestEnd) -> u32 {
        let own = (!self.own_retries.is_empty()).then(|| self.own_retries.get(&test.id())).flatten();
        self.attempt + own.unwrap_or(&0)
    }

    /// A retry plans nothing: a test that it does not reach simply stays failed.
    pub fn should_plan(&self, test: &Test) -> bool {
        let is_in = |ids: &HashSet<String>| !ids.is_empty() && ids.contains(&test.id());
        self.attempt == 0 && !is_in(&self.reported) && !is_in(&self.planned)
    }
}
