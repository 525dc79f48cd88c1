//! Keeping text within bounds.

use std::borrow::Cow;

/// The most output that is kept for one test, in bytes, from each of its two ends.
pub const TEST_OUTPUT: usize = 32 << 10;

/// The last `BYTES` of a text that arrives in pieces.
#[derive(Clone, Debug, Default)]
pub struct Tail<const BYTES: usize> {
    text: String,
    pushed: u64,
}

impl<const BYTES: usize> Tail<BYTES> {
    pub fn push(&mut self, text: &str) {
        self.pushed += text.len() as u64;
        if text.len() >= BYTES {
            self.text.clear();
        } else if self.text.len() >= 2 * BYTES {
            self.text.drain(..self.text.len() - self.text().len());
        }
        self.text.push_str(last(text, BYTES));
    }

    pub fn text(&self) -> &str {
        last(&self.text, BYTES)
    }

    /// The text, after a line that says how much is missing before it, if anything is.
    pub fn marked(&self) -> String {
        match self.pushed - self.text().len() as u64 {
            0 => self.text().into(),
            omitted => format!("\n[… {omitted} bytes omitted …]\n{}", self.text()),
        }
    }
}

/// What a test printed: both ends of it, with the gap marked.
#[derive(Clone, Debug, Default)]
pub struct Capture {
    head: String,
    tail: Tail<TEST_OUTPUT>,
}

impl Capture {
    pub fn push(&mut self, text: &str) {
        let room = if self.tail.pushed == 0 { TEST_OUTPUT - self.head.len() } else { 0 };
        let (head, rest) = text.split_at(text.floor_char_boundary(room));
        self.head.push_str(head);
        self.tail.push(rest);
    }

    /// `None` if nothing was printed.
    pub fn finish(self) -> Option<String> {
        (!self.head.is_empty()).then(|| self.head + &self.tail.marked())
    }
}

pub(crate) fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The text with each run of line breaks and indentation as one space, cut to about `bytes`.
pub fn one_line(text: &str, bytes: usize) -> String {
    let mut line = String::new();
    for part in text.lines().map(str::trim).filter(|part| !part.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        let room = bytes.saturating_sub(line.len());
        line.push_str(&part[..part.floor_char_boundary(room)]);
        if part.len() > room {
            line.push('…');
            break;
        }
    }
    line
}

/// The text without terminal escape sequences.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b') || text.contains('\u{9b}') {
        console::strip_ansi_codes(text)
    } else {
        text.into()
    }
}
