//! Any line from a probe or an outside adapter is an error or a message.
#![no_main]

use external::calls::{DescribeReply, DetectReply, ErrorReply, LaunchReply, ListReply};
use serde_json::from_str;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for line in String::from_utf8_lossy(bytes).lines() {
        _ = engine::Message::from_json(line);
        _ = from_str::<DescribeReply>(line);
        _ = from_str::<DetectReply>(line);
        _ = from_str::<ListReply>(line);
        _ = from_str::<LaunchReply>(line);
        _ = from_str::<ErrorReply>(line);
    }
});
