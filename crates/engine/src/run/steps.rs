//! The steps around the test tool in a project's own command: builds, linters, checks, uploads.
//!
//! A plain whole run is that command, so it takes them along. Here they are run where it did not: for the
//! first shard, after retries have mended the run, and for a retest of a step that failed.

use super::pass::Pass;
use super::suite::SuiteEnd;
use crate::adapter::{Step, Suite, WHOLE_SUITE, stands_for_namespace};
use crate::context::Context;
use crate::process::{Heard, Process, command_line};
use crate::select::{Criteria, Selector};
use anyhow::Result;
use host::os;
use protocol::clip::{self, Tail};
use protocol::{
    Assertion, AssertionKind, Covered, Explanation, Note, Outcome, Output, Query, SourceEnd, SuiteId, Target,
    TestEnd, test_id,
};
use std::collections::HashMap;
use std::process::Command;
use std::time::Instant;

/// How many of its last lines the failure of a step quotes.
const LINES_QUOTED: usize = 4;

/// Makes a query whose `--var` names only steps or checks of a whole run, as their rerun commands do, into
/// a retest of those.
pub fn retest_if_named(query: &mut Query, suites: &mut Vec<Suite>) {
    let target = |id: &String| {
        suites.iter().find_map(|suite| {
            let var = id
                .strip_prefix(&suite.shown(WHOLE_SUITE))?
                .strip_prefix('/')
                .filter(|var| stands_for_namespace(var))?;
            let (ns, var) = (Some(WHOLE_SUITE.into()), Some(var.into()));
            Some(Target { suite: suite.id.clone(), ns, var, args: query.args.clone(), ..Target::default() })
        })
    };
    let targets: Option<Vec<Target>> = query.vars.iter().map(target).collect();
    if let Some(targets) = targets.filter(|all| !all.is_empty() && query.namespaces.is_empty()) {
        suites.retain(|suite| targets.iter().any(|target| target.suite == suite.id));
        (query.retest, query.vars, query.outstanding) = (true, Vec::new(), targets);
    }
}

/// Takes each suite's widest failed step out of what is outstanding, so that it selects no tests.
pub fn take_outstanding(query: &mut Query) -> HashMap<SuiteId, Step> {
    let mut steps = HashMap::new();
    query.outstanding.retain(|target| {
        let var = target.var.as_deref().filter(|_| target.ns.as_deref() == Some(WHOLE_SUITE));
        let Some(step) = Step::ALL.into_iter().find(|step| Some(step.var()) == var) else { return true };
        let widest = steps.entry(target.suite.clone()).or_insert(step);
        *widest = step.max(*widest);
        false
    });
    steps
}

/// Runs the steps that are still due. Call it when all tests of the run have passed.
pub fn finish(
    context: &Context,
    criteria: &Criteria,
    end: &SuiteEnd,
    outstanding: Option<Step>,
) -> Result<()> {
    let (query, suite, passed) = (&context.query, end.suite, end.passed_step);
    let due = match outstanding {
        _ if query.list || suite.is_in_repl(query) || !suite.root.is_dir() => None,
        Some(step) => query.selects_only_by_the_past().then_some(step),
        None if !answers_for_steps(criteria, suite)? => None,
        None => Some(if end.is_status_obscured { Step::Script } else { Step::After }),
    };
    let Some(due) = due.filter(|due| Some(*due) > passed) else { return Ok(()) };
    let mut candidates = Step::ALL.into_iter().rev().filter(|step| *step <= due && Some(*step) > passed);
    let found = candidates.find_map(|step| Some((step, suite.adapter.step(suite, step)?)));
    if found.is_none() && outstanding.is_none() {
        return Ok(());
    }
    let pass = Pass::of_suite(context, criteria, suite);
    let id = suite.shown(&test_id(WHOLE_SUITE, due.var()));
    match found {
        _ if query.watching => {
            pass.emit(Note::new(format!("{id} is still outstanding: watch does not run it")))
        }
        Some((_, command)) if query.dry_run => pass.show_command(&command)?,
        None if query.dry_run => {}
        None => report_passed(&pass, due),
        Some((step, command)) => match run(&pass, command)? {
            _ if pass.is_stopped() => {}
            (end, _) if end.succeeded() => {
                outstanding.inspect(|step| pass.emit(TestEnd::new(WHOLE_SUITE, step.var(), Outcome::Passed)));
                report_passed(&pass, due);
            }
            (end, output) => pass.emit(failure(&pass, step, &end, output.text())),
        },
    }
    Ok(())
}

/// Whether the run is of all of the suite, or is the first shard of such a run.
fn answers_for_steps(criteria: &Criteria, suite: &Suite) -> Result<bool> {
    let query = criteria.query;
    match query.shard {
        _ if query.retest || query.changed.is_some() || query.watching || query.dry_run => Ok(false),
        Some(shard) if shard.index > 1 => Ok(false),
        Some(_) => {
            let unsharded = Query { shard: None, ..query.clone() };
            answers_for_steps(&Criteria::new(&unsharded, criteria.suites, criteria.extensions)?, suite)
        }
        None => {
            let selector = Selector::new(criteria, suite);
            Ok(selector.wants_suite() && selector.is_whole_suite())
        }
    }
}

/// Shows the command's output, and returns how it ended and what it printed last.
fn run(pass: &Pass, mut command: Command) -> Result<(SourceEnd, Tail<600>)> {
    let context = pass.context;
    let mut process = Process::spawn(&mut command, &context.marker, None, false)?;
    let source = context.open_source(pass.source_for(&command));
    let (started, mut tail) = (Instant::now(), Tail::default());
    loop {
        context.flush();
        let ended = process.listen(Some(&context.stop.alarm), None, |heard| {
            if let Heard::Output(stream, text) = heard {
                tail.push(text);
                pass.emit_from(source, Output { stream, text: text.into(), ns: None, var: None }.into());
            }
        })?;
        if let Some(end) = ended.or_else(|| pass.is_stopped().then(SourceEnd::default)) {
            let line = Explanation::new("step", command_line(&command)).timed(started.elapsed());
            pass.emit_from(source, line.into());
            pass.emit_from(source, SourceEnd { explained: true, ..end.clone() }.into());
            return Ok((end, tail));
        }
    }
}

/// Clears the step, and those that it includes.
pub fn report_passed(pass: &Pass, step: Step) {
    pass.ledger().passed_step = Some(step);
    for one in Step::ALL.into_iter().filter(|one| *one <= step) {
        pass.emit(Covered { ns: Some(WHOLE_SUITE.into()), var: Some(one.var().into()) });
    }
}

pub fn failure(pass: &Pass, step: Step, end: &SourceEnd, output: &str) -> TestEnd {
    let command = pass.suite.adapter.step(pass.suite, step);
    let text =
        command.as_ref().and_then(|command| command.get_args().last()).map(|text| text.to_string_lossy());
    let what = text.map_or("the test script".into(), |text| format!("`{}`", clip::one_line(&text, 200)));
    let output = clip::plain(output);
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let said = lines[lines.len().saturating_sub(LINES_QUOTED)..].join("\n");
    let message = format!("{what} {}:\n{said}", os::describe(end)).trim_end_matches(":\n").into();
    TestEnd {
        assertions: vec![Assertion {
            kind: AssertionKind::Fail,
            message: Some(message),
            ..Assertion::default()
        }],
        ..TestEnd::new(WHOLE_SUITE, step.var(), Outcome::Failed)
    }
}
