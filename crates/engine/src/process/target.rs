//! How to end a process together with all that it has started.

use crossbeam_channel::Receiver;
use host::os::{self, Terminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) enum Target {
    /// It leads a process group.
    Group(u32),
    /// It shares our group, so that the shell's job control holds for it too. Its children are found by
    /// their marker. The terminal gets its settings back when this is dropped.
    Interactive { pid: u32, marker: String, _terminal: Option<Terminal> },
    /// It is a [thread](super::Relay), which can only be asked.
    Relay { is_stopped: Arc<AtomicBool>, failure: Receiver<anyhow::Error> },
}

impl Target {
    pub fn terminate(&self) {
        match self {
            Self::Group(leader) => os::terminate_group(*leader),
            Self::Interactive { pid, .. } => os::terminate_process(*pid),
            Self::Relay { is_stopped, .. } => is_stopped.store(true, Ordering::Relaxed),
        }
    }

    /// The id of a process that `has_ended` may be another's by now.
    pub fn kill(&self, has_ended: bool) {
        match self {
            Self::Group(leader) => os::kill_group(*leader),
            Self::Interactive { pid, marker, .. } => {
                if !has_ended {
                    os::kill_process(*pid);
                }
                os::kill_marked(marker);
            }
            Self::Relay { .. } => self.terminate(),
        }
    }
}
