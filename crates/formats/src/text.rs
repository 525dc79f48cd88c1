//! From bytes to text.

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;
use std::io::{BufRead, BufReader, Read};

const CHUNK: usize = 128 << 10;

/// Reads a log as text, whatever its encoding, and passes it on piece by piece.
///
/// A byte-order mark wins over an XML declaration, which wins over UTF-8.
pub fn read_text(log: impl Read, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut log = BufReader::with_capacity(CHUNK, log);
    let mut head = Vec::new();
    if log.fill_buf()?.starts_with(b"<") {
        log.by_ref().take(CHUNK as u64).read_until(b'>', &mut head)?;
    }
    let mut decoder = declared_encoding(&head).unwrap_or(UTF_8).new_decoder();
    let mut log = head.chain(log);
    let mut text = String::new();
    loop {
        let bytes = log.fill_buf()?;
        let is_last = bytes.is_empty();
        text.clear();
        text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(CHUNK));
        let (_, read, _) = decoder.decode_to_string(bytes, &mut text, is_last);
        log.consume(read);
        if !text.is_empty() {
            take(&text)?;
        }
        if is_last {
            return Ok(());
        }
    }
}

fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(head).read_event() else { return None };
    // A declaration that reads as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}
