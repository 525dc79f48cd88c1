//! The ops that run tests.

use crate::connection::Task;
use crate::reply::Reply;
use crate::{report, timed};
use anyhow::Result;
use protocol::{Body, Event, Problem, Query, Run, Status, Stream};
use repl::UnknownSession;
use serde_json::json;
use std::sync::atomic::Ordering::Relaxed;

pub fn answer(task: &Task) -> Result<()> {
    let mut query = task.request.select(task.query.clone())?;
    let Some(proxy) = task.proxy.filter(|proxy| !proxy.upstream.is_fresh) else { return run(task, query) };
    match proxy.enter(&task.job, &task.earlier, &mut query) {
        Ok(client) => {
            let result = run(task, query);
            // nREPL takes a tenth of a second to close a session, which the next run need not wait for.
            std::thread::spawn(move || drop(client));
            return result;
        }
        Err(_) if task.job.is_interrupted.load(Relaxed) => task.reply.done(&["interrupted"]),
        Err(error) if error.is::<UnknownSession>() => task.reply.done(&["unknown-session", "error"]),
        Err(error) => return Err(error),
    }
    Ok(())
}

fn run(task: &Task, query: Query) -> Result<()> {
    if query.namespaces.len() > 1 && has(&find_namespaces(task, &query), Problem::NamespaceNotFound) {
        task.reply.miss("namespace-not-found");
        return Ok(());
    }
    let holds_output = task.request.is_bare();
    let mut live = Live { reply: &task.reply, holds_output, held: Vec::new(), ns: None };
    let (mut run, expired) =
        timed::run(&task.job, query, task.request.timeout(), |event| live.observe(event));
    if has(&run, Problem::NamespaceNotFound) {
        task.reply.miss("namespace-not-found");
        return Ok(());
    }
    if let Some(timeout) = expired {
        for (_, error) in run.errors.iter_mut().filter(|(_, error)| error.problem == Problem::Interrupted) {
            error.message = format!("the run did not finish within {} ms", timeout.as_millis());
        }
    }
    // A run that got to its end is not undone by an interrupt that came too late.
    let is_interrupted = run.status() == Status::Error && task.job.is_interrupted.load(Relaxed);
    let is_late = expired.is_some() || has(&run, Problem::Timeout);
    let statuses = [is_interrupted.then_some("interrupted"), is_late.then_some("test-timeout")];
    run.notes.iter().for_each(|note| live.print(Stream::Stderr, &format!("verdikt: {note}\n")));
    report::send(task, &run, &live.ns);
    live.held.iter().for_each(|(stream, text)| send_output(&task.reply, *stream, text));
    task.reply.done(&Vec::from_iter(statuses.into_iter().flatten()));
    Ok(())
}

/// Looks for the query's namespaces and loads none, so that a missing one can cancel the rest.
fn find_namespaces(task: &Task, query: &Query) -> Run {
    let query = Query { list: true, exclude_regexps: vec![String::new()], ..query.clone() };
    timed::run(&task.job, query, task.request.timeout(), |_| ()).0
}

fn has(run: &Run, problem: Problem) -> bool {
    run.errors.iter().any(|(_, error)| error.problem == problem)
}

/// What a client hears of a run besides its report.
struct Live<'a> {
    reply: &'a Reply<'a>,
    /// The report must come first: there is no progress, and output waits in `held`.
    holds_output: bool,
    held: Vec<(Stream, String)>,
    /// The namespace entered last.
    ns: Option<String>,
}

impl Live<'_> {
    fn observe(&mut self, event: &Event) {
        match &event.body {
            Body::NsStart(start) => self.enter(&start.ns),
            Body::TestStart(start) => self.enter(&start.ns),
            Body::TestEnd(end) if self.ns.is_none() => self.enter(&end.ns),
            Body::Output(output) => self.print(output.stream, &output.text),
            _ => {}
        }
    }

    fn enter(&mut self, ns: &str) {
        if self.ns.as_deref() != Some(ns) {
            self.ns = Some(ns.into());
            if !self.holds_output {
                self.reply.send(json!({"testing-ns": ns}));
            }
        }
    }

    fn print(&mut self, stream: Stream, text: &str) {
        match self.held.last_mut() {
            _ if !self.holds_output => send_output(self.reply, stream, text),
            Some((last, earlier)) if *last == stream => earlier.push_str(text),
            _ => self.held.push((stream, text.into())),
        }
    }
}

fn send_output(reply: &Reply, stream: Stream, text: &str) {
    let key = if stream == Stream::Stdout { "out" } else { "err" };
    reply.send(json!({key: text}));
}
