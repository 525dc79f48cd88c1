//! Following a tool through what it prints.

use super::Message;
use std::borrow::Cow;

/// Takes lines without their endings and terminal codes, and says what a probe would.
pub trait Decoder {
    /// Returns what to show of the line.
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>>;

    /// The process has ended, by itself or not.
    fn finish(&mut self, out: &mut Vec<Message>);
}
