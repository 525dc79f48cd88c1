//! One run from start to end: its suites, their retries, and what is left to say afterwards.

use crate::adapter::Grain;
use crate::changed::{Changes, LeftOut};
use crate::engine::{Engine, Job};
use crate::given::GivenCommand;
use crate::select::{Criteria, Names, Selector};
use crate::suite::Suite;
use crate::{coverage, discover};
use anyhow::Result;
use protocol::{Note, Problem, Query, RunEnd, RunStart, SuiteError};
use std::sync::Mutex;

pub fn run(engine: &Engine) -> Result<()> {
    engine.emit(0, opening(&engine.query));
    let end = run_suites(engine).unwrap_or_else(|error| {
        engine.emit(0, SuiteError::from(error));
        RunEnd::default()
    });
    if engine.stop.is_interrupted() {
        engine.emit(0, SuiteError::new(Problem::Interrupted, "the run was interrupted"));
    }
    engine.emit(0, RunEnd { ms: Some(engine.elapsed_ms()), ..end });
    engine.close()
}

fn opening(query: &Query) -> RunStart {
    RunStart {
        root: Some(if query.command.is_empty() { &query.project } else { &query.cwd }.clone()),
        session: query.session.clone(),
        shard: query.shard,
        plan: query.shard.map(|_| plan_digest(query)),
        seed: query.seed,
        list: query.list || query.dry_run,
        fail_fast: query.fail_fast,
        flaky_fails: query.flaky_fails,
        ..RunStart::now()
    }
}

/// Covers what decides the split, and nothing that may differ between machines.
fn plan_digest(query: &Query) -> String {
    let relative = |path: &str| protocol::project::relative(path.as_ref(), query.project.as_ref());
    let paths: Vec<_> = query.paths.iter().map(|one| (relative(&one.path), one.line)).collect();
    let names =
        (&query.namespaces, &query.vars, &query.filters, &query.include, &query.exclude, &query.modules);
    let patterns = (&query.include_regexps, &query.exclude_regexps, &query.search, &query.framework);
    let text = serde_json::to_string(&(paths, names, patterns, &query.timings)).unwrap_or_default();
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()))
}

fn run_suites(engine: &Engine) -> Result<RunEnd> {
    let query = &engine.query;
    let (suites, unsupported) = if query.command.is_empty() {
        discover::suites(query)?
    } else {
        (vec![GivenCommand::suite(query)], None)
    };
    unsupported.into_iter().for_each(|note| engine.emit(0, note));
    if suites.is_empty() && !query.retest {
        engine.emit(
            0,
            Note::new(
                "no test suite was detected here; describe one in verdikt.toml, or use `verdikt run -- CMD`",
            ),
        );
    }
    let criteria = Criteria::new(query, &suites)?;
    let ends = Mutex::new(Vec::new());
    engine.in_parallel(suites.iter().collect(), |suite| {
        run_suite(engine, &criteria, suite).map(|end| ends.lock().unwrap().push(end))
    })?;
    let ends = ends.into_inner().unwrap();
    let stopped = engine.stop.is_set() || ends.iter().any(|end| end.has_given_up);
    let finished = ends.iter().all(|end| end.is_finished) && !stopped;
    let left_out = || ends.iter().map(|end| &end.left_out);
    let has_left_out = left_out().any(|left| left.is_everything || !left.namespaces.is_empty());
    // A name may only have seemed to match nothing because the run never got to it.
    if finished && !query.dry_run {
        let has_unseen_names = left_out().any(|left| left.is_everything && left.namespaces.is_empty());
        let names = (!has_unseen_names).then(|| criteria.unmatched_names());
        let places = (!has_left_out).then(|| criteria.unmatched_places());
        names.into_iter().chain(places).flatten().for_each(|error| engine.emit(0, error));
    }
    let split = criteria.split.as_ref().and_then(|split| split.digest());
    let nothing_to_do = query.retest || has_left_out || split.is_some();
    Ok(RunEnd { ms: None, nothing_to_do, split: split.filter(|_| finished), stopped })
}

struct SuiteEnd {
    is_finished: bool,
    has_given_up: bool,
    /// By `--changed`.
    left_out: LeftOut,
}

fn run_suite(engine: &Engine, criteria: &Criteria, suite: &Suite) -> Result<SuiteEnd> {
    let query = &engine.query;
    std::thread::scope(|scope| {
        let mut changes = Changes::survey(scope, query, suite, criteria.suites);
        let left_out = changes.left_out()?;
        let job = Job::new(engine, suite, Selector::new(criteria, suite, left_out.namespaces.clone()), 0);
        if left_out.is_everything {
            // The adapter will not be there to say that they exist.
            left_out.namespaces.iter().for_each(|ns| _ = job.selector.wants_namespace(ns, None));
        }
        let is_selected = job.selector.wants_suite() && !left_out.is_everything;
        let is_wanted = is_selected && suite.root.is_dir();
        let mut is_finished = !is_wanted || pass(&job);
        let mut failed = job.ledger.lock().unwrap().failed.clone();
        for attempt in 1..=query.retries {
            if !is_finished || failed.is_empty() || suite.traits().grain == Grain::Suite {
                break;
            }
            let retry = Job::new(engine, suite, job.selector.narrowed_to(Names::of_ids(failed)), attempt);
            is_finished = pass(&retry);
            failed = retry.ledger.lock().unwrap().failed.clone();
        }
        changes.hurry();
        let is_real = !query.list && !query.dry_run;
        let has_given_up = job.ledger.lock().unwrap().has_given_up;
        let is_cut_short = job.is_stopped() || has_given_up;
        if is_real && is_cut_short && is_wanted {
            coverage::report_prevented(&job);
        } else if is_real && !is_cut_short {
            if is_selected {
                coverage::report_covered(&job, is_finished);
            }
            changes.report(&job, is_wanted);
        }
        if query.fail_fast && !failed.is_empty() {
            engine.stop.halt();
        }
        Ok(SuiteEnd { is_finished, has_given_up, left_out })
    })
}

/// Returns whether the pass ran to its end.
fn pass(job: &Job) -> bool {
    if !job.is_stopped()
        && let Err(error) = job.suite.adapter.run(job)
        && !job.is_stopped()
    {
        job.emit(SuiteError::from(error));
    }
    let ledger = job.ledger.lock().unwrap();
    !ledger.has_errors
        && !ledger.has_given_up
        && !job.is_stopped()
        && (job.query.list || ledger.ended >= ledger.planned)
}
