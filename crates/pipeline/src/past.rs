//! Settles the parts of a query that depend on stored runs.

use crate::program::sibling;
use anyhow::{Context, Result, ensure};
use protocol::store::{Answer, Question};
use protocol::{Query, RunStart, Status, SuiteId};
use std::path::Path;
use std::process::Stdio;

/// Asks `verdikt-cache query`.
pub fn ask(project: &Path, question: &Question) -> Result<Answer> {
    let converse = || {
        let mut command = sibling("cache");
        command.arg("--project").arg(project).arg("query");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let sent = serde_json::to_writer(child.stdin.take().context("no pipe")?, question);
        let output = child.wait_with_output()?;
        ensure!(output.status.success(), "it ended with {}", output.status);
        sent?;
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    converse().context("cannot ask verdikt-cache")
}

pub(crate) fn resolve(query: &mut Query, is_runner_ours: bool) -> Result<()> {
    let question = Question {
        session: query.session.clone(),
        outstanding: query.retest || query.changed.is_some(),
        passed: query.changed.is_some(),
        usage: query.changed.is_some() || query.watching,
        // Shards must all split by the same times, and this machine's are its own.
        timings: query.jobs > Some(1) && query.shard.is_none(),
        test: None,
    };
    if !question.outstanding && !question.usage && !question.timings {
        return Ok(());
    }
    let answer = ask(query.project.as_ref(), &question)?;
    let has_only_strangers = answer.outstanding.iter().all(|target| target.suite == SuiteId::default());
    if let Some(RunStart { command, from, root: Some(cwd), .. }) = answer.failed_command
        && query.retest
        && has_only_strangers
        && !answer.has_lost_run
    {
        *query = Query { command, from, cwd, retest: false, ..std::mem::take(query) };
        return Ok(());
    }
    if query.retest {
        ensure!(answer.last_status.is_some(), "there is no stored run to retest: run the tests first");
        ensure!(!answer.has_lost_run, "a run that did not pass could not be stored: run all the tests again");
        let is_unaccounted = answer.last_status == Some(Status::Error) && answer.outstanding.is_empty();
        ensure!(!is_unaccounted, "the last run was an error that no test accounts for: run the tests again");
        let has_strangers = answer.outstanding.iter().any(|target| target.suite == SuiteId::default());
        ensure!(
            !has_strangers || !is_runner_ours,
            "the last failures came from a command of your own, in which verdikt cannot select tests: run it again"
        );
    }
    query.outstanding = answer.outstanding;
    query.usage = answer.usage;
    query.timings.extend(answer.timings);
    if let Some(changed) = &mut query.changed {
        changed.passed = answer.passed;
    }
    Ok(())
}
