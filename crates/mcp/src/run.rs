//! A pipeline on a thread of its own, stopped by a deadline, a cancellation or the server's end.

use crate::progress::{self, Progress};
use anyhow::Result;
use pipeline::{Pipeline, Stopper};
use protocol::{Body, Keep, Problem, Query, Run, Test, clip};
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use std::time::Duration;
use tokio::sync::watch;

/// Whether the server is closing. Each run listens to it for as long as it lasts.
#[derive(Clone, Default)]
pub struct Runs(watch::Sender<bool>);

impl Runs {
    pub fn close(&self) {
        self.0.send_replace(true);
    }

    pub async fn closing(&self) {
        _ = self.0.subscribe().wait_for(|is_closing| *is_closing).await;
    }

    pub async fn all_ended(&self) {
        self.0.closed().await;
    }

    /// Returns the run, and its tests if the query only lists them.
    pub async fn run(
        &self,
        query: Query,
        deadline: Duration,
        call: &RequestContext<RoleServer>,
    ) -> Result<(Run, Vec<Test>)> {
        let (stopper, (progress, followed)) = (Stopper::default(), watch::channel(Progress::default()));
        let (listener, stoppable) = (self.0.subscribe(), stopper.clone());
        let mut work = tokio::task::spawn_blocking(move || {
            let (_lasting, is_listing, mut listed) = (listener, query.list, Vec::new());
            let run = Pipeline::of_tests(query, Keep::Failures).run(&stoppable, |event| {
                progress.send_if_modified(|progress| progress.add(event));
                if let (true, Body::Plan(plan)) = (is_listing, &event.body) {
                    listed.extend_from_slice(&plan.tests);
                }
            });
            (run, listed)
        });
        let is_late = tokio::select! {
            ended = &mut work => return Ok(ended?),
            () = tokio::time::sleep(deadline) => true,
            () = call.ct.cancelled() => false,
            () = self.closing() => false,
            never = progress::report(followed.clone(), call) => match never {},
        };
        let running = followed.borrow().running.oldest().map(|(id, _)| id.to_owned());
        stopper.stop();
        let (mut run, listed) = work.await?;
        if is_late {
            blame_deadline(&mut run, deadline, running);
        }
        Ok((run, listed))
    }
}

fn blame_deadline(run: &mut Run, deadline: Duration, running: Option<String>) {
    let during = running.map(|id| format!(" during {}", clip::one_line(&id, 300))).unwrap_or_default();
    for (_, error) in run.errors.iter_mut().filter(|(_, error)| error.problem == Problem::Interrupted) {
        error.message = format!(
            "the deadline of {} s passed{during}, and these are the results so far: \
             give a larger `timeout`, or select fewer tests",
            deadline.as_secs_f64()
        );
    }
}
