//! The tests that are running, as the order of events shows.

use crate::{Body, test_id};
use std::collections::HashMap;
use std::time::Instant;

/// Quick tests may have no `test-start`, and so never appear here.
#[derive(Debug, Default)]
pub struct RunningTests {
    /// The most that have run at once.
    pub peak: usize,
    /// By id.
    started: HashMap<String, Instant>,
}

impl RunningTests {
    pub fn follow(&mut self, event: &Body) {
        match event {
            Body::TestStart(start) if start.paused => {
                _ = self.started.remove(&test_id(&start.ns, &start.var))
            }
            Body::TestStart(start) => _ = self.started.insert(test_id(&start.ns, &start.var), Instant::now()),
            Body::TestEnd(end) if !self.started.is_empty() => _ = self.started.remove(&end.id()),
            _ => {}
        }
        self.peak = self.peak.max(self.started.len());
    }

    /// The id of the test that has run longest, and when it started.
    pub fn oldest(&self) -> Option<(&str, Instant)> {
        self.started.iter().map(|(id, since)| (id.as_str(), *since)).min_by_key(|(_, since)| *since)
    }
}

#[test]
fn a_paused_test_is_not_running() {
    let mut running = RunningTests::default();
    for (var, paused) in [("waits", false), ("waits", true), ("hangs", false)] {
        running.follow(&crate::TestStart { ns: "cart".into(), var: var.into(), paused }.into());
    }
    assert_eq!((running.oldest().unwrap().0, running.peak), ("cart/hangs", 1));
}
