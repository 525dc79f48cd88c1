//! Reading `--timings`.

use anyhow::{Context, Result};
use protocol::stream::{Encoding, Reader};
use protocol::{Body, Timing};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// Reads a JSON array of timings, or takes them from the events of a run.
pub fn read_all(file: &Path) -> Result<Vec<Timing>> {
    read(file).with_context(|| format!("cannot read timings from {}", file.display()))
}

fn read(file: &Path) -> Result<Vec<Timing>> {
    let mut input = BufReader::new(File::open(file)?);
    if input.fill_buf()?.starts_with(BOM) {
        input.consume(BOM.len());
    }
    if input.fill_buf()?.trim_ascii_start().starts_with(b"[") {
        return Ok(serde_json::from_reader(input)?);
    }
    let mut reader = Reader::new(input, Encoding::JsonLines);
    let mut timings = Vec::new();
    while let Some(events) = reader.events()? {
        timings.extend(events.into_iter().filter_map(|event| match event.body {
            Body::TestEnd(test) if test.attempt == 0 => {
                Some(Timing { ms: test.ms?, ns: test.ns, var: Some(test.var) })
            }
            _ => None,
        }));
    }
    Ok(timings)
}
