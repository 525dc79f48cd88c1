//! Reading `--timings`.

use crate::stream::{Encoding, Reader};
use crate::{Body, Timing};
use anyhow::{Context, Result};
use std::io::Cursor;
use std::path::Path;

impl Timing {
    /// Reads a JSON array of timings, or takes them from the events of a run.
    pub fn read_all(file: &Path) -> Result<Vec<Self>> {
        read(file).with_context(|| format!("cannot read timings from {}", file.display()))
    }
}

fn read(file: &Path) -> Result<Vec<Timing>> {
    let text = std::fs::read_to_string(file)?;
    let json = text.trim_start_matches('\u{feff}').trim_start();
    if json.starts_with('[') {
        return Ok(serde_json::from_str(json)?);
    }
    let mut reader = Reader::new(Cursor::new(text), Encoding::JsonLines);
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
