//! The events by which the store keeps track of what is outstanding: what a run covered, and what it
//! was prevented from running.

use super::pass::Pass;
use super::progress::Progress;
use crate::adapter::{Fit, Part, Work, is_within};
use protocol::{Covered, Prevented, Problem, SuiteError, Target, test_id};
use std::collections::HashSet;

/// Names what a stopped run never planned, and so cannot report as not run.
pub fn report_prevented(pass: &Pass) {
    if is_still_due(pass) {
        return;
    }
    let wanted = pass.selector.wanted();
    let ledger = pass.ledger();
    let was_collecting = ledger.ended == 0 && (ledger.has_bailed || pass.selector.is_whole_suite());
    let knows_nothing = ledger.planned == 0 && (wanted.is_empty() || was_collecting);
    let unreached: Vec<String> = wanted.difference(&ledger.reached).cloned().collect();
    drop(ledger);
    if knows_nothing {
        report_unstarted(pass);
    }
    for ns in unreached {
        pass.emit(Prevented { ns: Some(ns), var: None });
    }
}

/// Names what may hold tests that a tool left out without a word when it stopped. `has_bailed` says that
/// it did so by itself, and then it may have called those tests skipped.
pub fn report_stopped(pass: &Pass, works: &[Work], progress: &Progress, has_bailed: bool) {
    for Part { ns, tests, subtests, .. } in works.iter().flat_map(|work| &work.parts) {
        let prevent = |var: Option<&String>| pass.emit(Prevented { ns: Some(ns.clone()), var: var.cloned() });
        let has_skips = has_bailed && progress.with_skips.contains(ns);
        let is_cut = !progress.finished_namespaces.contains(ns) || progress.with_failures.contains(ns);
        let Some(tests) = tests.as_ref().filter(|_| !has_skips) else {
            if is_cut || has_skips {
                prevent(None);
            }
            continue;
        };
        // The parser reports a planned test without any result. One with subtests may have more.
        let results = progress.results_in(ns);
        let is_finished = |var: &str| {
            let id = test_id(ns, var);
            let has_failed_subtest = progress.failed.iter().any(|failed| is_within(failed, &id));
            results.contains(var) || progress.finished_tests.contains(&id) && !has_failed_subtest
        };
        let parents: HashSet<&str> = results.iter().filter_map(|var| var.split(['/', '[']).next()).collect();
        let begun = tests.iter().map(|test| &test.var).filter(|var| parents.contains(var.as_str()));
        let unplanned =
            subtests.iter().map(|one| if one.fit == Fit::Whole { &one.name } else { &one.parent });
        begun.chain(unplanned).filter(|var| !is_finished(var)).for_each(|var| prevent(Some(var)));
    }
}

/// A part of the suite never began, so only a run of all of it is sure to take in what was selected.
pub fn report_unstarted(pass: &Pass) {
    if !is_still_due(pass) && !pass.selector.has_found_its_names() {
        pass.emit(Prevented::default());
    }
}

/// All that a retest or `--changed` does not reach is still due the next time.
fn is_still_due(pass: &Pass) -> bool {
    pass.query.retest || pass.query.changed.is_some()
}

/// What is outstanding in the suite and sought by this run, and what failed with another `--arg` and
/// may be missing only for that reason.
pub fn targets<'a>(pass: &Pass<'a>) -> (Vec<&'a Target>, Vec<&'a Target>) {
    let is_narrowed = !pass.query.selects_only_by_the_past();
    let ours = pass.query.outstanding.iter().filter(|target| !is_narrowed && target.suite == pass.suite.id);
    ours.partition(|target| target.args == pass.given_args())
}

/// Names what this run selected all of.
pub fn report_covered(pass: &Pass) {
    for target in targets(pass).0 {
        pass.emit(Covered { ns: target.ns.clone(), var: target.var.clone() });
    }
    if pass.selector.is_whole_suite() {
        pass.emit(Covered::default());
    } else {
        let ran = pass.ledger().namespaces.clone();
        let whole = ran.into_iter().filter(|ns| pass.selector.is_whole(ns));
        whole.for_each(|ns| pass.emit(Covered { ns: Some(ns), var: None }));
    }
}

/// A retest must not look like a success while failures stay outstanding. The errors belong to no suite,
/// so that they change nothing in the store.
pub fn report_still_failing(pass: &Pass) {
    let (sought, others) = targets(pass);
    let ledger = pass.ledger();
    let complain = |ids: Vec<String>, what: &str| {
        let message = format!("{} {what}", some_of(pass, &ids)?);
        pass.context.emit(0, SuiteError::new(Problem::Other, message));
        Some(())
    };
    let failures = sought.into_iter().filter(|target| target.var.is_some() && !target.not_run);
    let skipped = failures.map(id_of).filter(|id| ledger.skipped.contains(id) && !ledger.failed.contains(id));
    complain(
        skipped.collect(),
        "failed before and was now skipped: only a pass, or a green run of everything, clears that",
    );
    let tests = others.into_iter().filter(|target| target.var.is_some());
    let missing = tests.map(id_of).filter(|id| !ledger.reported.contains(id));
    complain(missing.collect(), "failed with another --arg, and did not run now: retest again");
}

pub fn id_of(target: &Target) -> String {
    test_id(target.ns.as_deref().unwrap_or_default(), target.var.as_deref().unwrap_or_default())
}

/// `a/b`, or `a/b and 2 more`.
pub fn some_of(pass: &Pass, ids: &[String]) -> Option<String> {
    let first = pass.suite.shown(ids.first()?);
    Some(if ids.len() == 1 { first } else { format!("{first} and {} more", ids.len() - 1) })
}
