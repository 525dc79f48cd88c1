//! The inputs on which each namespace or suite last passed, for `--changed`.

use crate::lz4;
use crate::record::Mark;
use crate::results::{RunResults, Suite};
use crate::scope::Scope;
use anyhow::Result;
use protocol::{PassedOn, Problem, Usage};
use rusqlite::Connection;
use std::collections::HashSet;

pub fn load(db: &Connection, session: &str) -> Result<Vec<PassedOn>> {
    let mut select = db.prepare("SELECT scope, digest, tests, skipped FROM passed WHERE session = ?")?;
    let rows = select.query_and_then([session], |row| {
        let Scope { suite, ns, .. } = row.get(0)?;
        let skipped = serde_json::from_str(&row.get::<_, String>(3)?)?;
        Ok(PassedOn { suite, ns, digest: row.get(1)?, tests: row.get(2)?, skipped })
    });
    rows?.collect()
}

/// A session sees the project's record of a suite until it has written its own. A damaged one is left out.
pub fn usage(db: &Connection, session: &str) -> Result<Vec<Usage>> {
    let mut select =
        db.prepare("SELECT scope, record, max(session) FROM usage WHERE session IN (?, '') GROUP BY scope")?;
    let rows = select.query_and_then([session], |row| {
        let (Scope { suite, .. }, packed): (Scope, Vec<u8>) = (row.get(0)?, row.get(1)?);
        Ok(lz4::unpack(&packed).map(|record| Usage { suite, record }))
    });
    rows?.filter_map(Result::transpose).collect()
}

pub fn update(db: &Connection, results: &RunResults) -> Result<()> {
    let session = results.session();
    for (id, suite) in &results.suites {
        let failed = failed_scopes(suite);
        for &ns in &failed {
            let mut forget = db.prepare_cached("DELETE FROM passed WHERE session = ? AND scope = ?")?;
            forget.execute((session, Scope::new(id, ns, None)))?;
        }
        if !keeps_faults_apart(suite) {
            continue;
        }
        if let Some(record) = &suite.usage {
            let row = (session, Scope::new(id, None, None), lz4::pack(record.as_bytes()));
            db.execute("REPLACE INTO usage VALUES (?, ?, ?)", row)?;
        }
        let not_run = suite.marks().filter(|(.., mark)| *mark == Mark::NotRun).map(|(ns, ..)| Some(ns));
        let unfinished = enclosing(not_run.chain(suite.prevented.iter().map(|scope| scope.ns.as_deref())));
        for (scope, digest) in &suite.inputs {
            let ns = scope.ns.as_deref();
            if !failed.contains(&ns) && !unfinished.contains(&ns) {
                let tests =
                    ns.map_or(suite.tests, |ns| suite.namespaces.get(ns).map_or(0, |found| found.tests));
                let mut record = db.prepare_cached("REPLACE INTO passed VALUES (?, ?, ?, ?, ?)")?;
                record.execute((
                    session,
                    scope,
                    digest,
                    tests,
                    serde_json::to_string(&skipped(suite, ns))?,
                ))?;
            }
        }
    }
    Ok(())
}

/// Of a whole suite, one is enough to tell that there are any.
fn skipped<'a>(suite: &'a Suite, ns: Option<&str>) -> Vec<&'a str> {
    let Some(ns) = ns else {
        return suite
            .marks()
            .filter(|(.., mark)| *mark == Mark::Skipped)
            .map(|(_, var, _)| var)
            .take(1)
            .collect();
    };
    let results = suite.namespaces.get(ns).into_iter().flat_map(|namespace| &namespace.results);
    results.filter(|(_, (mark, _))| *mark == Mark::Skipped).map(|(var, _)| var.as_str()).collect()
}

fn failed_scopes(suite: &Suite) -> HashSet<Option<&str>> {
    let tests = suite.marks().filter(|(.., mark)| mark.outcome().is_failure()).map(|(ns, ..)| Some(ns));
    let others = suite.errors.iter().map(|(scope, _)| scope).chain(&suite.unnamed_failures);
    enclosing(tests.chain(others.map(|scope| scope.ns.as_deref())))
}

/// The namespaces, and `None` for the suite if there are any.
fn enclosing<'a>(namespaces: impl Iterator<Item = Option<&'a str>>) -> HashSet<Option<&'a str>> {
    namespaces.flat_map(|ns| [ns, None]).collect()
}

/// Whether all that went wrong is known to concern only the namespace that it names.
fn keeps_faults_apart(suite: &Suite) -> bool {
    suite.errors.iter().all(|(scope, problem)| *problem == Problem::Load && scope.ns.is_some())
        && suite.unnamed_failures.iter().chain(&suite.prevented).all(|scope| scope.ns.is_some())
}
