//! JSON that is safe to print: it reads back the same, and nothing in its strings takes effect.

use protocol::text;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::io::{self, Write};

pub fn write(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Inert))?)
}

pub fn write_line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    write(value, out)?;
    out.write_all(b"\n")
}

struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte != b'#' && byte < 0x7f) {
            return out.write_all(fragment.as_bytes());
        }
        for piece in text::defuse(fragment.into(), "\\u005b").split_inclusive(text::is_control) {
            let mut before = piece.chars();
            match before.next_back().filter(|&last| text::is_control(last)) {
                Some(control) => write!(out, "{}\\u{:04x}", before.as_str(), u32::from(control))?,
                None => out.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }
}
