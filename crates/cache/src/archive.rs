//! The events of a run, as compressed JSON Lines within a bound.

use crate::lz4;
use anyhow::{Context, Result};
use protocol::clip::Tail;
use protocol::{Body, Event, Output, Problem, SuiteError};
use rusqlite::Connection;

/// How much JSON is compressed at a time.
const CHUNK_BYTES: usize = 256 << 10;
/// Raw output is kept up to this size, and after that only its end.
const OUTPUT_HEAD: usize = 8 << 20;
const OUTPUT_TAIL: usize = 64 << 10;
/// Past this compressed size, only tests that fail keep what they printed.
const LARGE_RUN: usize = 32 << 20;
/// Past this one, the events are given up.
const MAX_RUN: usize = 64 << 20;

#[derive(Default)]
pub struct Archive {
    chunks: Vec<Vec<u8>>,
    /// The size of `chunks`.
    bytes: usize,
    lines: Vec<u8>,
    output_bytes: usize,
    late_output: Tail<OUTPUT_TAIL>,
}

impl Archive {
    /// May shorten the event.
    pub fn push(&mut self, event: &mut Event) {
        match &mut event.body {
            Body::Output(output) if self.output_bytes > OUTPUT_HEAD => {
                return self.late_output.push(&output.text);
            }
            Body::Output(output) => self.output_bytes += output.text.len(),
            Body::TestEnd(end) if self.bytes > LARGE_RUN && !end.outcome.is_failure() => {
                end.output = end.output.take().map(|text| format!("[… {} bytes omitted …]", text.len()));
            }
            _ => {}
        }
        self.write(event);
    }

    /// Ends the stream. Returns why the events were given up, if they were.
    pub fn close(&mut self, run_end: Option<&Event>) -> Option<String> {
        if !self.late_output.text().is_empty() {
            self.write(&Event::new(0, Output { text: self.late_output.marked(), ..Output::default() }));
        }
        run_end.into_iter().for_each(|end| self.write(end));
        let loss = (self.bytes > MAX_RUN).then(|| {
            format!("the events of this run were not stored: they are over {} MiB compressed", MAX_RUN >> 20)
        });
        if let Some(loss) = &loss {
            *self = Self::default();
            protocol::failed_run(SuiteError::new(Problem::Other, loss))
                .iter()
                .for_each(|one| self.write(one));
        }
        self.end_chunk();
        loss
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn save(&self, db: &Connection, run: i64) -> Result<()> {
        let mut insert = db.prepare("INSERT INTO chunk VALUES (?, ?)")?;
        for (id, chunk) in (first_chunk(run)..).zip(&self.chunks) {
            insert.execute((id, chunk))?;
        }
        Ok(())
    }

    fn write(&mut self, event: &Event) {
        if self.bytes <= MAX_RUN {
            event.write_json_line(&mut self.lines).expect("an event is plain data");
        }
        if self.lines.len() >= CHUNK_BYTES {
            self.end_chunk();
        }
    }

    fn end_chunk(&mut self) {
        if !self.lines.is_empty() {
            let chunk = lz4::pack(&self.lines);
            self.bytes += chunk.len();
            self.chunks.push(chunk);
            self.lines.clear();
        }
    }
}

pub fn first_chunk(run: i64) -> i64 {
    run << 20
}

/// The chunks of a stored run, in order and still compressed.
pub fn chunks(db: &Connection, run: i64) -> rusqlite::Result<Vec<Vec<u8>>> {
    let mut select = db.prepare("SELECT events FROM chunk WHERE id >= ? AND id < ? ORDER BY id")?;
    select.query_map((first_chunk(run), first_chunk(run + 1)), |row| row.get(0))?.collect()
}

/// The events in a chunk of `run`, from the lines that are `wanted`.
pub fn events(run: i64, chunk: &[u8], wanted: impl Fn(&&str) -> bool) -> Result<Vec<Event>> {
    let lines = lz4::unpack(chunk).with_context(|| format!("run {run} is damaged"))?;
    lines.lines().filter(wanted).map(Event::from_json).collect()
}
