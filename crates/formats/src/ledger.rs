//! The results that a text log names, held until its summary says how many are real.

use crate::sink::{Detail, Sink};
use indexmap::IndexMap;
use protocol::{Assertion, AssertionKind, Outcome, TestEnd};

/// The most passes, or skips, that are held at a time.
const MOST_HELD: usize = 10_000;

/// How many tests a run had, by its own summary.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

impl Tally {
    pub fn total(self) -> u32 {
        self.passed.saturating_add(self.failed).saturating_add(self.skipped)
    }
}

#[derive(Default)]
pub struct Ledger {
    passed: Group,
    skipped: Group,
    /// By namespace and name: a tool names a failed test several times.
    pub failed: IndexMap<(String, String), TestEnd>,
}

#[derive(Default)]
struct Group {
    seen: u32,
    sent: u32,
    held: Vec<TestEnd>,
}

impl Ledger {
    /// Records a pass or a skip. Returns its description, if one is being held.
    pub fn record(&mut self, ns: &str, var: &str, outcome: Outcome, out: &mut Sink) -> Option<&mut TestEnd> {
        let group = self.group(outcome);
        group.seen = group.seen.saturating_add(1);
        match out.detail {
            Detail::Counts => None,
            Detail::Tests if group.held.len() < MOST_HELD => {
                Some(group.held.push_mut(TestEnd::new(ns, var, outcome)))
            }
            Detail::Tests | Detail::Live => {
                group.held.drain(..).chain([TestEnd::new(ns, var, outcome)]).for_each(|test| out.end(test));
                group.sent = group.seen;
                None
            }
        }
    }

    /// Records a test that passed on a retry.
    pub fn record_flaky(&mut self, ns: &str, var: &str, out: &mut Sink) {
        self.passed.seen += 1;
        self.passed.sent += 1;
        out.end(TestEnd { flaky: true, ..TestEnd::new(ns, var, Outcome::Passed) });
    }

    pub fn fail(&mut self, ns: &str, var: &str) -> &mut TestEnd {
        self.failed.entry((ns.into(), var.into())).or_insert_with(|| TestEnd::new(ns, var, Outcome::Failed))
    }

    /// Adds a failure to a test, and returns the test.
    pub fn add(&mut self, ns: &str, var: &str, failure: Assertion) -> &mut TestEnd {
        let test = self.fail(ns, var);
        add_failure(test, failure);
        test
    }

    pub fn seen(&self) -> Tally {
        Tally { passed: self.passed.seen, failed: self.failed.len() as u32, skipped: self.skipped.seen }
    }

    /// Reports the run, counting the tests that the log did not name. Every failure stands.
    pub fn settle(mut self, summary: Tally, out: &mut Sink) {
        for (outcome, real) in [(Outcome::Passed, summary.passed), (Outcome::Skipped, summary.skipped)] {
            let Group { seen, sent, mut held } = std::mem::take(self.group(outcome));
            // Some of the names were printed by a test, and nothing tells which.
            if seen > real {
                held.clear();
            }
            out.count(outcome, real.saturating_sub(sent).saturating_sub(held.len() as u32));
            held.into_iter().for_each(|test| out.end(test));
        }
        let mut unnamed = (summary.failed as usize).saturating_sub(self.failed.len());
        for mut test in self.failed.into_values() {
            // Where the summary counts more tests than there are names, some tests share a name.
            let own = test.assertions.len().saturating_sub(unnamed).max(1).min(test.assertions.len());
            let others = test.assertions.split_off(own);
            unnamed -= others.len();
            let namesakes: Vec<_> =
                others.into_iter().map(|it| TestEnd { assertions: vec![it], ..test.clone() }).collect();
            [test].into_iter().chain(namesakes).for_each(|test| out.end(test));
        }
        out.count(Outcome::Failed, unnamed as u32);
    }

    /// Reports what was seen of a run that has no summary.
    pub fn abandon(self, out: &mut Sink) {
        let seen = self.seen();
        self.settle(seen, out);
    }

    fn group(&mut self, outcome: Outcome) -> &mut Group {
        if outcome == Outcome::Passed { &mut self.passed } else { &mut self.skipped }
    }
}

/// Adds a failure to a test, which has errored if an exception is behind any of its failures.
pub fn add_failure(test: &mut TestEnd, failure: Assertion) {
    let errored = failure.kind == AssertionKind::Error || test.outcome == Outcome::Errored;
    test.outcome = if errored { Outcome::Errored } else { Outcome::Failed };
    test.assertions.push(failure);
}
