//! What all the suites of a run share: the query, the stream of events, and the limit on processes.

use crate::process::Stop;
use anyhow::Result;
use crossbeam_channel::{Receiver, Sender};
use host::os;
use protocol::stream::Writer;
use protocol::{Body, Event, Query, SourceStart};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub struct Context {
    pub query: Query,
    pub stop: Arc<Stop>,
    started: Instant,
    pub marker: String,
    /// Replaced by its error once a write has failed.
    output: Mutex<std::io::Result<Writer>>,
    sources: AtomicU32,
    /// Holds one item for each process that is running tests.
    slots: (Sender<()>, Receiver<()>),
}

impl Context {
    pub fn new(query: Query, output: Writer, stop: Arc<Stop>) -> Self {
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

    /// Explanations are dropped unless the query asks for them.
    pub fn emit(&self, source: u32, body: impl Into<Body>) {
        let event = Event::new(source, body);
        if self.query.explain || !matches!(event.body, Body::Explanation(_)) {
            self.write(|output| output.send(&event));
        }
    }

    pub fn flush(&self) {
        self.write(Writer::flush);
    }

    pub fn elapsed_ms(&self) -> f64 {
        self.started.elapsed().as_micros() as f64 / 1000.0
    }

    /// Sends what is left, after ending any process that an interrupted run's groups have lost.
    pub fn close(&self) -> Result<()> {
        self.flush();
        if self.stop.is_interrupted() {
            os::kill_marked(&self.marker);
        }
        let mut output = self.output.lock().unwrap();
        Ok(std::mem::replace(&mut *output, Err(std::io::ErrorKind::BrokenPipe.into())).map(drop)?)
    }

    /// How many processes may run tests at once.
    pub fn jobs(&self) -> usize {
        self.slots.0.capacity().unwrap_or(1)
    }

    pub fn open_source(&self, start: SourceStart) -> u32 {
        let source = self.sources.fetch_add(1, Ordering::Relaxed);
        self.emit(source, start);
        source
    }

    /// Waits until fewer than `-j` processes are running tests.
    pub fn with_slot<T>(&self, work: impl FnOnce() -> T) -> T {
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

/// Calls `work` on each item, in order, on up to so many threads, and returns the first error.
pub fn in_parallel<T: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let threads = threads.min(items.len());
    let queue = Mutex::new(items.into_iter());
    let next = || queue.lock().unwrap().next();
    let drain = || std::iter::from_fn(next).map(&work).fold(Ok(()), Result::and);
    std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(drain)).collect();
        others.into_iter().fold(drain(), |result, other| result.and(other.join().expect("a job panicked")))
    })
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
