//! One run from start to end.
//!
//! Each [`suite`] gets one or more [`pass`]es. A pass [`plan`]s the work, and runs it in a [`series`] of
//! processes, each of which has a [`follower`].

mod conversation;
mod earlier;
mod echo;
mod ending;
mod expected;
mod failure;
mod follower;
mod ledger;
mod names;
mod output;
mod outstanding;
mod pass;
mod plan;
mod progress;
mod reruns;
mod series;
mod steps;
mod stopwatch;
mod suite;
mod tries;

use crate::adapter::Suite;
use crate::changed::Trees;
use crate::context::{Context, in_parallel};
use crate::process::Stop;
use crate::select::Criteria;
use crate::stamp::digest;
use anyhow::{Result, ensure};
use pass::Pass;
use protocol::stream::Writer;
use protocol::{Body, Note, Problem, Query, RunEnd, RunStart, SuiteError, SuiteId};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use suite::SuiteEnd;

/// What the search for a query's suites came to.
#[derive(Default)]
pub struct Found {
    pub suites: Vec<Suite>,
    /// Notes and errors that belong to no suite.
    pub remarks: Vec<Body>,
    /// The extensions of every framework's files, whether or not it has a suite here.
    pub extensions: Vec<&'static str>,
    /// Gives an error for the tests that no suite runs. If the run has finished, it gets the files that
    /// were seen as namespaces.
    pub audit: Option<Audit>,
}

pub type Audit = Box<dyn FnOnce(&[Suite], Option<&[PathBuf]>) -> Vec<SuiteError>>;

/// Runs the query on the suites that `find` gives, and writes all the events of the run.
pub fn run(
    query: Query,
    output: Writer,
    stop: Arc<Stop>,
    find: impl FnOnce(&Query) -> Result<Found>,
) -> Result<()> {
    let mut context = Context::new(with_implications(query), output, stop);
    context.emit(0, opening(&context.query));
    let project = PathBuf::from(&context.query.project);
    let commit = std::thread::spawn(move || host::git::commit(&project));
    let end =
        find(&context.query).and_then(|found| run_suites(&mut context, found)).unwrap_or_else(|error| {
            context.emit(0, SuiteError::from(error));
            RunEnd::default()
        });
    let is_interrupted = context.stop.is_interrupted();
    if is_interrupted {
        context.emit(0, SuiteError::new(Problem::Interrupted, "the run was interrupted"));
    }
    let (ms, commit) = (Some(context.elapsed_ms()), commit.join().ok().flatten());
    context.emit(0, RunEnd { ms, commit, cancelled: is_interrupted && context.query.watching, ..end });
    context.close()
}

/// A person at a debugger needs one process at a time, started on the terminal, and no timeout.
fn with_implications(query: Query) -> Query {
    match query.interactive {
        _ if query.list || query.dry_run => Query { interactive: false, no_capture: false, ..query },
        true => Query { no_capture: true, jobs: Some(1), cold: true, timeout: None, ..query },
        false => query,
    }
}

fn opening(query: &Query) -> RunStart {
    let timeout = query.timeout.map(|seconds| format!("--timeout={seconds}"));
    let added = query.flags.0.iter().map(|(name, value)| format!("--{name}={value}"));
    // An editor's session cannot be entered again from a command line.
    let repl = query.repl.iter().filter(|repl| repl.session.is_none()).flat_map(|repl| {
        let address = repl.address.as_ref().map_or("--repl".into(), |address| format!("--repl={address}"));
        [address].into_iter().chain(repl.build.iter().map(|build| format!("--repl-build={build}")))
    });
    RunStart {
        root: Some(if query.command.is_empty() { &query.project } else { &query.cwd }.clone()),
        session: query.session.clone(),
        shard: query.shard,
        plan: query.shard.map(|_| plan_digest(query)),
        seed: query.seed,
        flags: timeout.into_iter().chain(added).chain(repl).collect(),
        no_capture: query.no_capture,
        command: query
            .command
            .iter()
            .chain(query.args.iter().filter(|_| !query.command.is_empty()))
            .cloned()
            .collect(),
        from: query.from.clone(),
        list: query.list || query.dry_run,
        fail_fast: query.fail_fast,
        flaky_fails: query.flaky_fails,
        ..RunStart::now()
    }
}

