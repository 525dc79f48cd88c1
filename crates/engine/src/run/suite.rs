//! One suite's part of a run: its first pass, its retries, and what is left to say afterwards.

use super::outstanding;
use super::pass::Pass;
use crate::adapter::{Suite, Unit};
use crate::changed::{Changes, LeftOut};
use crate::context::Context;
use crate::select::{Criteria, Names, Selector};
use anyhow::Result;

pub struct SuiteEnd {
    pub is_finished: bool,
    pub has_bailed: bool,
    /// By `--changed`.
    pub left_out: LeftOut,
}

pub fn run(context: &Context, criteria: &Criteria, suite: &Suite) -> Result<SuiteEnd> {
    let query = &context.query;
    std::thread::scope(|scope| {
        let mut changes = Changes::survey(scope, query, suite, criteria.suites);
        let left_out = changes.left_out()?;
        let pass = Pass::new(context, suite, Selector::new(criteria, suite, left_out.namespaces.clone()), 0);
        if left_out.is_everything {
            // The adapter will not be there to say that they exist.
            left_out.namespaces.iter().for_each(|ns| _ = pass.selector.wants_namespace(ns, &[]));
        }
        let is_selected = pass.selector.wants_suite() && !left_out.is_everything;
        let is_wanted = is_selected && suite.root.is_dir();
        let mut is_finished = !is_wanted || pass.run();
        let mut failed = pass.ledger().failed.clone();
        for attempt in 1..=query.retries {
            if !is_finished || failed.is_empty() || suite.description().unit == Unit::Suite {
                break;
            }
            let retry = Pass::new(context, suite, pass.selector.narrowed_to(Names::of_ids(failed)), attempt);
            is_finished = retry.run();
            failed = retry.ledger().failed.clone();
        }
        changes.end_tests();
        let is_real = !query.list && !query.dry_run;
        let has_bailed = pass.ledger().has_bailed;
        let is_cut_short = pass.is_stopped() || has_bailed;
        if is_real && is_cut_short && is_wanted {
            outstanding::report_prevented(&pass);
        } else if is_real && !is_cut_short {
            if is_selected {
                outstanding::report_covered(&pass, is_finished);
            }
            report_inputs(&pass, changes, is_wanted);
        }
        if query.fail_fast && !failed.is_empty() {
            context.stop.halt();
        }
        Ok(SuiteEnd { is_finished, has_bailed, left_out })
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
