//! The failed tries of tests that the tool itself runs again.
//!
//! They are held until the last try, which alone decides whether the test counts and whether the run stops.

use super::follower::Follower;
use protocol::{Outcome, TestEnd};

impl Follower<'_> {
    pub fn hold_try(&mut self, mut failed: TestEnd) {
        self.date(&mut failed);
        self.tries.entry(failed.id()).or_default().push(failed);
    }

    /// Reports the tries that came before this result, and numbers it after them.
    pub fn report_tries(&mut self, last: &mut TestEnd) {
        let held = (!self.tries.is_empty()).then(|| self.tries.remove(&last.id())).flatten();
        // A skip supersedes no failure, and the tool takes the test for skipped.
        let Some(held) = held.filter(|_| last.outcome != Outcome::Skipped) else { return };
        last.attempt = held.len() as u32;
        for (failed, attempt) in held.into_iter().zip(self.pass.earlier.first_attempt(last)..) {
            self.pass.publish_from(self.source, TestEnd { attempt, ..failed }.into());
        }
    }
}
