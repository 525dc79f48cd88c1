//! Stopping a run from another thread.

use crossbeam_channel::{Receiver, Sender};

/// Clones stop the same run. A stop that comes before the run starts is kept for it.
#[derive(Clone)]
pub struct Stopper {
    sender: Sender<()>,
    pub(crate) requests: Receiver<()>,
}

impl Stopper {
    /// Ends the tests. The run still reports and stores what it saw, as an `error`.
    pub fn stop(&self) {
        _ = self.sender.try_send(());
    }
}

impl Default for Stopper {
    fn default() -> Self {
        let (sender, requests) = crossbeam_channel::bounded(1);
        Self { sender, requests }
    }
}
