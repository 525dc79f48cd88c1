//! Following a tool's output line by line.

use formats::{Decoder, Lines, Piece};
use protocol::{Body, Output};

/// A decoder that takes lines without their endings and terminal codes.
pub trait LineDecoder: Send + 'static {
    /// Returns what to show of the line, for a step that does not echo its output.
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Body>) -> Option<std::borrow::Cow<'a, str>>;

    fn finish(&mut self, out: &mut Vec<Body>);
}

pub fn by_line(decoder: impl LineDecoder) -> Box<dyn Decoder> {
    Box::new(ByLine { lines: Lines::default(), decoder })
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
