//! What the processes of one series have got through.

use crate::adapter::{Part, is_within, stands_for_namespace};
use protocol::{Outcome, Problem, SuiteError, TestEnd, test_id};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Progress {
    /// By id.
    pub tests: HashMap<String, Counts>,
    /// How many tests a probe has had planned, and how many results there are.
    pub planned: usize,
    results: usize,
    /// Those that ran to their `ns-end` or failed to load, and so need no new process.
    pub finished_namespaces: HashSet<String>,
    /// Of those that a probe asked about, how often it had when they finished. A script may run the tool
    /// on a namespace several times.
    pub finished_runs: HashMap<String, u32>,
    /// Tests that were said to be `finished`, by id.
    pub finished_tests: HashSet<String>,
    /// The ids of those that have failed.
    pub failed: HashSet<String>,
    /// The namespaces that have a failed test, and those that have a skipped one.
    pub with_failures: HashSet<String>,
    pub with_skips: HashSet<String>,
    /// The ids of failed tests that run again for their messages.
    pub lost_failures: HashSet<String>,
    /// The ids of the tests that have ended a process.
    pub blamed: HashSet<String>,
    /// Crashes whose culprit is still being looked for.
    pub unexplained: Vec<SuiteError>,
    /// The namespace and the message of each.
    load_errors: HashSet<(Option<String>, String)>,
}

/// Several tests may share an id.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// By the present process.
    pub offered: u32,
    pub planned: u32,
    pub ended: u32,
}

impl Progress {
    pub fn counts(&self, id: &str) -> Counts {
        self.tests.get(id).copied().unwrap_or_default()
    }

    /// About how many planned tests have no result yet.
    pub fn left(&self) -> usize {
        self.planned.saturating_sub(self.results)
    }

    pub fn record(&mut self, test: &TestEnd) {
        let id = test.id();
        if test.outcome.is_failure() {
            self.failed.insert(id.clone());
            self.with_failures.insert(test.ns.clone());
        } else if test.outcome == Outcome::Skipped {
            self.with_skips.insert(test.ns.clone());
        }
        self.results += 1;
        let counts = self.tests.entry(id).or_default();
        counts.ended += 1;
        // A subtest that no probe offered answers for the offered test that it is in.
        if self.planned > 0
            && counts.planned == 0
            && let Some(parent) = test.lineage().skip(1).find(|one| self.counts(one).planned > 0)
        {
            self.tests.entry(parent).and_modify(|counts| counts.ended = counts.ended.max(1));
        }
    }

    /// A tool that loads all its files meets the same error again in each new process.
    pub fn repeats_load_error(&mut self, error: &SuiteError) -> bool {
        error.problem == Problem::Load && !self.load_errors.insert((error.ns.clone(), error.message.clone()))
    }

    /// Grows whenever a process gets anything done.
    pub fn amount(&self) -> usize {
        self.finished_namespaces.len() + self.results
    }

    /// The vars of the namespace's results.
    pub fn results_in(&self, ns: &str) -> HashSet<&str> {
        let prefix = format!("{ns}/");
        self.tests
            .iter()
            .filter(|(_, it)| it.ended > 0)
            .filter_map(|(id, _)| id.strip_prefix(&prefix))
            .collect()
    }

    /// What is left of a part whose tests the driver lists.
    pub fn rest_of(&self, mut part: Part) -> Option<Part> {
        let results = self.results_in(&part.ns);
        if results.iter().any(|var| stands_for_namespace(var)) {
            return None;
        }
        // A finished test stands for its subtests. One without any has lost its result.
        let outermost = |var: &&str| {
            let is_finished = |parent: &&str| self.finished_tests.contains(&test_id(&part.ns, parent));
            var.match_indices('/').map(|(at, _)| &var[..at]).find(is_finished).unwrap_or(var).to_owned()
        };
        let mut done: HashSet<String> = results.iter().map(outermost).collect();
        if let Some(tests) = &mut part.tests {
            // Tests that share an id are taken to end in their listed order.
            let mut seen = HashMap::new();
            tests.retain(|test| {
                let nth = *seen.entry(test.var.clone()).and_modify(|count| *count += 1).or_insert(1);
                !done.contains(&test.var) || nth > self.counts(&test.id()).ended.max(1)
            });
            tests.iter().for_each(|test| _ = done.remove(&test.var));
            let is_done = |name: &str| done.iter().any(|var| name == var || is_within(name, var));
            part.subtests.retain(|subtest| !is_done(&subtest.name) && !is_done(&subtest.parent));
            if tests.is_empty() && part.subtests.is_empty() {
                return None;
            }
        }
        part.done = done.into_iter().collect();
        part.done.sort_unstable();
        Some(part)
    }
}
