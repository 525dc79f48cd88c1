//! One suite's part of a run: its first pass, those that follow, and what is left to say afterwards.

use super::ledger::Ledger;
use super::pass::Pass;
use super::{outstanding, reruns};
use crate::adapter::{Step, Suite};
use crate::changed::{Changes, LeftOut};
use crate::context::Context;
use crate::select::{Criteria, Selector};
use anyhow::Result;
use protocol::{Sources, SuiteError};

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
    /// The digest of its source files, where that was needed.
    pub sources: Option<String>,
    /// Why it could not run, if it may have none of the tests that the user named.
    pub bystander_errors: Vec<SuiteError>,
}

/// Unless `has_tests_to_run`, only a step of it is wanted.
pub fn run<'a>(
    context: &Context,
    criteria: &Criteria,
    suite: &'a Suite,
    has_tests_to_run: bool,
) -> Result<SuiteEnd<'a>> {
    let query = &context.query;
    std::thread::scope(|scope| {
        let mut changes = Changes::survey(scope, query, suite, criteria.suites);
        let left_out = changes.left_out()?;
        let selector = Selector::new(criteria, suite, left_out.namespaces.clone());
        let earlier = reruns::first(query, &suite.id, &selector, changes.sources());
        let pass = Pass::new(context, suite, selector, earlier);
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
        let sources =
            (has_failures || query.shard.is_some()).then(|| changes.sources().wait().cloned()).flatten();
        if let Some(digest) = sources.clone().filter(|_| has_failures) {
            pass.emit(Sources { digest });
        }
        changes.end_tests();
        let is_cut_short = pass.is_stopped() || has_bailed;
        if is_real && is_cut_short && is_wanted {
            outstanding::report_prevented(&pass);
        } else if is_real && !is_cut_short {
            if is_selected {
                outstanding::report_covered(&pass);
            }
            if is_wanted && is_finished && query.retest {
                outstanding::report_unmended(&pass);
            }
            report_inputs(&pass, changes, is_wanted);
        }
        if query.fail_fast && has_failures {
            context.stop.halt();
        }
        let Ledger { bystander_errors, passed_step, is_status_obscured, .. } =
            std::mem::take(&mut *pass.ledger());
        Ok(SuiteEnd {
            suite,
            is_finished,
            has_bailed,
            has_failures,
            passed_step,
            is_status_obscured,
            left_out,
            sources,
            bystander_errors,
        })
    })
}

fn report_inputs(pass: &Pass, changes: Changes, has_run: bool) {
    // The digests hold `--arg`, and a retest may have used other arguments.
    let is_as_surveyed = has_run && pass.given_args() == pass.query.args;
    let (ran, wanted) = (pass.ledger().namespaces.clone(), pass.selector.wanted());
    let ran_whole = |ns: Option<&str>| match ns {
        // One that was wanted whole and gave no result has no tests.
        Some(ns) => pass.selector.is_whole(ns) && (ran.contains(ns) || wanted.contains(ns)),
        None => pass.selector.is_whole_suite(),
    };
    changes.report(|ns| is_as_surveyed && ran_whole(ns)).into_iter().for_each(|event| pass.emit(event));
}
