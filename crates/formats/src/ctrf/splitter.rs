//! Cuts the elements of `results.tests` out of a JSON document that arrives in pieces.

use anyhow::{Result, ensure};

/// The longest test, and the longest that the rest of the document may be, in bytes.
const LONGEST: usize = 16 << 20;

/// How many brackets enclose the elements of `{"results": {"tests": [`.
const TESTS_DEPTH: usize = 3;

#[derive(Default)]
pub struct Splitter {
    /// The document without its tests.
    rest: String,
    test: String,
    depth: usize,
    in_tests: bool,
    quoted: bool,
    escaped: bool,
}

impl Splitter {
    pub fn has(&self, text: &str) -> bool {
        self.rest.contains(text)
    }

    /// Passes on each test that is complete. Once the document is, returns the rest of it.
    pub fn feed(&mut self, text: &str, mut take: impl FnMut(&str) -> Result<()>) -> Result<Option<String>> {
        let mut start = 0;
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' => self.quoted = !self.quoted,
                _ if self.quoted => {}
                b'{' | b'[' => {
                    if self.depth <= TESTS_DEPTH {
                        self.keep(&text[std::mem::replace(&mut start, at)..at]);
                    }
                    if self.depth + 1 == TESTS_DEPTH && byte == b'[' && self.is_after_key("\"tests\"") {
                        self.keep(&text[at..=at]);
                        (self.in_tests, start) = (true, at + 1);
                    }
                    self.depth += 1;
                }
                b'}' | b']' => {
                    self.in_tests &= self.depth > TESTS_DEPTH;
                    if self.depth <= TESTS_DEPTH + 1 {
                        self.keep(&text[std::mem::replace(&mut start, at + 1)..=at]);
                    }
                    self.depth = self.depth.saturating_sub(1);
                    if self.in_tests && self.depth == TESTS_DEPTH {
                        take(&self.test)?;
                        self.test.clear();
                    } else if self.depth == 0 {
                        return Ok(Some(std::mem::take(&mut self.rest)));
                    }
                }
                _ => {}
            }
        }
        self.keep(&text[start..]);
        ensure!(
            self.test.len().max(self.rest.len()) <= LONGEST,
            "a part of it is longer than {} MiB",
            LONGEST >> 20
        );
        Ok(None)
    }

    fn keep(&mut self, text: &str) {
        match self.in_tests {
            true if self.depth > TESTS_DEPTH => self.test.push_str(text),
            true => {}
            false => self.rest.push_str(text),
        }
    }

    fn is_after_key(&self, key: &str) -> bool {
        self.rest.trim_end().strip_suffix(':').is_some_and(|before| before.trim_end().ends_with(key))
    }
}
