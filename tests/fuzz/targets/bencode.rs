//! Any bytes are an error, or a message that reads back as it was written.
#![no_main]

use repl::bencode::{self, Limits};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Some(message)) = bencode::read(&mut &*bytes, Limits::REQUEST) else { return };
    let mut written = Vec::new();
    bencode::write(&mut written, &message.value).unwrap();
    assert_eq!(
        bencode::read(&mut written.as_slice(), Limits::REQUEST).unwrap().unwrap().value,
        message.value
    );
});
