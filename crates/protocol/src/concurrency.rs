//! How many tests one source ran side by side, as the order of its events shows.

use crate::{Body, test_id};
use std::collections::HashSet;

#[derive(Debug, Default)]
pub struct Concurrency {
    /// The most tests that had started and not ended. Quick tests may have no `test-start`.
    pub peak: usize,
    running: HashSet<String>,
}

impl Concurrency {
    pub(crate) fn follow(&mut self, event: &Body) {
        match event {
            Body::TestStart(start) if start.paused => {
                _ = self.running.remove(&test_id(&start.ns, &start.var))
            }
            Body::TestStart(start) => _ = self.running.insert(test_id(&start.ns, &start.var)),
            Body::TestEnd(end) if !self.running.is_empty() => _ = self.running.remove(&end.id()),
            _ => {}
        }
        self.peak = self.peak.max(self.running.len());
    }
}
