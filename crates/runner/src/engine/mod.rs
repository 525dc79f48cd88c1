//! Starts, follows and stops the processes of a run, and writes its events.

mod follow;
mod job;
mod outgoing;
mod probe;
mod process;
mod step;
mod stop;

pub use job::{Job, Reply};
pub use probe::{Channel, EVENTS_VARIABLE, REPLIES_VARIABLE, install_probe};
pub use process::Process;
pub use step::{Progress, Step};
pub(crate) use stop::Stop;

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use protocol::stream::Writer;
use protocol::{Body, Event, Query, SourceStart, os};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// What all the jobs of a run share.
pub struct Engine {
    pub(crate) query: Query,
    pub(crate) stop: Arc<Stop>,
    started: Instant,
    marker: String,
    /// Replaced by its error once a write has failed.
    output: Mutex<std::io::Result<Writer>>,
    sources: AtomicU32,
    /// Holds one item for each process that is running tests.
    slots: (Sender<()>, Receiver<()>),
}

impl Engine {
    pub(crate) fn new(query: Query, output: Writer, stop: Arc<Stop>) -> Self {
        Self {
            slots: crossbeam_channel::bounded(query.jobs.unwrap_or(1).max(1) as usize),
            query,
            stop,
            started: Instant::now(),
            marker: os::new_marker(),
            output: Mutex::new(Ok(output)),
            sources: AtomicU32::new(1),
        }
    }

    pub(crate) fn emit(&self, source: u32, body: impl Into<Body>) {
        self.write(|output| output.send(&Event::new(source, body)));
    }

    pub(crate) fn flush(&self) {
        self.write(Writer::flush);
    }

    pub(crate) fn elapsed_ms(&self) -> f64 {
        self.started.elapsed().as_micros() as f64 / 1000.0
    }

    /// Sends what is left, after ending any process that an interrupted run's groups have lost.
    pub(crate) fn close(&self) -> Result<()> {
        self.flush();
        if self.stop.is_interrupted() {
            os::kill_marked(&self.marker);
        }
        let mut output = self.output.lock().unwrap();
        Ok(std::mem::replace(&mut *output, Err(std::io::ErrorKind::BrokenPipe.into())).map(drop)?)
    }

    /// Calls `work` on each item, in order, on up to `-j` threads, and returns the first error.
    pub(crate) fn in_parallel<T: Send>(
        &self,
        items: Vec<T>,
        work: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let threads = items.len().min(self.query.jobs.unwrap_or(1) as usize);
        let queue = Mutex::new(items.into_iter());
        let next = || queue.lock().unwrap().next();
        let drain = || std::iter::from_fn(next).map(&work).fold(Ok(()), Result::and);
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(drain)).collect();
            others
                .into_iter()
                .fold(drain(), |result, other| result.and(other.join().expect("a job panicked")))
        })
    }

    fn open_source(&self, start: SourceStart) -> u32 {
        let source = self.sources.fetch_add(1, Ordering::Relaxed);
        self.emit(source, start);
        source
    }

    /// Waits until fewer than `-j` processes are running tests.
    fn with_slot<T>(&self, work: impl FnOnce() -> T) -> T {
        _ = self.slots.0.send(());
        let result = work();
        _ = self.slots.1.recv();
        result
    }

    fn write(&self, action: impl FnOnce(&mut Writer) -> std::io::Result<()>) {
        let mut output = self.output.lock().unwrap();
        if let Ok(Err(error)) = output.as_mut().map(action) {
            // Nobody is left to tell, so there is no point in going on.
            *output = Err(error);
            self.stop.interrupt();
        }
    }
}
