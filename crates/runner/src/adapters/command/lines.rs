//! Following a tool's output line by line.

use crate::engine::{Job, Progress, Step};
use anyhow::Result;
use formats::{Decoder, Lines, Piece};
use protocol::{Body, Output};
use std::borrow::Cow;
use std::process::Command;

/// A decoder that takes lines without their endings and terminal codes.
pub trait LineDecoder: Send + 'static {
    /// Returns what to show of the line.
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Body>) -> Option<Cow<'a, str>>;

    fn finish(&mut self, out: &mut Vec<Body>);
}

/// A step whose output the decoder reads, and shows as it sees fit.
pub fn by_line(command: Command, decoder: impl LineDecoder) -> Step {
    Step { echo: false, ..Step::decoded(command, Box::new(ByLine { lines: Lines::default(), decoder })) }
}

/// Runs one process. If the engine errors a test for hanging or for ending it, that is no suite
/// error: `after_blame` is called, and the caller must see to the other tests.
pub fn run_once<T>(job: &Job, step: Step, mut after_blame: impl FnMut(&Progress) -> T) -> Result<Option<T>> {
    let (mut step, mut rest) = (Some(step), None);
    job.run_to_the_end(|progress| {
        rest = step.is_none().then(|| after_blame(progress));
        Ok(step.take())
    })?;
    Ok(rest)
}

struct ByLine<D> {
    lines: Lines,
    decoder: D,
}

impl<D: LineDecoder> ByLine<D> {
    fn read(&mut self, out: &mut Vec<Body>, split: impl FnOnce(&mut Lines, &mut dyn FnMut(Piece))) {
        let mut text = String::new();
        split(&mut self.lines, &mut |piece| {
            if let Piece::Line(line) = piece
                && let Some(shown) = self.decoder.line(line, out)
            {
                text.extend([&shown, "\n"]);
            }
        });
        out.extend((!text.is_empty()).then(|| Output { text, ..Output::default() }.into()));
    }
}

impl<D: LineDecoder> Decoder for ByLine<D> {
    fn feed(&mut self, text: &str, out: &mut Vec<Body>) {
        self.read(out, |lines, take| lines.feed(text, take));
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        self.read(out, |lines, take| lines.finish(take));
        self.decoder.finish(out);
    }
}
