//! The keys of `verdikt watch`. They may also be piped in.

use super::Request;
use host::os::{self, Terminal};
use std::io::{self, BufRead, Read};
use std::sync::{Arc, Mutex};

/// Puts the terminal back as it was when dropped.
pub struct Keyboard(Arc<Mutex<Option<Terminal>>>);

impl Keyboard {
    pub fn listen(ask: impl Fn(Request) + Send + 'static) -> io::Result<Self> {
        let terminal = Arc::new(Mutex::new(read_keys()));
        let keyboard = Self(terminal.clone());
        // The shell has put its own settings back meanwhile.
        let resumed = terminal.clone();
        os::on_resume(move || resumed.lock().unwrap().iter().for_each(Terminal::read_keys))?;
        std::thread::spawn(move || {
            let (mut input, mut key) = (io::stdin().lock(), [0]);
            while input.read_exact(&mut key).is_ok() {
                // Capitals are left alone: the arrow keys and their like end in them.
                match key[0] {
                    b'a' => ask(Request::All),
                    b'f' => ask(Request::Failed),
                    b'q' => return ask(Request::Quit),
                    b'/' => {
                        terminal.lock().unwrap().take();
                        ask(Request::Prompt);
                        let mut text = String::new();
                        _ = input.read_line(&mut text);
                        *terminal.lock().unwrap() = read_keys();
                        ask(Request::Filter(text.trim().into()));
                    }
                    _ => {}
                }
            }
        });
        Ok(keyboard)
    }
}

fn read_keys() -> Option<Terminal> {
    Terminal::on_stdin().inspect(Terminal::read_keys)
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.0.lock().unwrap().take();
    }
}
