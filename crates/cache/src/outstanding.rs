//! What a retest must run: whatever failed or was kept from running, until it passes or is gone.

use crate::results::{RunResults, Suite};
use crate::scope::Scope;
use anyhow::Result;
use indexmap::IndexMap;
use protocol::path::relative;
use protocol::{Outcome, STEPS, Status, SuiteId, Target, WHOLE_SUITE, stands_for_namespace};
use rusqlite::Connection;
use std::path::Path;

/// What is known of an outstanding scope, from the run that left it.
#[derive(PartialEq)]
struct Entry {
    prefix: Option<String>,
    /// As JSON.
    args: String,
    failed_on: Option<String>,
    file: Option<String>,
    is_absent: bool,
}

impl Entry {
    fn lacks_file(&self, project: &Path) -> bool {
        self.file.as_ref().is_some_and(|file| !project.join(file).exists())
    }
}

pub fn load(db: &Connection, project: &Path, session: &str) -> Result<Vec<Target>> {
    let target = |(Scope { suite, ns, var }, Entry { prefix, args, failed_on, .. }): (Scope, Entry)| {
        let not_run = var.is_some() && failed_on.is_none();
        let failed_on = failed_on.filter(|digest| !digest.is_empty());
        Ok(Target { suite, ns, var, prefix, args: serde_json::from_str(&args)?, not_run, failed_on })
    };
    let mut entries = entries(db, session)?;
    entries.retain(|(_, entry)| !(entry.is_absent && entry.lacks_file(project)));
    entries.into_iter().map(target).collect()
}

pub fn update(db: &Connection, project: &Path, results: &RunResults) -> Result<()> {
    let session = results.session();
    let mut fresh = new_entries(project, results)?;
    fresh.retain(|_, entry| !results.run.end.cancelled || entry.failed_on.is_some());
    for (scope, old) in entries(db, session)? {
        match fresh.get_mut(&scope) {
            Some(same) if *same == old => _ = fresh.swap_remove(&scope),
            // A failed test that is then prevented is still a failed one.
            Some(new) => new.failed_on = new.failed_on.take().or(old.failed_on),
            None if !is_cleared(results, &scope) && !has_passed_check(results, &scope, &old.args) => {}
            // It may only be on another branch.
            None if old.lacks_file(project) && !has_passed(results, &scope) => {
                fresh.insert(scope, Entry { is_absent: true, ..old });
            }
            None => {
                let delete = "DELETE FROM outstanding WHERE session = ? AND scope = ?";
                db.prepare_cached(delete)?.execute((session, scope))?;
            }
        }
    }
    for (scope, Entry { prefix, args, failed_on, file, is_absent }) in fresh {
        db.prepare_cached("REPLACE INTO outstanding VALUES (?, ?, ?, ?, ?, ?, ?)")?
            .execute((session, scope, prefix, args, failed_on, file, is_absent))?;
    }
    Ok(())
}

fn entries(db: &Connection, session: &str) -> rusqlite::Result<Vec<(Scope, Entry)>> {
    let mut select = db.prepare(
        "SELECT scope, prefix, args, failed_on, file, is_absent FROM outstanding WHERE session = ?",
    )?;
    let rows = select.query_map([session], |row| {
        let (scope, prefix, args, failed_on, file, is_absent) = row.try_into()?;
        Ok((scope, Entry { prefix, args, failed_on, file, is_absent }))
    });
    rows?.collect()
}

fn new_entries(project: &Path, results: &RunResults) -> Result<IndexMap<Scope, Entry>> {
    let root = project.join(results.run.start.root.as_deref().unwrap_or_default());
    let mut entries = IndexMap::new();
    for (id, suite) in &results.suites {
        let args = serde_json::to_string(&suite.args)?;
        for scope in left_by(id, suite) {
            // A tool may give only a base name, or a file that it made for the run.
            let file = suite.files.get(&scope).map(|file| root.join(file)).filter(|file| file.exists());
            let entry = Entry {
                prefix: suite.prefix.clone(),
                args: args.clone(),
                failed_on: outcome(results, &scope)
                    .is_some_and(Outcome::is_failure)
                    .then(|| suite.sources.clone()),
                file: file.filter(|_| *id != SuiteId::default()).map(|file| relative(&file, project)),
                is_absent: false,
            };
            entries.insert(scope, entry);
        }
    }
    Ok(entries)
}

fn left_by(id: &SuiteId, suite: &Suite) -> impl Iterator<Item = Scope> {
    let is_settled = |outcome| matches!(outcome, Outcome::Passed | Outcome::Skipped);
    let tests = suite.marks().filter(move |(.., mark)| !is_settled(mark.outcome()));
    let errors = suite.errors.iter().map(|(scope, _)| scope);
    let unfinished = errors.chain(&suite.prevented).filter(|_| *id != SuiteId::default());
    let others = unfinished.chain(&suite.unnamed_failures).cloned();
    tests.map(|(ns, var, _)| Scope::new(id, Some(ns), Some(var))).chain(others)
}

fn is_cleared(results: &RunResults, old: &Scope) -> bool {
    // Nothing can select among results that have no suite, so any later results replace them.
    if old.suite == SuiteId::default() {
        return results.suites.values().any(|suite| suite.tests > 0);
    }
    let Some(suite) = results.suites.get(&old.suite) else { return false };
    let is_all_covered = suite.covered.contains(&Scope::new(&old.suite, None, None));
    let (Some(ns), Some(var)) = (&old.ns, &old.var) else {
        return is_all_covered || suite.covered.contains(old);
    };
    match outcome(results, old) {
        Some(Outcome::Passed) => true,
        Some(Outcome::Skipped) if is_all_covered && results.run.status() == Status::Passed => true,
        // A neighbour's `.only` skips a test, and does not mend it.
        Some(Outcome::Skipped) if suite.namespaces[ns].had_failed(var) => false,
        _ => suite.covered.contains(old),
    }
}

/// A check such as `(coverage)` has no result when it passes: a green run of all that it checks shows that.
fn has_passed_check(results: &RunResults, old: &Scope, args: &str) -> bool {
    let (Some(suite), Some(ns), Some(var)) = (results.suites.get(&old.suite), &old.ns, &old.var) else {
        return false;
    };
    let covers = |ns| suite.covered.contains(&Scope::new(&old.suite, ns, None));
    let has_run = match ns.as_str() {
        WHOLE_SUITE => covers(None) && suite.tests > 0 && !STEPS.contains(&var.as_str()),
        ns => suite.namespaces.contains_key(ns) && (covers(None) || covers(Some(ns))),
    };
    // Another `--arg` may have turned the check off.
    let has_same_args = || serde_json::to_string(&suite.args).is_ok_and(|now| now == args);
    stands_for_namespace(var) && has_run && results.run.status() == Status::Passed && has_same_args()
}

fn has_passed(results: &RunResults, test: &Scope) -> bool {
    outcome(results, test) == Some(Outcome::Passed)
}

fn outcome(results: &RunResults, test: &Scope) -> Option<Outcome> {
    let namespace = results.suites.get(&test.suite)?.namespaces.get(test.ns.as_ref()?)?;
    Some(namespace.results.get(test.var.as_ref()?)?.0.outcome())
}
