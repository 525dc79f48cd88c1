//! What all clients share: the sessions, and the work that can be stopped.

use crate::proxy::Upstream;
use pipeline::Stopper;
use protocol::Query;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// How long runs get to stop and be stored when the server ends.
const TIME_TO_STOP: Duration = Duration::from_secs(10);

pub struct Server {
    /// Everything in the project.
    pub query: Query,
    pub upstream: Option<Upstream>,
    /// With an upstream, it has them.
    pub sessions: Mutex<BTreeSet<String>>,
    /// Oldest first.
    jobs: Mutex<Vec<Arc<Job>>>,
    job_ended: Condvar,
}

/// A request that is waiting or being served.
#[derive(Default)]
pub struct Job {
    /// Tells its connection from the others.
    pub client: u64,
    pub session: Option<String>,
    pub id: Value,
    pub stopper: Stopper,
    pub is_interrupted: AtomicBool,
}

impl Job {
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Relaxed);
        self.stopper.stop();
    }
}

impl Server {
    pub fn new(query: Query, upstream: Option<Upstream>) -> Self {
        Self {
            query,
            upstream,
            sessions: Mutex::default(),
            jobs: Mutex::default(),
            job_ended: Condvar::new(),
        }
    }

    pub fn project(&self) -> &Path {
        self.query.project.as_ref()
    }

    /// Returns its id, which has the shape of a UUID, and is also its name in the store.
    pub fn open_session(&self) -> String {
        let hex = |digits: usize| String::from_iter((0..digits).map(|_| fastrand::digit(16)));
        let id = [8, 4, 4, 4, 12].map(hex).join("-");
        self.sessions.lock().unwrap().insert(id.clone());
        id
    }

    pub fn begin(&self, job: Job) -> Arc<Job> {
        let job = Arc::new(job);
        self.jobs.lock().unwrap().push(job.clone());
        job
    }

    pub fn end(&self, job: &Arc<Job>) {
        self.jobs.lock().unwrap().retain(|other| !Arc::ptr_eq(other, job));
        self.job_ended.notify_all();
    }

    /// Oldest first.
    pub fn jobs(&self, is_wanted: impl Fn(&Job) -> bool) -> Vec<Arc<Job>> {
        self.jobs.lock().unwrap().iter().filter(|job| is_wanted(job)).cloned().collect()
    }

    /// The newest go first, so that none starts in the place of an older one.
    pub fn interrupt(&self, is_wanted: impl Fn(&Job) -> bool) {
        self.jobs(is_wanted).iter().rev().for_each(|job| job.interrupt());
    }

    pub fn shut_down(&self) {
        self.interrupt(|_| true);
        self.wait_for(|_| true);
    }

    /// Gives jobs that are stopping the time to answer.
    pub fn wait_for(&self, is_wanted: impl Fn(&Job) -> bool) {
        let jobs = self.jobs.lock().unwrap();
        drop(
            self.job_ended
                .wait_timeout_while(jobs, TIME_TO_STOP, |jobs| jobs.iter().any(|job| is_wanted(job))),
        );
    }
}
