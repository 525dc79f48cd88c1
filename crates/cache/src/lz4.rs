//! Blobs are standard LZ4 frames, with a checksum so that damage never passes for a result.

use lz4_flex::frame::{BlockSize, FrameDecoder, FrameEncoder, FrameInfo};
use std::io::{self, Read, Write};

pub fn pack(bytes: &[u8]) -> Vec<u8> {
    let info = FrameInfo::new().block_size(BlockSize::Max64KB).content_checksum(true);
    let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
    encoder.write_all(bytes).expect("a Vec takes any bytes");
    encoder.finish().expect("a Vec takes any bytes")
}

pub fn unpack(frame: &[u8]) -> io::Result<String> {
    let mut text = String::new();
    FrameDecoder::new(frame).read_to_string(&mut text)?;
    Ok(text)
}