/// Covers what decides the split, and nothing that may differ between machines.
fn plan_digest(query: &Query) -> String {
    let relative = |path: &str| host::project::relative(path.as_ref(), query.project.as_ref());
    let paths: Vec<_> = query.paths.iter().map(|one| (relative(&one.path), one.line, &one.name)).collect();
    let names =
        (&query.namespaces, &query.vars, &query.filters, &query.include, &query.exclude, &query.modules);
    let patterns = (&query.include_regexps, &query.exclude_regexps, &query.search, &query.framework);
    let text = serde_json::to_string(&(paths, names, patterns, &query.timings)).unwrap_or_default();
    digest(text)
}

fn run_suites(
    context: &mut Context,
    Found { mut suites, remarks, extensions, audit }: Found,
) -> Result<RunEnd> {
    steps::retest_if_named(&mut context.query, &mut suites);
    let failed_steps = steps::take_outstanding(&mut context.query);
    let (context, query) = (&*context, &context.query);
    remarks.into_iter().for_each(|remark| context.emit(0, remark));
    ensure!(
        query.repl.is_none() || query.retest || suites.iter().any(|suite| suite.is_in_repl(query)),
        "none of the selected suites can run in a REPL: leave out --repl"
    );
    let criteria = Criteria::new(query, &suites, &extensions)?;
    let trees = Trees::new(query, &extensions);
    let ends = Mutex::new(Vec::new());
    in_parallel(suites.iter().collect(), context.jobs(), |suite| {
        let has_only_a_step = query.retest
            && failed_steps.contains_key(&suite.id)
            && query.outstanding.iter().all(|target| target.suite != suite.id);
        suite::run(context, &criteria, &trees, suite, !has_only_a_step)
            .map(|end| ends.lock().unwrap().push(end))
    })?;
    let mut ends = ends.into_inner().unwrap();
    if ends.iter().all(|end| end.is_finished && !end.has_failures) {
        for end in ends.iter().take_while(|_| !context.stop.is_set()) {
            steps::finish(context, &criteria, end, failed_steps.get(&end.suite.id).copied())?;
        }
    }
    ends.iter_mut().for_each(|end| suite::remember(context, &criteria, end));
    trees.close();
    let stopped = context.stop.is_set() || ends.iter().any(|end| end.has_bailed);
    let are_errors_excused = report_bystanders(context, &criteria, &ends);
    let finished = ends.iter().all(|end| end.is_finished) && are_errors_excused && !stopped;
    let left_out = || ends.iter().map(|end| &end.left_out);
    let has_left_out = left_out().any(|left| !left.is_empty());
    let has_unseen_names = left_out().any(|left| left.is_everything && left.namespaces.is_empty());
    // A name may only have seemed to match nothing because the run never got to it.
    if finished && !query.dry_run {
        let names = (!has_unseen_names).then(|| criteria.unmatched_names());
        let places = (!has_left_out).then(|| criteria.unmatched_places());
        names.into_iter().chain(places).flatten().for_each(|error| context.emit(0, error));
    }
    let split = criteria.split.as_ref().and_then(|split| split.digest());
    let nothing_to_do = query.retest || has_left_out || split.is_some();
    let sources = query
        .shard
        .map(|_| digest(BTreeMap::from_iter(ends.iter().map(|end| (&end.suite.id, &end.sources)))));
    let mut test_files = criteria.into_test_files();
    for SuiteEnd { suite, left_out, .. } in &ends {
        test_files.extend(left_out.namespaces.iter().map(|ns| suite.root.join(ns)));
    }
    let seen = (finished && !query.dry_run && !has_unseen_names).then_some(&test_files[..]);
    audit.into_iter().flat_map(|audit| audit(&suites, seen)).for_each(|error| context.emit(0, error));
    Ok(RunEnd {
        nothing_to_do,
        split: split.filter(|_| finished),
        sources: sources.filter(|_| finished),
        stopped,
        ..RunEnd::default()
    })
}

/// A suite that cannot run does not spoil a selection of names that were all found in others.
/// Returns whether no error was reported.
fn report_bystanders(context: &Context, criteria: &Criteria, ends: &[SuiteEnd]) -> bool {
    let errors: Vec<_> =
        ends.iter().flat_map(|end| end.bystander_errors.iter().map(|error| (end.suite, error))).collect();
    let is_excused = errors.is_empty() || criteria.unmatched_names().is_empty();
    for (suite, error) in errors {
        let SuiteId { framework, root, .. } = &suite.id;
        if is_excused {
            context.emit(
                0,
                Note::new(format!("the {framework} suite in {root} was left out: {}", error.message)),
            );
        } else {
            Pass::of_suite(context, criteria, suite).publish(error.clone().into());
        }
    }
    is_excused
}
