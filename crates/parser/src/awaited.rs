//! The planned tests of one suite that have no result yet.

use indexmap::IndexMap;
use protocol::{Test, TestEnd};
use std::collections::{HashSet, VecDeque};

#[derive(Default)]
pub struct Awaited {
    /// By id, in the order of the plan, each with the source that planned it.
    tests: IndexMap<String, VecDeque<(u32, Test)>>,
    /// The namespaces that have a result as a whole.
    answered: HashSet<String>,
}

impl Awaited {
    pub fn plan(&mut self, source: u32, tests: &[Test]) {
        for test in tests {
            self.tests
                .entry(test.id())
                .or_insert_with(|| VecDeque::with_capacity(1))
                .push_back((source, test.clone()));
        }
    }

    /// Strikes off the test that has this result, and lends it the plan's location if it has none.
    pub fn settle(&mut self, result: &mut TestEnd) {
        // A result such as `(class)` answers for the tests that it kept from running.
        if result.var.starts_with('(') && result.var.ends_with(')') && !self.tests.contains_key(&result.id())
        {
            self.answered.insert(result.ns.clone());
        }
        // Only leaves have results, so a subtest answers for the planned test that it is in.
        let found = result.lineage().find_map(|id| self.tests.get_index_of(&id));
        let Some((_, planned)) = found.and_then(|at| self.tests[at].pop_front()) else { return };
        if result.file.is_none() {
            (result.file, result.line) = (planned.file, planned.line);
        }
    }

    pub fn into_missing(self) -> Vec<(u32, Test)> {
        self.tests.into_values().flatten().filter(|(_, test)| !self.answered.contains(&test.ns)).collect()
    }
}
