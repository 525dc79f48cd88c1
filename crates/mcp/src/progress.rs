//! Progress notifications: tests ended, out of those planned so far.

use protocol::{Body, Event, RunningTests};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use std::convert::Infallible;
use std::time::Duration;
use tokio::sync::watch;

/// The least and the most time between two notifications. Clients may take silence for a hang.
const PAUSE: Duration = Duration::from_millis(200);
const HEARTBEAT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Progress {
    planned: usize,
    ended: usize,
    failed: usize,
    pub running: RunningTests,
}

impl Progress {
    /// Returns whether a test has ended.
    pub fn add(&mut self, event: &Event) -> bool {
        self.running.follow(&event.body);
        match &event.body {
            Body::Plan(plan) => self.planned += plan.tests.len(),
            Body::TestEnd(end) => {
                self.ended += 1;
                self.failed += usize::from(end.outcome.is_failure());
                return true;
            }
            _ => {}
        }
        false
    }
}

/// Notifies a client that asked for progress, until it is dropped.
pub async fn report(
    mut progress: watch::Receiver<Progress>,
    call: &RequestContext<RoleServer>,
) -> Infallible {
    let Some(token) = call.meta.get_progress_token() else { return std::future::pending().await };
    let mut last = -1.0;
    loop {
        let Progress { planned, ended, failed, .. } = *progress.borrow_and_update();
        // Each value must exceed the one before, so a heartbeat creeps towards the next test.
        let (whole, next) = (ended as f64, ended as f64 + 1.0);
        last = if whole > last { whole } else { last + (next - last) / 100.0 };
        let mut notice = ProgressNotificationParam::new(token.clone(), last)
            .with_message(format!("{ended} ended, {failed} failed"));
        notice.total = Some(planned as f64).filter(|&total| total > 0.0 && total >= last);
        _ = call.peer.notify_progress(notice).await;
        if ended > 0 {
            tokio::time::sleep(PAUSE).await;
        }
        if let Ok(Err(_run_has_ended)) = tokio::time::timeout(HEARTBEAT, progress.changed()).await {
            return std::future::pending().await;
        }
    }
}
