//! One suite's part of a run: its first pass, those that follow, and what is left to say afterwards.

use super::ledger::Ledger;
use super::pass::Pass;
use super::{outstanding, reruns};
use crate::adapter::{Step, Suite};
use crate::changed::{self, Changes, LeftOut, Ran, Trees};
use crate::context::Context;
use crate::select::{Criteria, Selector};
use anyhow::Result;
use protocol::{Sources, SuiteError};
use std::collections::HashSet;

pub struct SuiteEnd<'a> {
    pub suite: &'a Suite,
    pub is_finished: bool,
    pub has_bailed: bool,
    pub has_failures: bool,
    /// These two are as in the [`Ledger`].
    pub passed_step: Option<Step>,
    pub is_status_obscured: bool,
    /// By `--changed`.
    pub left_out: LeftOut,
    /// What it is to know next time, if the suite ran to its end.
    pub passed: Option<(Changes<'a>, Ran)>,
    /// The digest of its source files, where that was needed.
    pub sources: Option<String>,
    /// Why it could not run, if it may have none of the tests that the user named.
    pub bystander_errors: Vec<SuiteError>,
}

/// Unless `has_tests_to_run`, only a step of it is wanted.
pub fn run<'a>(
    context: &'a Context,
    criteria: &Criteria<'a>,
    trees: &'a Trees<'a>,
    suite: &'a Suite,
    has_tests_to_run: bool,
) -> Result<SuiteEnd<'a>> {
    let query = &context.query;
    let selector = || Selector::new(criteria, suite);
    let records = changed::records(query, suite) && !query.list;
    let is_built =
        !(records && suite.description().builds_first && has_tests_to_run && selector().wants_suite())
            || Pass::of_suite(context, criteria, suite).build();
    let (changes, digest) = (Changes::new(query, suite, criteria.suites, trees), changed::Sources::default());
    let left_out = if is_built { changes.left_out()? } else { LeftOut::default() };
    // What a REPL runs need not be what is saved, so its results say nothing of the files.
    let is_in_repl = suite.is_in_repl(query);
    let (end, ran) = std::thread::scope(|scope| {
        scope.spawn(|| {
            if is_in_repl && query.shard.is_none() {
                return digest.give_up();
            }
            match query.command.is_empty() && !query.dry_run && !query.list {
                true => digest.read(query, suite),
                false => digest.give_up(),
            }
            changes.survey();
        });
        let selector = selector().without(left_out.clone());
        let earlier = reruns::first(query, &suite.id, &selector, digest.clone());
        let pass = Pass::new(context, suite, selector, earlier);
        pass.ledger().observed = records.then(Default::default);
        if left_out.is_everything {
            // The adapter will not be there to say that they exist.
            left_out.namespaces.iter().for_each(|ns| _ = pass.selector.wants_namespace(ns, &[]));
        }
        let is_selected = has_tests_to_run && pass.selector.wants_suite() && !left_out.is_everything;
        let is_wanted = is_selected && suite.root.is_dir();
        let is_real = !query.list && !query.dry_run;
        let mut is_finished = !is_wanted || pass.run();
        if is_wanted && is_real {
            is_finished &= reruns::widen(&pass);
            is_finished = is_finished && reruns::retry(&pass);
        }
        let (has_failures, has_bailed) = {
            let ledger = pass.ledger();
            (!ledger.failed.is_empty(), ledger.has_bailed)
        };
        let sources = (has_failures || query.shard.is_some()).then(|| digest.wait().cloned()).flatten();
        if let Some(digest) = sources.clone().filter(|_| has_failures && !is_in_repl) {
            pass.emit(Sources { digest });
        }
        digest.give_up();
        let is_cut_short = pass.is_stopped() || has_bailed;
        let mut ran = None;
        if is_real && is_cut_short && is_wanted {
            outstanding::report_prevented(&pass);
        } else if is_real && !is_cut_short {
            if is_selected {
                outstanding::report_covered(&pass);
            }
            if is_wanted && is_finished && query.retest {
                outstanding::report_still_failing(&pass);
            }
            ran = Some(what_ran(&pass, is_finished));
            ran.iter().flat_map(|ran| changes.explain(&left_out, ran)).for_each(|event| pass.emit(event));
            // The digests hold `--arg`, and a retest may have used other arguments.
            ran.take_if(|_| !is_wanted || is_in_repl || pass.given_args() != query.args);
        }
        if query.fail_fast && has_failures {
            context.stop.halt();
        }
        let Ledger { bystander_errors, passed_step, is_status_obscured, .. } =
            std::mem::take(&mut *pass.ledger());
        let end = SuiteEnd {
            suite,
            is_finished,
            has_bailed,
            has_failures,
            passed_step,
            is_status_obscured,
            left_out,
            sources,
            bystander_errors,
            passed: None,
        };
        (end, ran)
    });
    Ok(SuiteEnd { passed: ran.map(|ran| (changes, ran)), ..end })
}

fn what_ran(pass: &Pass, is_finished: bool) -> Ran {
    let (selector, mut ledger) = (&pass.selector, pass.ledger());
    let has_all_results = ledger.ended >= ledger.planned && ledger.held.is_empty();
    // One that was wanted whole and gave no result has no tests.
    let names: HashSet<String> = selector.wanted().into_iter().chain(ledger.namespaces.clone()).collect();
    let is_complete = |ns: &String| has_all_results && selector.is_whole_but_for_unchanged(ns);
    Ran {
        namespaces: names.iter().map(|ns| (ns.clone(), is_complete(ns))).collect(),
        whole: names.into_iter().filter(|ns| selector.is_whole(ns)).collect(),
        gone: selector.take_gone(),
        with_errors: ledger.errors.iter().flatten().cloned().collect(),
        is_whole: selector.is_whole_suite(),
        has_found_all: is_finished && !pass.query.retest && selector.within(None).is_whole_suite(),
        observed: ledger.observed.take().unwrap_or_default(),
    }
}

/// Tells the store what has passed, once no suite will write any more files.
pub fn remember(context: &Context, criteria: &Criteria, end: &mut SuiteEnd) {
    let events = end.passed.take().map(|(changes, ran)| changes.remember(&ran)).unwrap_or_default();
    if !events.is_empty() {
        let pass = Pass::of_suite(context, criteria, end.suite);
        events.into_iter().for_each(|event| pass.emit(event));
    }
}
