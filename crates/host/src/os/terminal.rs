//! The terminal's settings: reading single keys, and putting them back.

use nix::sys::termios::{LocalFlags, SetArg, Termios, tcgetattr, tcsetattr};
use std::io::stdin;

/// The settings that the terminal on stdin had when we found it.
pub struct Terminal(Termios);

impl Terminal {
    pub fn on_stdin() -> Option<Self> {
        tcgetattr(stdin()).ok().map(Self)
    }

    /// Delivers each key at once and without echo. Ctrl-C and output work as before.
    pub fn read_keys(&self) {
        let mut settings = self.0.clone();
        settings.local_flags.remove(LocalFlags::ICANON | LocalFlags::ECHO);
        _ = tcsetattr(stdin(), SetArg::TCSANOW, &settings);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // Setting them would suspend a job in the background.
        if tcgetattr(stdin()).is_ok_and(|now| now != self.0) {
            _ = tcsetattr(stdin(), SetArg::TCSANOW, &self.0);
        }
    }
}
