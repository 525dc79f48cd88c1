//! A pipeline with a deadline.

use crate::server::Job;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use pipeline::Pipeline;
use protocol::{Body, Event, Keep, Query, Run, Status};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The deadline for ClojureScript, whose asynchronous tests may never finish. It counts from the
/// start of the first runtime, as compiling alone may take longer.
const CLJS_TIMEOUT: Duration = Duration::from_millis(30_000);

/// Also returns the timeout, if that is what ended the run.
pub fn run(
    job: &Job,
    query: Query,
    timeout: Option<Duration>,
    mut observe: impl FnMut(&Event) + Send,
) -> (Run, Option<Duration>) {
    // An earlier pipeline of this job may have taken the request to stop.
    if job.is_interrupted.load(Relaxed) {
        job.stopper.stop();
    }
    let (arm, armed) = crossbeam_channel::bounded(1);
    std::thread::scope(|scope| {
        let watch = scope.spawn(move || expiry(timeout, &armed).inspect(|_| job.stopper.stop()));
        let run = Pipeline::of_tests(query, Keep::Everything).run(&job.stopper, move |event| {
            if let Body::SourceStart(source) = &event.body
                && source.suite.as_ref().is_some_and(|suite| suite.framework == "cljs")
                && !source.command.is_empty()
            {
                _ = arm.try_send(());
            }
            observe(event);
        });
        let expired = watch.join().unwrap_or_default().filter(|_| run.status() == Status::Error);
        (run, expired)
    })
}

/// Waits for the timeout that was given, or else for the default once `armed` says so. `None` as soon as
/// that channel closes.
fn expiry(given: Option<Duration>, armed: &Receiver<()>) -> Option<Duration> {
    let timeout = given.or_else(|| armed.recv().ok().map(|()| CLJS_TIMEOUT))?;
    let started = Instant::now();
    loop {
        match armed.recv_timeout(timeout.saturating_sub(started.elapsed())) {
            Ok(()) => {}
            Err(RecvTimeoutError::Timeout) => return Some(timeout),
            Err(RecvTimeoutError::Disconnected) => return None,
        }
    }
}
