//! Cuts the elements of some arrays out of a JSON document that arrives in pieces.

use anyhow::{Result, ensure};

/// The longest test, and the longest that the rest of the document may be, in bytes.
const LONGEST: usize = 16 << 20;

#[derive(Default)]
pub struct Splitter {
    /// The keys of the arrays.
    lists: &'static [&'static str],
    /// How many brackets enclose their elements.
    tests_depth: usize,
    rest: String,
    test: String,
    depth: usize,
    /// The key of the array that is being read.
    list: Option<&'static str>,
    quoted: bool,
    escaped: bool,
}

impl Splitter {
    /// `depth` objects enclose the arrays.
    pub fn new(lists: &'static [&'static str], depth: usize) -> Self {
        Self { lists, tests_depth: depth + 1, ..Self::default() }
    }

    /// The document so far, without its tests.
    pub fn rest(&self) -> &str {
        &self.rest
    }

    /// Passes on each complete test with its array's key. Once the document ends, returns what follows it.
    pub fn feed<'a>(
        &mut self,
        text: &'a str,
        mut take: impl FnMut(&str, &str) -> Result<()>,
    ) -> Result<Option<&'a str>> {
        let mut start = 0;
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' => self.quoted = !self.quoted,
                _ if self.quoted => {}
                b'{' | b'[' => {
                    if self.depth <= self.tests_depth {
                        self.keep(&text[std::mem::replace(&mut start, at)..at]);
                    }
                    if self.depth + 1 == self.tests_depth
                        && byte == b'['
                        && let Some(list) = self.list_at_end()
                    {
                        self.keep(&text[at..=at]);
                        (self.list, start) = (Some(list), at + 1);
                    }
                    self.depth += 1;
                }
                b'}' | b']' => {
                    self.list.take_if(|_| self.depth <= self.tests_depth);
                    if self.depth <= self.tests_depth + 1 {
                        self.keep(&text[std::mem::replace(&mut start, at + 1)..=at]);
                    }
                    self.depth = self.depth.saturating_sub(1);
                    if let Some(list) = self.list.filter(|_| self.depth == self.tests_depth) {
                        take(list, &self.test)?;
                        self.test.clear();
                    } else if self.depth == 0 {
                        return Ok(Some(&text[at + 1..]));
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
        match self.list.is_some() {
            true if self.depth > self.tests_depth => self.test.push_str(text),
            true => {}
            false => self.rest.push_str(text),
        }
    }

    /// The key that was read last, if it is one of the arrays'.
    fn list_at_end(&self) -> Option<&'static str> {
        let (_, key) =
            self.rest.trim_end().strip_suffix(':')?.trim_end().strip_suffix('"')?.rsplit_once('"')?;
        self.lists.iter().copied().find(|list| *list == key)
    }
}
