//! One log, which may hold several tools' runs and any noise between them.
//!
//! Between runs a line is offered to every format. Within a run only that run's format sees it,
//! so that what a test prints is not taken for another tool's results.

use crate::Decoder;
use crate::lines::{self, Lines, Piece};
use crate::sink::{Detail, Sink};
use protocol::{Body, Problem};

/// What a format makes of a line.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// It may be another format's.
    No,
    /// It is this format's, and the next one may be anyone's.
    Line,
    /// It is this format's, and so is the next one.
    Run,
}

pub trait Format: Send {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim;

    /// More of the line just claimed, for formats in which lines mean nothing.
    fn overflow(&mut self, _text: &str, _out: &mut Sink) {}

    /// The log has ended, perhaps within a run.
    fn finish(&mut self, out: &mut Sink);
}

pub struct Log {
    lines: Lines,
    readers: Readers,
    unrecognised: String,
}

struct Readers {
    /// The last to claim a line comes first.
    formats: Vec<Box<dyn Format>>,
    claim: Claim,
    /// Whether this run's lines carry a CI server's timestamps.
    stamped: bool,
    sink: Sink,
}

impl Log {
    pub fn new(formats: Vec<Box<dyn Format>>, detail: Detail, unrecognised: String) -> Self {
        let readers = Readers { formats, claim: Claim::No, stamped: false, sink: Sink::new(detail) };
        Self { lines: Lines::default(), readers, unrecognised }
    }
}

impl Decoder for Log {
    fn feed(&mut self, text: &str, out: &mut Vec<Body>) {
        self.lines.feed(text, |piece| self.readers.take(piece));
        self.readers.sink.drain(out);
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        self.lines.finish(|piece| self.readers.take(piece));
        let Readers { formats, sink, .. } = &mut self.readers;
        formats.iter_mut().for_each(|format| format.finish(sink));
        if !sink.has_run() {
            sink.error(Problem::Other, self.unrecognised.as_str());
        }
        sink.drain(out);
    }

    fn expects_failure(&self) -> bool {
        self.readers.sink.expects_failure
    }
}

impl Readers {
    fn take(&mut self, piece: Piece) {
        match piece {
            Piece::Line(line) => self.offer(line),
            Piece::Overflow(_) if self.claim == Claim::No => {}
            Piece::Overflow(text) => self.formats[0].overflow(text, &mut self.sink),
        }
    }

    fn offer(&mut self, line: &str) {
        // Files that were joined keep their byte-order marks.
        let mut line = line.strip_prefix('\u{feff}').unwrap_or(line);
        // Text copied from a terminal is padded. A line that overflows has not ended.
        if line.len() < lines::LONGEST_LINE - char::MAX_LEN_UTF8 {
            line = line.trim_ascii_end();
        }
        if self.claim != Claim::Run {
            self.stamped = lines::unstamped(line).is_some();
        }
        if self.stamped {
            line = lines::unstamped(line).unwrap_or(line);
        }
        for at in 0..self.formats.len() {
            self.claim = self.formats[at].line(line, &mut self.sink);
            if self.claim != Claim::No {
                if at > 0 {
                    self.formats[..=at].rotate_right(1);
                }
                return;
            }
        }
    }
}
