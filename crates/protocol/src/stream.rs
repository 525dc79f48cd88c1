//! Reading and writing a stream of events in either encoding.

use crate::{Event, clip, frame};
use anyhow::{Context, Result, anyhow, ensure};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

pub use crate::frame::MAX_FRAME;

/// A writer sends its batch once it holds this many bytes, so that later stages keep up with a burst.
const BATCH_BYTES: usize = 16 << 10;
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    JsonLines,
    Frames,
}

/// Events that arrived together. A frame stays encoded, so that passing it on costs a copy.
#[derive(Clone)]
pub enum Batch {
    Events(Vec<Event>),
    Frame(Vec<u8>),
}

impl Batch {
    pub fn into_events(self) -> Result<Vec<Event>> {
        match self {
            Self::Events(events) => Ok(events),
            Self::Frame(bytes) => frame::decode_all(&bytes),
        }
    }
}

pub struct Reader {
    input: BufReader<Box<dyn Read + Send>>,
    encoding: Encoding,
    greeted: bool,
    lines_read: u64,
    /// Held back so that the events before a bad line are not lost with it.
    failure: Option<anyhow::Error>,
}

impl Reader {
    pub fn new(input: impl Read + Send + 'static, encoding: Encoding) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, Box::new(input) as Box<dyn Read + Send>);
        Self { input, encoding, greeted: false, lines_read: 0, failure: None }
    }

    /// Waits for the next events. `None` is the end of the stream.
    pub fn events(&mut self) -> Result<Option<Vec<Event>>> {
        self.batch()?.map(Batch::into_events).transpose()
    }

    pub fn batch(&mut self) -> Result<Option<Batch>> {
        match self.encoding {
            Encoding::JsonLines => Ok(self.buffered_lines()?.map(Batch::Events)),
            Encoding::Frames => Ok(self.frame()?.map(Batch::Frame)),
        }
    }

    /// Reads a frame that [`Writer::send_value`] wrote.
    pub fn value<T: bincode::Decode<()>>(&mut self) -> Result<T> {
        frame::decode_all(&self.frame()?.unwrap_or_default())?.pop().context("the stream is empty")
    }

    fn frame(&mut self) -> Result<Option<Vec<u8>>> {
        if !std::mem::replace(&mut self.greeted, true) {
            frame::read_handshake(&mut self.input)?;
        }
        frame::read(&mut self.input)
    }

    fn buffered_lines(&mut self) -> Result<Option<Vec<Event>>> {
        let (mut events, mut line) = (Vec::new(), Vec::new());
        while self.failure.is_none() && (events.is_empty() || self.input.buffer().contains(&b'\n')) {
            line.clear();
            if (&mut self.input).take(MAX_FRAME as u64).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            self.lines_read += 1;
            match parse_line(&line) {
                Ok(event) => events.extend(event),
                Err(error) => self.failure = Some(anyhow!("line {} {error:#}", self.lines_read)),
            }
        }
        if events.is_empty() { self.failure.take().map_or(Ok(None), Err) } else { Ok(Some(events)) }
    }
}

fn parse_line(line: &[u8]) -> Result<Option<Event>> {
    ensure!(line.len() < MAX_FRAME, "is over {} MiB", MAX_FRAME >> 20);
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    let event = (!text.is_empty()).then(|| Event::from_json(text));
    event.transpose().with_context(|| format!("({:?}) is not an event", clip::one_line(text, 60)))
}

pub struct Writer {
    output: BufWriter<Box<dyn Write + Send>>,
    encoding: Encoding,
    frame: Vec<u8>,
}

impl Writer {
    pub fn new(output: impl Write + Send + 'static, encoding: Encoding) -> Self {
        let output: Box<dyn Write + Send> = Box::new(output);
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, output);
        if encoding == Encoding::Frames {
            frame::write_handshake(&mut output).expect("the buffer has room");
        }
        Self { output, encoding, frame: Vec::new() }
    }

    /// Adds an event to the batch. Call [`Self::flush`] before waiting for anything.
    pub fn send(&mut self, event: &Event) -> io::Result<()> {
        if self.encoding == Encoding::JsonLines {
            return event.write_json_line(&mut self.output);
        }
        frame::encode(event, &mut self.frame);
        if self.frame.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    /// Sends the events and flushes.
    pub fn send_all(&mut self, events: &[Event]) -> io::Result<()> {
        events.iter().try_for_each(|event| self.send(event))?;
        self.flush()
    }

    /// Sends the batch and flushes.
    pub fn send_batch(&mut self, batch: Batch) -> io::Result<()> {
        match (batch, self.encoding) {
            (Batch::Frame(bytes), Encoding::Frames) => {
                self.end_frame()?;
                frame::write(&mut self.output, &bytes)?;
                self.output.flush()
            }
            (batch, _) => self.send_all(&batch.into_events().map_err(io::Error::other)?),
        }
    }

    /// Sends something other than events, in a frame of its own.
    pub fn send_value(&mut self, value: &impl bincode::Encode) -> io::Result<()> {
        frame::encode(value, &mut self.frame);
        self.flush()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.end_frame()?;
        self.output.flush()
    }

    fn end_frame(&mut self) -> io::Result<()> {
        if self.frame.is_empty() {
            return Ok(());
        }
        let written = frame::write(&mut self.output, &self.frame);
        self.frame.clear();
        written
    }
}
