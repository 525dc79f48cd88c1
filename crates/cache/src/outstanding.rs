//! What a retest must run: whatever failed or was kept from running, until it passes or is gone.

use crate::scope;
use crate::tally::{Suite, Tally};
use anyhow::Result;
use indexmap::IndexSet;
use protocol::{Outcome, SuiteId, Target};
use rusqlite::Connection;

pub fn load(db: &Connection, session: &str) -> Result<Vec<Target>> {
    let mut select = db.prepare("SELECT scope FROM outstanding WHERE session = ?")?;
    select.query_and_then([session], |row| scope::parse(row.get_ref(0)?.as_str()?))?.collect()
}

pub fn update(db: &Connection, tally: &Tally) -> Result<()> {
    let session = tally.session();
    let mut fresh: IndexSet<Target> =
        tally.suites.iter().flat_map(|(id, suite)| left_by(id, suite)).collect();
    for old in load(db, session)? {
        let stands = fresh.swap_remove(&old);
        if !stands && tally.suites.get(&old.suite).is_some_and(|suite| clears(suite, &old)) {
            let mut delete = db.prepare_cached("DELETE FROM outstanding WHERE session = ? AND scope = ?")?;
            delete.execute((session, scope::key(&old)))?;
        }
    }
    for new in &fresh {
        db.prepare_cached("INSERT INTO outstanding VALUES (?, ?)")?.execute((session, scope::key(new)))?;
    }
    Ok(())
}

fn left_by(id: &SuiteId, suite: &Suite) -> impl Iterator<Item = Target> {
    let tests =
        suite.marks().filter(|(.., mark)| !matches!(mark.outcome(), Outcome::Passed | Outcome::Skipped));
    let errors = suite.errors.iter().map(|(scope, _)| scope).filter(|_| *id != SuiteId::default());
    tests
        .map(|(ns, var, _)| scope::of(id, Some(ns), Some(var)))
        .chain(errors.chain(&suite.unnamed_failures).cloned())
}

fn clears(suite: &Suite, old: &Target) -> bool {
    // Nothing can select among results that have no suite, so each run replaces them.
    if old.suite == SuiteId::default() {
        return suite.tests > 0;
    }
    let has_passed = |ns: &str, var: &str| {
        let result = suite.namespaces.get(ns).and_then(|namespace| namespace.results.get(var));
        result.is_some_and(|(mark, _)| mark.outcome() == Outcome::Passed)
    };
    suite.covered.contains(old)
        || match (&old.ns, &old.var) {
            (Some(ns), Some(var)) => has_passed(ns, var),
            _ => suite.covered.contains(&scope::of(&old.suite, None, None)),
        }
}
