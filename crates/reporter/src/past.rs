//! What a test's earlier runs say of its failure in this one.

use protocol::{Outcome, TestEnd};

/// One earlier run of a test.
#[derive(Clone, Copy)]
pub struct Earlier {
    pub outcome: Outcome,
    pub is_flaky: bool,
}

/// Oldest first.
pub fn history(test: &TestEnd) -> impl Iterator<Item = Earlier> {
    let outcomes = test.history.iter().zip(0..);
    outcomes.map(|(&outcome, place)| Earlier { outcome, is_flaky: test.flaky_history.contains(&place) })
}

/// The earlier runs in which a test really ran, oldest first.
pub struct Past(Vec<Earlier>);

impl Past {
    pub fn of(test: &TestEnd) -> Self {
        Self(history(test).filter(|run| !matches!(run.outcome, Outcome::Skipped | Outcome::NotRun)).collect())
    }

    /// Whether a failure now is no surprise. One flaky run, some time ago, does not explain it.
    pub fn explains_failure(&self) -> bool {
        self.0.last().is_some_and(|run| run.outcome.is_failure() || run.is_flaky) || self.flaky() > 1
    }

    /// How it has failed in a row, and how often it was flaky, in words.
    pub fn describe(&self) -> Option<String> {
        let streak = self.0.iter().rev().take_while(|run| run.outcome.is_failure() && !run.is_flaky).count();
        let failed = (streak > 0).then(|| format!("failed in {}", the_last(streak)));
        let flaky = match (self.flaky(), self.0.len()) {
            (0, _) => None,
            (flaky, runs) if flaky == runs => Some(format!("flaky in {}", the_last(runs))),
            (flaky, runs) => Some(format!("flaky in {flaky} of {}", the_last(runs))),
        };
        failed.into_iter().chain(flaky).reduce(|failed, flaky| format!("{failed}, {flaky}"))
    }

    fn flaky(&self) -> usize {
        self.0.iter().filter(|run| run.is_flaky).count()
    }
}

fn the_last(runs: usize) -> String {
    if runs == 1 { "the last run".into() } else { format!("the last {runs} runs") }
}
