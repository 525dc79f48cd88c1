//! The request to stop a run early.

use protocol::os;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Stop {
    /// Becomes readable when the run is to stop, which wakes whoever waits on a process.
    pub(super) alarm: File,
    /// Dropped to raise the alarm.
    silence: Mutex<Option<PipeWriter>>,
    interrupted: AtomicBool,
}

impl Stop {
    pub fn new() -> io::Result<Self> {
        let (alarm, silence) = io::pipe()?;
        Ok(Self {
            alarm: os::nonblocking(alarm)?,
            silence: Mutex::new(Some(silence)),
            interrupted: false.into(),
        })
    }

    /// Stops for `--fail-fast`.
    pub fn halt(&self) {
        self.silence.lock().unwrap().take();
    }

    /// Stops because the user or the coordinator said so.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
        self.halt();
    }

    pub fn is_set(&self) -> bool {
        self.silence.lock().unwrap().is_none()
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }
}
