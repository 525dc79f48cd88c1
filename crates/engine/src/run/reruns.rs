//! The passes that follow a suite's first: wider ones, where a part cannot speak for itself, and retries.

use super::earlier::Earlier;
use super::outstanding::{id_of, some_of, targets};
use super::pass::Pass;
use crate::adapter::{Unit, WHOLE_SUITE, stands_for_namespace};
use crate::changed::Sources;
use crate::select::Selector;
use protocol::{Note, Query, SuiteId, TestEnd};
use std::collections::HashSet;

/// What the first pass is to know of earlier runs.
pub fn first(query: &Query, suite: &SuiteId, selector: &Selector, sources: Sources) -> Earlier {
    // The terminal explains a pass without an edit, and a second run would stop at each breakpoint again.
    let may_doubt = !selector.is_whole_suite() && !query.interactive;
    let ours = query.outstanding.iter().filter(|target| target.suite == *suite && may_doubt);
    let tests = ours.filter(|target| target.ns.as_deref() != Some(WHOLE_SUITE));
    let failed_on = tests.filter_map(|target| Some((id_of(target), target.failed_on.clone()?)));
    Earlier { failed_on: failed_on.collect(), sources, ..Earlier::default() }
}

/// Runs the namespace, and then the suite, of each outstanding test that was not found, or that passed
/// although nothing was edited. All results are added to the ledger of the first pass.
pub fn widen(first: &Pass) -> bool {
    let (mut ran_whole, mut is_finished) = (whole_namespaces(first), true);
    loop {
        let (doubtful, missing) = (take_doubtful(first), missing(first));
        let is_cut = first.is_stopped() || first.ledger().has_bailed || first.ledger().errors.contains(&None);
        if is_cut || doubtful.is_empty() && missing.is_empty() {
            return is_finished;
        }
        let is_gone = |ns: &String| ran_whole.contains(ns) && !has_results(first, ns) || ns == WHOLE_SUITE;
        let namespaces: HashSet<String> = missing
            .iter()
            .map(|(ns, _)| ns)
            .filter(|ns| !ran_whole.contains(*ns))
            .chain(doubtful.iter().map(|test| &test.ns))
            .cloned()
            .collect();
        let needs_suite = missing.iter().any(|(ns, _)| is_gone(ns))
            || doubtful.iter().any(|test| ran_whole.contains(&test.ns));
        if namespaces.is_empty() && !needs_suite {
            return is_finished;
        }
        note_reasons(first, &doubtful, &missing, if needs_suite { "suite" } else { "namespace" });
        let ledger = first.ledger();
        let earlier = Earlier {
            reported: ledger.reported.clone(),
            failed: ledger.failed.iter().cloned().collect(),
            planned: doubtful.iter().map(TestEnd::id).collect(),
            failed_on: if needs_suite { Default::default() } else { first.earlier.failed_on.clone() },
            ..first.earlier.clone()
        };
        drop(ledger);
        let selector = first.selector.within((!needs_suite).then(|| namespaces.clone()));
        let wider = Pass::new(first.context, first.suite, selector, earlier);
        is_finished &= wider.run();
        first.ledger().add(std::mem::take(&mut wider.ledger()));
        if needs_suite {
            return is_finished;
        }
        ran_whole.extend(namespaces);
    }
}

/// Runs the namespaces of the failed tests again, up to `--retries` times. A failure that needs its
/// neighbours then fails again. Returns whether the last try got to its end.
pub fn retry(first: &Pass) -> bool {
    for attempt in 1..=first.query.retries {
        let mut ledger = first.ledger();
        if ledger.retryable.is_empty() || first.suite.description().unit == Unit::Suite {
            break;
        }
        let (failed, own_retries) = (ledger.failed.iter().cloned().collect(), ledger.own_retries.clone());
        let earlier = Earlier { attempt, failed, own_retries, ..Earlier::default() };
        let namespaces = std::mem::take(&mut ledger.retryable);
        let needs_suite = ledger.is_unchecked && first.selector.is_whole_suite();
        let selector = first.selector.within((!needs_suite).then_some(namespaces));
        drop(ledger);
        let retry = Pass::new(first.context, first.suite, selector, earlier);
        let is_finished = retry.run();
        first.ledger().supersede(std::mem::take(&mut retry.ledger()));
        if !is_finished {
            return false;
        }
    }
    true
}

fn whole_namespaces(pass: &Pass) -> HashSet<String> {
    let outstanding = pass.query.outstanding.iter().filter(|target| target.suite == pass.suite.id);
    outstanding.filter_map(|target| target.ns.clone()).filter(|ns| pass.selector.is_whole(ns)).collect()
}

fn has_results(pass: &Pass, ns: &str) -> bool {
    pass.ledger().namespaces.contains(ns)
}

/// One whose namesake has failed leaves no doubt, and is reported.
fn take_doubtful(pass: &Pass) -> Vec<TestEnd> {
    let mut doubtful = std::mem::take(&mut pass.ledger().doubtful);
    let settled: Vec<TestEnd> =
        doubtful.extract_if(.., |test| pass.ledger().failed.contains(&test.id())).collect();
    settled.into_iter().for_each(|test| pass.emit(test));
    pass.ledger().namespaces.extend(doubtful.iter().map(|test| test.ns.clone()));
    pass.ledger().held.extend(doubtful.iter().map(TestEnd::id));
    doubtful
}

/// The namespace and the id of each outstanding test or namespace that has given no result.
fn missing(pass: &Pass) -> Vec<(String, String)> {
    let (sought, ledger) = (targets(pass).0, pass.ledger());
    let is_missing = |ns: &String, var: &Option<String>, id: &String| match var {
        _ if ledger.errors.contains(&Some(ns.clone())) || pass.selector.is_whole_suite() => false,
        Some(_) => !ledger.reported.contains(id) && !ledger.held.contains(id),
        // A namespace that was only prevented may well have no tests.
        None => {
            !ledger.namespaces.contains(ns)
                && !ledger.reached.contains(ns)
                && !pass.selector.wanted().contains(ns)
        }
    };
    let named =
        sought.into_iter().filter_map(|target| Some((target.ns.clone()?, &target.var, id_of(target))));
    named.filter(|(ns, var, id)| is_missing(ns, var, id)).map(|(ns, _, id)| (ns, id)).collect()
}

fn note_reasons(pass: &Pass, doubtful: &[TestEnd], missing: &[(String, String)], wider: &str) {
    let is_test =
        |(ns, id): &&(String, String)| !stands_for_namespace(id.get(ns.len() + 1..).unwrap_or_default());
    let reasons = [
        (doubtful.iter().map(TestEnd::id).collect::<Vec<_>>(), "passed although no source was edited"),
        (missing.iter().filter(is_test).map(|(_, id)| id.clone()).collect(), "could not be found"),
    ];
    for (ids, reason) in reasons {
        if let Some(tests) = some_of(pass, &ids) {
            pass.emit(Note::new(format!("{tests} {reason}, so the whole {wider} ran")));
        }
    }
}
