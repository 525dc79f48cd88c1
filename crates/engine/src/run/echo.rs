//! Shows the tests' output as it comes, under `-s` and `--interactive`.

use protocol::{Note, Query, TestEnd, clip, text};
use std::io::Write;
use std::sync::Mutex;

/// What debuggers and prompts throw at an empty stdin.
const NO_INPUT: [&str; 3] =
    ["BdbQuit", "EOF when reading a line", "reading from stdin while output is captured"];

pub struct Echo {
    is_on: bool,
    /// Only an interactive run lets output control the terminal.
    is_raw: bool,
    /// The part of a decoder's unfinished line that has come so far.
    open_line: Mutex<String>,
}

impl Echo {
    pub fn new(query: &Query) -> Self {
        Self { is_on: query.no_capture, is_raw: query.interactive, open_line: Mutex::default() }
    }

    pub fn write(&self, output: &str) {
        if self.is_raw {
            let prompted = std::mem::take(&mut *self.open_line.lock().unwrap());
            to_stderr(output.strip_prefix(&prompted).unwrap_or(output));
        } else if self.is_on {
            to_stderr(&text::defuse(text::spell_out(&clip::plain(output), &['\n', '\r', '\t']), "\\["));
        }
    }

    /// Shows the end of output that a decoder will only get with its line break, as it may be a prompt.
    pub fn prompt(&self, output: &str) {
        let mut line = self.open_line.lock().unwrap();
        let (_, end) = output.rsplit_once('\n').inspect(|_| line.clear()).unwrap_or(("", output));
        line.push_str(end);
        // JSON is meant for the decoder.
        if !line.starts_with('{') {
            to_stderr(end);
        }
    }
}

/// Says how to get the terminal, if the test has failed for want of it.
pub fn advice(test: &TestEnd) -> Option<Note> {
    let mut errors = test.assertions.iter().filter_map(|one| one.error.as_deref());
    let text = "a test has asked for input: `verdikt retest --interactive` gives it the terminal";
    errors.any(|error| NO_INPUT.iter().any(|mark| error.contains(mark))).then(|| Note::new(text))
}

fn to_stderr(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}
