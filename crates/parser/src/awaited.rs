//! The planned tests of one suite that have no result yet.

use indexmap::IndexMap;
use protocol::{Test, TestEnd};
use std::collections::VecDeque;

/// By id, in the order of the plan, each with the source that planned it.
#[derive(Default)]
pub struct Awaited(IndexMap<String, VecDeque<(u32, Test)>>);

impl Awaited {
    pub fn plan(&mut self, source: u32, tests: &[Test]) {
        for test in tests {
            self.0
                .entry(test.id())
                .or_insert_with(|| VecDeque::with_capacity(1))
                .push_back((source, test.clone()));
        }
    }

    /// Strikes off the test that has this result, and lends it the plan's location if it has none.
    pub fn settle(&mut self, result: &mut TestEnd) {
        // Only leaves have results, so a subtest answers for the planned test that it is in.
        let found = result.lineage().find_map(|id| self.0.get_index_of(&id));
        let Some((_, planned)) = found.and_then(|at| self.0[at].pop_front()) else { return };
        if result.file.is_none() {
            (result.file, result.line) = (planned.file, planned.line);
        }
    }

    pub fn into_missing(self) -> Vec<(u32, Test)> {
        self.0.into_values().flatten().collect()
    }
}
