//! Bencode as nREPL speaks it, to and from JSON values. Reading is bounded.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value};
use std::io::{self, BufRead, Read, Write};

/// What one message may hold.
#[derive(Clone, Copy)]
pub struct Limits {
    bytes: u64,
    values: usize,
    depth: usize,
}

impl Limits {
    pub const REQUEST: Self = Self { bytes: 16 << 20, values: 200_000, depth: 32 };
    /// A REPL may print a value of any size.
    pub const RESPONSE: Self = Self { bytes: 2 << 30, values: 50_000_000, depth: 500 };
}

pub struct Message {
    /// A key whose value is the empty list, which is how nREPL writes nil, is left out.
    pub value: Value,
    /// As it was written.
    pub bytes: Vec<u8>,
}

/// The length of the longest 64-bit number.
const NUMBER_BYTES: usize = 20;

/// The next message, or `None` if the input ends before one begins.
pub fn read(input: &mut impl BufRead, limits: Limits) -> Result<Option<Message>> {
    // Someone who types at the server ends each message with a line break.
    while input.fill_buf()?.first().is_some_and(u8::is_ascii_whitespace) {
        input.consume(1);
    }
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut decoder = Decoder { input, limits, bytes: Vec::new(), values: 0 };
    Ok(Some(Message { value: decoder.value(0)?, bytes: decoder.bytes }))
}

struct Decoder<R> {
    input: R,
    limits: Limits,
    bytes: Vec<u8>,
    values: usize,
}

impl<R: BufRead> Decoder<R> {
    fn value(&mut self, depth: usize) -> Result<Value> {
        self.values += 1;
        ensure!(self.values <= self.limits.values, "it holds more than {} values", self.limits.values);
        ensure!(depth <= self.limits.depth, "it is nested more than {} deep", self.limits.depth);
        if self.skip(b'i')? {
            Ok(self.number::<i64>(b'e')?.into())
        } else if self.skip(b'l')? {
            let mut list = Vec::new();
            while !self.skip(b'e')? {
                list.push(self.value(depth + 1)?);
            }
            Ok(list.into())
        } else if self.skip(b'd')? {
            let mut dict = Map::new();
            while !self.skip(b'e')? {
                let (key, value) = (self.text()?, self.value(depth + 1)?);
                if !value.as_array().is_some_and(Vec::is_empty) {
                    dict.insert(key, value);
                }
            }
            Ok(dict.into())
        } else {
            Ok(self.text()?.into())
        }
    }

    fn text(&mut self) -> Result<String> {
        let first = self.peek()?;
        ensure!(first.is_ascii_digit(), "`{}` is out of place", first.escape_ascii());
        let length: u64 = self.number(b':')?;
        let (start, most) = (self.bytes.len(), self.limits.bytes);
        ensure!(length.saturating_add(start as u64) <= most, "it is larger than {} MiB", most >> 20);
        ensure!(
            (&mut self.input).take(length).read_to_end(&mut self.bytes)? as u64 == length,
            "it is cut short"
        );
        Ok(String::from_utf8_lossy(&self.bytes[start..]).into())
    }

    /// Stops at the first byte that cannot belong, and so never waits for more of a bad message.
    fn number<N: std::str::FromStr>(&mut self, end: u8) -> Result<N> {
        let mut digits = String::new();
        while !self.skip(end)? {
            let next = self.peek()?;
            let is_digit = matches!(next, b'0'..=b'9' | b'-') && digits.len() < NUMBER_BYTES;
            ensure!(is_digit, "`{digits}{}` is not a number", next.escape_ascii());
            digits.push(next.into());
            self.skip(next)?;
        }
        digits.parse().ok().with_context(|| format!("`{digits}` is not a number"))
    }

    fn peek(&mut self) -> Result<u8> {
        self.input.fill_buf()?.first().copied().context("it is cut short")
    }

    /// Takes the next byte if it is this one.
    fn skip(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()? == byte;
        self.input.consume(is_next.into());
        self.bytes.extend(is_next.then_some(byte));
        Ok(is_next)
    }
}

