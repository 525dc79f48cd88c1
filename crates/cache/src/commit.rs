//! Writing a run and all that follows from it, in one transaction.

use crate::archive::Archive;
use crate::namespaces::{self, Records};
use crate::prune::{self, KEPT_RUNS};
use crate::record::Mark;
use crate::results::{Namespace, RunResults};
use crate::scope::Scope;
use crate::store::{self, Revision, Store};
use crate::{outstanding, passed, runs};
use anyhow::Result;
use rusqlite::{Connection, Transaction, TransactionBehavior};
use std::path::Path;

/// Returns the run's number. `read_at` is the store's revision before any history was read from it.
pub fn run(
    store: &Store,
    project: &Path,
    read_at: Option<Revision>,
    results: &mut RunResults,
    archive: &Archive,
) -> Result<i64> {
    let db = Transaction::new_unchecked(&store.db, TransactionBehavior::Immediate)?;
    // A newer release may have come by while the tests ran.
    store::version(&db)?;
    let is_unchanged = read_at == Some(store.revision()?);
    let run = runs::add(&db, results.session(), &results.run, archive.bytes())?;
    archive.save(&db, run)?;
    outstanding::update(&db, project, results)?;
    passed::update(&db, results)?;
    update_records(&db, results, run, is_unchanged)?;
    prune::if_due(&db, run, archive.bytes())?;
    db.commit()?;
    Ok(run)
}

/// Keeps only the failures of a cancelled run. Were the rest outstanding, the next retest would be slow.
pub fn failures(store: &Store, project: &Path, results: &RunResults) -> Result<()> {
    let db = Transaction::new_unchecked(&store.db, TransactionBehavior::Immediate)?;
    store::version(&db)?;
    outstanding::update(&db, project, results)?;
    Ok(db.commit()?)
}

fn update_records(db: &Connection, results: &mut RunResults, run: i64, is_past_current: bool) -> Result<()> {
    let session = &results.session().to_owned();
    for (id, suite) in &mut results.suites {
        let is_all_covered = suite.covered.contains(&Scope::new(id, None, None));
        for (ns, namespace) in &mut suite.namespaces {
            let scope = Scope::new(id, Some(ns), None);
            let mut records = match namespace.past.take() {
                Some(past) if is_past_current => past,
                _ => namespaces::records(db, session, &scope)?,
            };
            add_results(&mut records, namespace, run);
            // A test that a run of all of its namespace left out is gone, or is not run by default.
            if !namespace.results.is_empty() && (is_all_covered || suite.covered.contains(&scope)) {
                records.values_mut().filter(|one| one.last_run() < run).for_each(|one| one.forget_time());
            }
            let ms = time(&records, namespace, run);
            let row = namespaces::Row { scope, name: namespace.name.clone(), last_run: run, ms };
            namespaces::save(db, session, &row, &records)?;
        }
        if is_all_covered {
            namespaces::forget_times(db, session, id, run)?;
        }
    }
    Ok(())
}

fn add_results(records: &mut Records, namespace: &Namespace, run: i64) {
    let known = records.len();
    for (var, &(mark, ms)) in namespace.results.iter().filter(|(_, (mark, _))| *mark != Mark::NotRun) {
        match records.get_mut(var) {
            Some(record) => record.add(mark, run, ms),
            None => records.entry(var.clone()).or_default().add(mark, run, ms),
        }
    }
    // Where tests have new names in every run, each new one evicts the oldest that was seen once.
    let new = records.len() - known;
    let mut evictions = new.min(known.saturating_sub(1000 + 16 * new));
    records.retain(|_, record| {
        let is_evicted = evictions > 0 && record.last_run() < run && record.marks().eq([Mark::Passed]);
        evictions -= usize::from(is_evicted);
        !is_evicted && record.last_run() > run - KEPT_RUNS
    });
}

/// How long all of a namespace takes: a run of only some of its tests does not make it quicker.
fn time(records: &Records, namespace: &Namespace, run: i64) -> Option<f64> {
    let sum = |is_current: bool| {
        let chosen = records.values().filter(|record| (record.last_run() == run) == is_current);
        chosen.filter_map(|record| record.ms()).reduce(|sum, ms| sum + ms)
    };
    [namespace.ms.or_else(|| sum(true)), sum(false)].into_iter().flatten().reduce(|sum, ms| sum + ms)
}
