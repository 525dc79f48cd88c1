//! What a retest must run: whatever failed or was kept from running, until it passes or is gone.

use crate::scope::Scope;
use crate::tally::{Suite, Tally};
use anyhow::Result;
use indexmap::IndexMap;
use protocol::{Outcome, SuiteId, Target};
use rusqlite::Connection;

/// An entry, with the prefix and the arguments that its suite had when it was recorded.
type Entry = (Scope, Option<String>, String);

pub fn load(db: &Connection, session: &str) -> Result<Vec<Target>> {
    let target = |(Scope { suite, ns, var }, prefix, args): Entry| {
        Ok(Target { suite, ns, var, prefix, args: serde_json::from_str(&args)? })
    };
    entries(db, session)?.into_iter().map(target).collect()
}

pub fn update(db: &Connection, tally: &Tally) -> Result<()> {
    let session = tally.session();
    let mut fresh = IndexMap::new();
    for (id, suite) in &tally.suites {
        let args = serde_json::to_string(&suite.args)?;
        fresh.extend(left_by(id, suite).map(|scope| (scope, (suite.prefix.clone(), args.clone()))));
    }
    for (old, prefix, args) in entries(db, session)? {
        match fresh.get(&old) {
            Some(same) if *same == (prefix, args) => _ = fresh.swap_remove(&old),
            None if is_cleared(tally, &old) => {
                let delete = "DELETE FROM outstanding WHERE session = ? AND scope = ?";
                db.prepare_cached(delete)?.execute((session, old))?;
            }
            _ => {}
        }
    }
    for (scope, (prefix, args)) in fresh {
        db.prepare_cached("REPLACE INTO outstanding VALUES (?, ?, ?, ?)")?
            .execute((session, scope, prefix, args))?;
    }
    Ok(())
}

fn entries(db: &Connection, session: &str) -> rusqlite::Result<Vec<Entry>> {
    let mut select = db.prepare("SELECT scope, prefix, args FROM outstanding WHERE session = ?")?;
    select.query_map([session], |row| row.try_into())?.collect()
}

fn left_by(id: &SuiteId, suite: &Suite) -> impl Iterator<Item = Scope> {
    let is_settled = |outcome| matches!(outcome, Outcome::Passed | Outcome::Skipped);
    let tests = suite.marks().filter(move |(.., mark)| !is_settled(mark.outcome()));
    let errors = suite.errors.iter().map(|(scope, _)| scope);
    let unfinished = errors.chain(&suite.prevented).filter(|_| *id != SuiteId::default());
    let others = unfinished.chain(&suite.unnamed_failures).cloned();
    tests.map(|(ns, var, _)| Scope::new(id, Some(ns), Some(var))).chain(others)
}

fn is_cleared(tally: &Tally, old: &Scope) -> bool {
    // Nothing can select among results that have no suite, so any later results replace them.
    if old.suite == SuiteId::default() {
        return tally.suites.values().any(|suite| suite.tests > 0);
    }
    let Some(suite) = tally.suites.get(&old.suite) else { return false };
    match (&old.ns, &old.var) {
        (Some(ns), Some(var)) => {
            let namespace = suite.namespaces.get(ns);
            match namespace.and_then(|namespace| namespace.results.get(var)).map(|(mark, _)| mark.outcome()) {
                Some(Outcome::Passed) => true,
                // A neighbour's `.only` skips a test, and does not mend it.
                Some(Outcome::Skipped) if namespace.is_some_and(|it| it.had_failed(var)) => false,
                _ => suite.covered.contains(old),
            }
        }
        _ if suite.covered.contains(old) => true,
        _ => suite.covered.contains(&Scope::new(&old.suite, None, None)),
    }
}