/// Null and false are nREPL's nil, the empty list, and true is the string `true`.
pub fn write<W: Write>(out: &mut W, value: &Value) -> io::Result<()> {
    match value {
        Value::Null | Value::Bool(false) => out.write_all(b"le"),
        Value::Bool(true) => write_text(out, "true"),
        Value::Number(number) => write!(out, "i{number}e"),
        Value::String(text) => write_text(out, text),
        Value::Array(items) => write_list(out, items, write),
        Value::Object(dict) => write_dict(out, dict, |out, _, value| write(out, value)),
    }
}

pub fn write_list<W: Write, T>(
    out: &mut W,
    items: impl IntoIterator<Item = T>,
    mut write_item: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(b"l")?;
    items.into_iter().try_for_each(|item| write_item(out, item))?;
    out.write_all(b"e")
}

/// Writes the entries in the order of their keys, as the format demands.
pub fn write_dict<W: Write, K: AsRef<str>, V>(
    out: &mut W,
    entries: impl IntoIterator<Item = (K, V)>,
    mut write_value: impl FnMut(&mut W, &str, V) -> io::Result<()>,
) -> io::Result<()> {
    let mut entries = Vec::from_iter(entries);
    entries.sort_unstable_by(|(a, _), (b, _)| a.as_ref().cmp(b.as_ref()));
    out.write_all(b"d")?;
    for (key, value) in entries {
        write_text(out, key.as_ref())?;
        write_value(out, key.as_ref(), value)?;
    }
    out.write_all(b"e")
}

fn write_text(out: &mut impl Write, text: &str) -> io::Result<()> {
    write!(out, "{}:", text.len())?;
    out.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    fn any_text(rng: &mut Rng) -> String {
        (0..rng.usize(..6)).map(|_| rng.choice(['e', 'd', ':', '7', '\n', 'é', '✓']).unwrap()).collect()
    }

    fn any_value(rng: &mut Rng, depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => rng.i64(..).into(),
            1 => any_text(rng).into(),
            2 => (0..rng.usize(1..4)).map(|_| any_value(rng, depth - 1)).collect(),
            _ => (0..rng.usize(..4)).map(|_| (any_text(rng), any_value(rng, depth - 1))).collect(),
        }
    }

    fn read(input: &mut impl BufRead) -> Result<Option<Value>> {
        Ok(super::read(input, Limits::REQUEST)?.map(|message| message.value))
    }

    fn encoded(value: &Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut bytes, value).unwrap();
        bytes
    }

    #[test]
    fn what_is_written_is_read_back_however_it_arrives() {
        let mut rng = Rng::with_seed(1);
        let values: Vec<Value> = (0..2000).map(|_| any_value(&mut rng, 4)).collect();
        let bytes: Vec<u8> = values.iter().flat_map(encoded).collect();
        for piece in [1, 7, 4096] {
            let mut input = io::BufReader::with_capacity(piece, bytes.as_slice());
            assert_eq!(Vec::from_iter(std::iter::from_fn(|| read(&mut input).unwrap())), values);
        }
        let mut input = bytes.as_slice();
        let messages = std::iter::from_fn(|| super::read(&mut input, Limits::REQUEST).unwrap());
        assert_eq!(Vec::from_iter(messages.flat_map(|message| message.bytes)), bytes);
    }

    #[test]
    fn damaged_input_is_an_error_or_a_value_that_reads_back() {
        let mut rng = Rng::with_seed(2);
        for _ in 0..20_000 {
            let mut bytes = encoded(&any_value(&mut rng, 3));
            assert!(read(&mut &bytes[..rng.usize(1..bytes.len())]).is_err());
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                bytes[at] = rng.choice(*b"ilde:-0199\xff\0").unwrap();
            }
            if let Ok(Some(value)) = read(&mut bytes.as_slice()) {
                assert_eq!(read(&mut encoded(&value).as_slice()).unwrap(), Some(value));
            }
        }
    }

    #[test]
    fn each_limit_is_named() {
        for (input, cause) in [
            ("l".repeat(1_000_000), "nested more than 32"),
            (format!("l{}", "0:".repeat(Limits::REQUEST.values)), "more than 200000 values"),
            ("18446744073709551615:".into(), "larger than 16 MiB"),
            (format!("l{}", format!("9000000:{}", "x".repeat(9_000_000)).repeat(2)), "larger than 16 MiB"),
            (format!("i{}", "9".repeat(1000)), "not a number"),
            ("di1ei2ee".into(), "`i` is out of place"),
        ] {
            let error = read(&mut input.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
