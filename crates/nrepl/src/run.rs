//! The ops that run tests.

use crate::connection::Task;
use crate::reply::Reply;
use crate::report;
use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use pipeline::Pipeline;
use protocol::{Body, Event, Keep, Problem, Query, Run, Status, Stream};
use serde_json::json;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The deadline of a run with ClojureScript in it, whose asynchronous tests may never finish.
const CLJS_TIMEOUT: Duration = Duration::from_millis(30_000);

/// How much of a run's output a client is sent, in bytes.
const OUTPUT_BYTES: usize = 16 << 20;

pub fn answer(task: &Task) -> Result<()> {
    let query = task.request.select(task.query.clone())?;
    if query.namespaces.len() > 1 && lacks_namespace(&roll_call(task, &query)) {
        task.reply.miss("namespace-not-found");
        return Ok(());
    }
    let is_held = task.request.is_bare();
    let mut live = Live { reply: &task.reply, is_held, held: Vec::new(), printed: 0, ns: None };
    let (mut run, expired) = run_in_time(task, query, &mut live);
    if lacks_namespace(&run) {
        task.reply.miss("namespace-not-found");
        return Ok(());
    }
    // A run that got to its end is not undone by a stop that came too late.
    let is_cut = run.status() == Status::Error;
    let mut statuses =
        Vec::from_iter((is_cut && task.job.is_interrupted.load(Relaxed)).then_some("interrupted"));
    if let Some(timeout) = expired.filter(|_| is_cut) {
        statuses.push("test-timeout");
        for (_, error) in run.errors.iter_mut().filter(|(_, error)| error.problem == Problem::Interrupted) {
            error.message = format!("the run did not finish within {} ms", timeout.as_millis());
        }
    }
    run.notes.iter().for_each(|note| live.print(Stream::Stderr, &format!("verdikt: {note}\n")));
    report::send(task, &run, &live.ns);
    live.held.iter().for_each(|(stream, text)| send_output(&task.reply, *stream, text));
    task.reply.done(&statuses);
    Ok(())
}

/// Looks for the query's namespaces and loads none, so that a missing one can cancel the rest.
fn roll_call(task: &Task, query: &Query) -> Run {
    let query = Query { list: true, exclude_regexps: vec![String::new()], ..query.clone() };
    Pipeline::of_tests(query, Keep::Failures).run(&task.job.stopper, |_| ())
}

fn lacks_namespace(run: &Run) -> bool {
    run.errors.iter().any(|(_, error)| error.problem == Problem::NamespaceNotFound)
}

/// Also returns the timeout, if it expired.
fn run_in_time(task: &Task, query: Query, live: &mut Live) -> (Run, Option<Duration>) {
    let (started, given, stopper) = (Instant::now(), task.request.timeout(), &task.job.stopper);
    // The pipeline that took an earlier request to stop has not left it for this one.
    if task.job.is_interrupted.load(Relaxed) {
        stopper.stop();
    }
    let (arm, armed) = crossbeam_channel::bounded(1);
    std::thread::scope(|scope| {
        let watch = scope.spawn(move || expiry(started, given, &armed).inspect(|_| stopper.stop()));
        let run = Pipeline::of_tests(query, Keep::Everything).run(stopper, move |event| {
            if let Body::SourceStart(source) = &event.body
                && source.suite.as_ref().is_some_and(|suite| suite.framework == "cljs")
            {
                _ = arm.try_send(CLJS_TIMEOUT);
            }
            live.observe(event);
        });
        (run, watch.join().unwrap_or_default())
    })
}

/// Waits for the timeout that was given, or else for one that `armed` brings. `None` as soon as
/// that channel closes.
fn expiry(started: Instant, given: Option<Duration>, armed: &Receiver<Duration>) -> Option<Duration> {
    let timeout = given.or_else(|| armed.recv().ok())?;
    loop {
        match armed.recv_timeout(timeout.saturating_sub(started.elapsed())) {
            Ok(_) => {}
            Err(RecvTimeoutError::Timeout) => return Some(timeout),
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}

/// What a client hears of a run besides its report.
struct Live<'a> {
    reply: &'a Reply<'a>,
    /// The report must come first: there is no progress, and output waits in `held`.
    is_held: bool,
    held: Vec<(Stream, String)>,
    printed: usize,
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
            if !self.is_held {
                self.reply.send(json!({"testing-ns": ns}));
            }
        }
    }

    fn print(&mut self, stream: Stream, text: &str) {
        let before = self.printed;
        self.printed = before.saturating_add(text.len());
        if self.printed <= OUTPUT_BYTES {
            self.pass_on(stream, text);
        } else if before <= OUTPUT_BYTES {
            let mark = format!("\nverdikt: output past {} MiB is left out\n", OUTPUT_BYTES >> 20);
            self.pass_on(Stream::Stderr, &mark);
        }
    }

    fn pass_on(&mut self, stream: Stream, text: &str) {
        match self.held.last_mut() {
            _ if !self.is_held => send_output(self.reply, stream, text),
            Some((last, earlier)) if *last == stream => earlier.push_str(text),
            _ => self.held.push((stream, text.into())),
        }
    }
}

fn send_output(reply: &Reply, stream: Stream, text: &str) {
    let key = if stream == Stream::Stdout { "out" } else { "err" };
    reply.send(json!({key: text}));
}
