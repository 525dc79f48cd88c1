//! Ctrl-C, and the other requests to stop.

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::io;
use std::sync::Arc;

const INTERRUPTS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

/// Calls `react`, on a thread of its own, for each request to stop.
pub fn on_interrupt(react: impl FnMut() + Send + 'static) -> io::Result<()> {
    on_signals(&INTERRUPTS, react)
}

/// The same for Ctrl-C alone.
pub fn on_ctrl_c(react: impl FnMut() + Send + 'static) -> io::Result<()> {
    on_signals(&[SIGINT], react)
}

/// The same for every request but Ctrl-C.
pub fn on_termination(react: impl FnMut() + Send + 'static) -> io::Result<()> {
    on_signals(&[SIGTERM, SIGHUP], react)
}

/// The same for each time that the process goes on after Ctrl-Z.
pub fn on_resume(react: impl FnMut() + Send + 'static) -> io::Result<()> {
    on_signals(&[SIGCONT], react)
}

fn on_signals(signals: &[i32], mut react: impl FnMut() + Send + 'static) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new(signals)?;
    std::thread::spawn(move || signals.forever().for_each(|_| react()));
    Ok(())
}

/// Carries on after a request to stop.
pub fn survive_interrupts() -> io::Result<()> {
    INTERRUPTS.into_iter().try_for_each(survive)
}

/// Makes a write past the limit on file sizes an error like any other.
pub fn survive_size_limit() -> io::Result<()> {
    survive(SIGXFSZ)
}

/// The signal is handled and not ignored, because children would inherit the latter.
fn survive(signal: i32) -> io::Result<()> {
    signal_hook::flag::register(signal, Arc::default()).map(drop)
}
