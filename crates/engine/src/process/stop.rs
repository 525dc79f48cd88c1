//! The request to stop a run early.

use host::os;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Stop {
    /// Becomes readable when the run is to stop, which wakes whoever waits on a process.
    pub(crate) alarm: File,
    /// Dropped to raise the alarm.
    alarm_writer: Mutex<Option<PipeWriter>>,
    interrupted: AtomicBool,
}

impl Stop {
    pub fn new() -> io::Result<Self> {
        let (alarm, alarm_writer) = io::pipe()?;
        Ok(Self {
            alarm: os::nonblocking(alarm)?,
            alarm_writer: Mutex::new(Some(alarm_writer)),
            interrupted: false.into(),
        })
    }

    /// Stops for `--fail-fast`.
    pub(crate) fn halt(&self) {
        self.alarm_writer.lock().unwrap().take();
    }

    /// Stops because the user or the coordinator said so.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
        self.halt();
    }

    pub(crate) fn is_set(&self) -> bool {
        self.alarm_writer.lock().unwrap().is_none()
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }
}
