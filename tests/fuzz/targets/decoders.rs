//! Any bytes are a log: decoding ends, and its verdict does not depend on where the pieces end.
#![no_main]

use formats::Decoder;
use protocol::{Event, Keep, Run, Status};

fn status(mut decoder: Box<dyn Decoder>, pieces: &[&str]) -> Status {
    let mut bodies = Vec::new();
    pieces.iter().for_each(|piece| decoder.feed(piece, &mut bodies));
    decoder.finish(&mut bodies);
    let events = bodies.into_iter().map(|body| Event::new(0, body));
    Run::fold(Keep::Everything, events.chain([Event::new(0, protocol::RunEnd::default())])).status()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
    let whole = status(formats::decoder("auto").unwrap(), &[&text]);
    assert_eq!(status(formats::counting_decoder("auto").unwrap(), &[head, tail]), whole);
    status(formats::live_decoder("auto").unwrap(), &[&text]);
});
