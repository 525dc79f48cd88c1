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
    /// While the tests have the terminal: whether Ctrl-C has been pressed.
    lent: Mutex<Option<bool>>,
}

impl Stop {
    pub fn new() -> io::Result<Self> {
        let (alarm, alarm_writer) = io::pipe()?;
        Ok(Self {
            alarm: os::nonblocking(alarm)?,
            alarm_writer: Mutex::new(Some(alarm_writer)),
            interrupted: false.into(),
            lent: Mutex::default(),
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

    /// Interrupts the run, unless the tests have the terminal: a debugger may take the key and go on.
    pub fn press_ctrl_c(&self) {
        match &mut *self.lent.lock().unwrap() {
            Some(is_pressed) => *is_pressed = true,
            None => self.interrupt(),
        }
    }

    pub(crate) fn lend_ctrl_c(&self) {
        *self.lent.lock().unwrap() = Some(false);
    }

    /// Returns whether it was pressed meanwhile.
    pub(crate) fn reclaim_ctrl_c(&self) -> bool {
        self.lent.lock().unwrap().take() == Some(true)
    }

    pub(crate) fn is_set(&self) -> bool {
        self.alarm_writer.lock().unwrap().is_none()
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }
}
