//! From pieces of text to lines without their endings and terminal codes.

use protocol::clip;

/// The most of one line that a text format sees, in bytes.
pub const LONGEST_LINE: usize = 1 << 20;

const ESCAPE: u8 = 0x1b;

pub enum Piece<'a> {
    Line(&'a str),
    /// More of a line that is longer than [`LONGEST_LINE`].
    Overflow(&'a str),
}

/// A line ends with LF, CRLF or CR alone, as a progress meter's does.
#[derive(Default)]
pub struct Lines {
    unfinished: String,
    overflowing: bool,
    after_cr: bool,
}

impl Lines {
    pub fn feed(&mut self, text: &str, mut take: impl FnMut(Piece)) {
        let bytes = text.as_bytes();
        let has_codes = memchr::memchr(ESCAPE, bytes).is_some();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let line = &text[start..end];
            start = end + 1;
            let is_cr = bytes[end] == b'\r';
            // A terminal turns CRLF into CR CR LF.
            let is_same_ending = self.after_cr && line.is_empty();
            self.after_cr = is_cr;
            if is_same_ending {
                continue;
            }
            if !self.unfinished.is_empty() || self.overflowing || line.len() > LONGEST_LINE {
                self.extend(line, &mut take);
                self.end_line(&mut take);
            } else if has_codes {
                take_plain(line, &mut take);
            } else {
                take(Piece::Line(line));
            }
        }
        self.after_cr &= start == text.len();
        self.extend(&text[start..], &mut take);
    }

    pub fn finish(&mut self, mut take: impl FnMut(Piece)) {
        if !self.unfinished.is_empty() {
            self.end_line(&mut take);
        }
    }

    fn extend(&mut self, text: &str, take: &mut impl FnMut(Piece)) {
        let room = if self.overflowing { 0 } else { LONGEST_LINE - self.unfinished.len() };
        let (fits, overflow) = text.split_at(text.floor_char_boundary(room));
        self.unfinished.push_str(fits);
        if !overflow.is_empty() {
            self.end_line(take);
            self.overflowing = true;
            take(Piece::Overflow(overflow));
        }
    }

    fn end_line(&mut self, take: &mut impl FnMut(Piece)) {
        if !std::mem::take(&mut self.overflowing) {
            take_plain(&self.unfinished, take);
            self.unfinished.clear();
        }
    }
}

fn take_plain(line: &str, take: &mut impl FnMut(Piece)) {
    match memchr::memchr(ESCAPE, line.as_bytes()) {
        Some(_) => take(Piece::Line(&clip::plain(line))),
        None => take(Piece::Line(line)),
    }
}

/// The line without the UTC time that GitHub Actions or Jenkins put before it, if it has one.
pub fn unstamped(line: &str) -> Option<&str> {
    let stamped = line.strip_prefix('[').unwrap_or(line);
    let [b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] = stamped.as_bytes() else { return None };
    let (stamp, rest) = stamped.split_once(' ').unwrap_or((stamped, ""));
    stamp.trim_end_matches(']').ends_with('Z').then_some(rest)
}
