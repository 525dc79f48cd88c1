//! Any bytes, as a frame or as JSON Lines, are an error, or events that fold and can be written again.
#![no_main]

use protocol::stream::{Batch, Encoding, Reader};
use protocol::{Event, Keep, Run, Verdict};
use std::io::Cursor;

fn check(events: Vec<Event>) {
    for event in &events {
        let mut line = Vec::new();
        event.write_json_line(&mut line).unwrap();
    }
    Verdict::of(&Run::fold(Keep::Everything, events), 10, "/".as_ref());
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Batch::Frame(bytes.into()).into_events().into_iter().for_each(check);
    let handshake = format!("verdikt {}\n", protocol::VERSION);
    for (start, encoding) in [(handshake.as_str(), Encoding::Frames), ("", Encoding::JsonLines)] {
        let mut reader = Reader::new(Cursor::new([start.as_bytes(), bytes].concat()), encoding);
        check(std::iter::from_fn(|| reader.events().ok()?).flatten().collect());
    }
});
