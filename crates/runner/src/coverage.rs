//! What a run says of its own reach, by which the store keeps track of what is outstanding.

use crate::engine::Job;
use protocol::{Covered, Note, Prevented, Target, test_id};

/// Names what a stopped run never planned, and so cannot report as not run.
pub fn report_prevented(job: &Job) {
    if is_still_due(job) {
        return;
    }
    let wanted = job.selector.wanted();
    let ledger = job.ledger.lock().unwrap();
    let was_collecting = ledger.ended == 0 && (ledger.has_given_up || job.selector.is_whole_suite());
    let knows_nothing = ledger.planned == 0 && (wanted.is_empty() || was_collecting);
    let unreached: Vec<String> = wanted.difference(&ledger.reached).cloned().collect();
    drop(ledger);
    if knows_nothing {
        report_unstarted(job);
    }
    for ns in unreached {
        job.emit(Prevented { ns: Some(ns), var: None });
    }
}

/// A part of the suite never began, so only a run of all of it is sure to take in what was selected.
pub fn report_unstarted(job: &Job) {
    if !is_still_due(job) && !job.selector.has_found_its_names() {
        job.emit(Prevented::default());
    }
}

/// All that a retest or `--changed` does not reach is still due the next time.
fn is_still_due(job: &Job) -> bool {
    job.query.retest || job.query.changed.is_some()
}

/// Names what this run selected all of.
pub fn report_covered(job: &Job, is_finished: bool) {
    let query = job.query;
    let is_narrowed = !query.selects_only_by_the_past();
    let ours = query.outstanding.iter().filter(|target| !is_narrowed && target.suite == job.suite.id);
    // A test that failed with other arguments may be missing only for that reason.
    let args = job.given_args();
    let (sought, others): (Vec<&Target>, _) = ours.partition(|target| target.args == args);
    sought.iter().for_each(|target| job.emit(Covered { ns: target.ns.clone(), var: target.var.clone() }));
    if query.retest && is_finished {
        note_missing(job, &sought, "no longer found, and so no longer outstanding");
        note_missing(job, &others, "still outstanding, from a run with another --arg");
    }
    if job.selector.is_whole_suite() {
        job.emit(Covered::default());
    } else {
        let ran = job.ledger.lock().unwrap().namespaces.clone();
        let whole = ran.into_iter().filter(|ns| job.selector.is_whole(ns));
        whole.for_each(|ns| job.emit(Covered { ns: Some(ns), var: None }));
    }
}

fn note_missing(job: &Job, targets: &[&Target], fate: &str) {
    let ids = targets.iter().filter_map(|target| Some(test_id(target.ns.as_ref()?, target.var.as_ref()?)));
    let missing: Vec<String> = ids.filter(|id| !job.ledger.lock().unwrap().retested.contains(id)).collect();
    match missing.as_slice() {
        [] => {}
        [id] => job.emit(Note::new(format!("{} is {fate}", job.suite.shown(id)))),
        [id, rest @ ..] => {
            job.emit(Note::new(format!("{} and {} more are {fate}", job.suite.shown(id), rest.len())))
        }
    }
}
