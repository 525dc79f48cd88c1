//! Compressed text, with a checksum so that damage never passes for a result.
//!
//! A blob is the XXH3-64 of the rest, the text's length in four bytes, both little-endian, and an
//! LZ4 block. LZ4's own frames set up 64 KiB for each blob, and most blobs are small.

use xxhash_rust::xxh3::xxh3_64;

pub fn pack(text: &[u8]) -> Vec<u8> {
    let block = lz4_flex::block::compress_prepend_size(text);
    [&xxh3_64(&block).to_le_bytes()[..], &block].concat()
}

/// `None` if the blob is damaged.
pub fn unpack(blob: &[u8]) -> Option<String> {
    let (_, block) =
        blob.split_first_chunk().filter(|(sum, block)| u64::from_le_bytes(**sum) == xxh3_64(block))?;
    String::from_utf8(lz4_flex::block::decompress_size_prepended(block).ok()?).ok()
}
