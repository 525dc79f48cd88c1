//! Streaming decoders of other test tools' output.

use anyhow::Result;
use protocol::Body;

/// Turns the text of one log into events.
///
/// A decoder emits results, counts, plans, notes and suite errors. It emits neither `output`
/// nor the events that open and close a run or a source: those are its caller's.
pub trait Decoder: Send {
    /// Takes the next piece of the log, which may end anywhere.
    fn feed(&mut self, text: &str, out: &mut Vec<Body>);

    /// Ends the log. One that was cut or not recognised gives a suite error.
    fn finish(&mut self, out: &mut Vec<Body>);
}

/// The decoder of the format with this name. `auto` recognises the format from the text.
pub fn decoder(name: &str) -> Result<Box<dyn Decoder>> {
    anyhow::bail!("unknown format {name:?}")
}

/// Reads a log as text, whatever its encoding, and passes it on piece by piece.
pub fn read_text(mut log: impl std::io::Read, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes)?;
    take(&String::from_utf8_lossy(&bytes))
}
