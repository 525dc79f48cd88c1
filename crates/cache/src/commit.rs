//! Writing a run and all that follows from it, in one transaction.

use crate::archive::Archive;
use crate::ledger::{self, Mark, Records};
use crate::prune::KEPT_RUNS;
use crate::store::{self, Store};
use crate::tally::{Namespace, Tally};
use crate::{outstanding, passed, runs, scope};
use anyhow::Result;
use rusqlite::{Transaction, TransactionBehavior};

/// Returns the run's number. `read_at` is the store's revision before the tally read from it.
pub fn run(
    store: &Store,
    read_at: Option<store::Revision>,
    tally: &mut Tally,
    archive: &Archive,
) -> Result<i64> {
    let db = Transaction::new_unchecked(&store.db, TransactionBehavior::Immediate)?;
    // A newer release may have come by while the tests ran.
    store::version(&db)?;
    let is_unchanged = read_at == Some(store.revision()?);
    let session = tally.session().to_owned();
    let run = runs::add(&db, &session, &tally.run, archive.bytes())?;
    archive.save(&db, run)?;
    outstanding::update(&db, tally)?;
    passed::update(&db, tally)?;
    for (id, suite) in &mut tally.suites {
        let is_all_covered = suite.covered.contains(&scope::of(id, None, None));
        for (ns, namespace) in &mut suite.namespaces {
            let scope = scope::of(id, Some(ns), None);
            let mut records = match namespace.past.take() {
                Some(past) if is_unchanged => past,
                _ => ledger::records(&db, &session, &scope)?,
            };
            add_results(&mut records, namespace, run);
            let is_whole =
                !namespace.results.is_empty() && (is_all_covered || suite.covered.contains(&scope));
            let ms = time(&records, namespace, run, is_whole);
            let row = ledger::Namespace { scope, name: namespace.name.clone(), last_run: run, ms };
            ledger::save(&db, &session, &row, &records)?;
        }
    }
    db.commit()?;
    Ok(run)
}

fn add_results(records: &mut Records, namespace: &Namespace, run: i64) {
    for (var, &(mark, ms)) in namespace.results.iter().filter(|(_, (mark, _))| *mark != Mark::NotRun) {
        match records.get_mut(var) {
            Some(record) => record.add(mark, run, ms),
            None => records.entry(var.clone()).or_default().add(mark, run, ms),
        }
    }
    records.retain(|_, record| record.last_run() > run - KEPT_RUNS);
}

/// How long all of a namespace takes: a run of only some of its tests does not make it quicker.
fn time(records: &Records, namespace: &Namespace, run: i64, is_whole: bool) -> Option<f64> {
    let sum = |is_current: bool| {
        let chosen = records.values().filter(|record| (record.last_run() == run) == is_current);
        chosen.filter_map(|record| record.ms()).reduce(|sum, ms| sum + ms)
    };
    let parts = [namespace.ms.or_else(|| sum(true)), sum(false).filter(|_| !is_whole)];
    parts.into_iter().flatten().reduce(|sum, ms| sum + ms)
}
