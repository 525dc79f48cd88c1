//! The binary encoding: a handshake, then frames of a four-byte length and bincode values.

use crate::VERSION;
use anyhow::{Context, Result, ensure};
use bincode::config::{self, Config};
use std::io::{self, BufRead, Read, Write};

/// The largest frame or JSON line, in bytes.
pub const MAX_FRAME: usize = 64 << 20;

/// Without a limit, a corrupt length aborts the process on allocation. It counts decoded bytes.
fn codec() -> impl Config {
    config::standard().with_limit::<{ 8 * MAX_FRAME }>()
}

pub fn encode(value: &impl bincode::Encode, frame: &mut Vec<u8>) {
    bincode::encode_into_std_write(value, frame, codec()).expect("a Vec takes any bytes");
}

pub fn decode_all<T: bincode::Decode<()>>(mut frame: &[u8]) -> Result<Vec<T>> {
    let mut values = Vec::new();
    while !frame.is_empty() {
        let (value, used) = bincode::decode_from_slice(frame, codec()).context("a damaged frame")?;
        values.push(value);
        frame = &frame[used..];
    }
    Ok(values)
}

pub fn write(out: &mut impl Write, frame: &[u8]) -> io::Result<()> {
    if frame.len() > MAX_FRAME {
        return Err(io::Error::other(format!("an event is over {} MiB", MAX_FRAME >> 20)));
    }
    out.write_all(&(frame.len() as u32).to_le_bytes())?;
    out.write_all(frame)
}

/// The next frame, or `None` at the end of the stream.
pub fn read(input: &mut impl BufRead) -> Result<Option<Vec<u8>>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; 4];
    input.read_exact(&mut length).context("a cut frame")?;
    let length = u32::from_le_bytes(length) as usize;
    ensure!(length <= MAX_FRAME, "a frame of {length} bytes is over {} MiB", MAX_FRAME >> 20);
    let mut frame = vec![0; length];
    input.read_exact(&mut frame).context("a cut frame")?;
    Ok(Some(frame))
}

/// The handshake is a line of text, so that any release can name any other.
pub fn write_handshake(out: &mut impl Write) -> io::Result<()> {
    out.write_all(format!("verdikt {VERSION}\n").as_bytes())
}

pub fn read_handshake(input: &mut impl BufRead) -> Result<()> {
    let mut line = String::new();
    input.take(64).read_line(&mut line).context("no handshake")?;
    let version = line.trim_end().strip_prefix("verdikt ").context("no handshake")?;
    ensure!(version == VERSION, "it is version {version}, and {VERSION} is needed");
    Ok(())
}
