//! Which results to report, where a tool cannot run exactly the tests that it is given.

use crate::adapter::{Driver, Fit, Part, Subtest, Work, is_within, stands_for_namespace};
use protocol::{Outcome, Test, TestEnd, test_id};
use std::collections::{HashMap, HashSet};

/// The parts of some work that are less than whole namespaces.
pub struct Expected<'a>(HashMap<&'a str, Narrowed<'a>>);

struct Narrowed<'a> {
    part: &'a Part,
    /// Ids.
    wanted: HashSet<String>,
    done: HashSet<String>,
}

impl<'a> Expected<'a> {
    pub fn of(work: &'a Work) -> Self {
        let narrowed = |part: &'a Part| Narrowed {
            part,
            wanted: part.tests.iter().flatten().map(|test| test.id()).collect(),
            done: part.done.iter().map(|var| test_id(&part.ns, var)).collect(),
        };
        let parts = work.parts.iter().filter(|part| part.tests.is_some() || !part.done.is_empty());
        Self(parts.map(|part| (part.ns.as_str(), narrowed(part))).collect())
    }

    /// Whether this is the failure of a subtest that ran only because its parent was searched for others.
    /// One that may itself hold those others is not: it may have failed before it made them.
    pub fn is_stray_failure(&self, test: &TestEnd, driver: &dyn Driver) -> bool {
        let Some(Narrowed { part, .. }) = self.0.get(test.ns.as_str()) else { return false };
        let searches = |one: &Subtest| one.fit == Fit::Within && is_within(&test.var, &one.parent);
        let may_hold = |one: &Subtest| {
            let failed = Test { ns: test.ns.clone(), var: test.var.clone(), ..Test::default() };
            searches(one) && driver.may_have_subtest(&failed, &one.name)
        };
        test.outcome == Outcome::Failed
            && part.subtests.iter().any(searches)
            && !part.subtests.iter().any(may_hold)
            && !part.subtests.iter().any(|one| one.matches(&test.var) || is_within(&one.name, &test.var))
    }

    /// A failure is always reported, unless that test has `failed` in an earlier process.
    pub fn is_reported(&self, test: &TestEnd, failed: &HashSet<String>) -> bool {
        let Some(Narrowed { part, wanted, done }) = self.0.get(test.ns.as_str()) else { return true };
        let is_repeated = test.lineage().any(|id| done.contains(&id));
        if test.outcome.is_failure() {
            return !is_repeated || !failed.contains(&test.id());
        }
        // A parent whose subtests are all done runs none of them, and so looks like a test.
        let is_emptied = || part.done.iter().any(|var| is_within(var, &test.var));
        // A parent that is skipped says why a named subtest has no result.
        let is_excused = |one: &Subtest| {
            test.outcome == Outcome::Skipped && one.fit == Fit::Whole && is_within(&one.name, &test.var)
        };
        let is_wanted = part.tests.is_none()
            || test.lineage().any(|id| wanted.contains(&id))
            || part.subtests.iter().any(|subtest| subtest.matches(&test.var) || is_excused(subtest))
            || stands_for_namespace(&test.var);
        is_wanted && !is_repeated && !is_emptied()
    }
}
