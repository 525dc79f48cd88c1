//! Two printed values, compared by lines and then by tokens, whatever language printed them.

use crate::page::{Ink, Page, Paint};
use protocol::text;
use similar::{Algorithm, DiffOp, DiffTag};
use std::ops::Range;
use std::time::{Duration, Instant};

/// After these, a comparison settles for a coarser answer.
const TIME_FOR_ONE: Duration = Duration::from_millis(100);
const TIME_FOR_ALL: Duration = Duration::from_secs(2);

/// Values that share less than this are shown whole, with nothing picked out.
const LEAST_LIKENESS: f32 = 0.5;

const CONTEXT_LINES: usize = 3;
const BRIEF_ROWS: usize = 60;

/// What is kept on each side of a difference in a long line, in bytes.
const CONTEXT_BYTES: usize = 40;
const LONG_LINE_BYTES: usize = 160;

/// In a line longer than this, plain text points at the differences.
const SHORT_LINE_BYTES: usize = 24;

pub struct Differ {
    deadline: Instant,
}

/// A stretch of a line, and whether the other side lacks it.
type Piece<'a> = (bool, &'a str);

impl Differ {
    pub fn new() -> Self {
        Self { deadline: Instant::now() + TIME_FOR_ALL }
    }

    pub fn put(&self, expected: &str, actual: &str, page: &mut Page) {
        let deadline = self.deadline.min(Instant::now() + TIME_FOR_ONE);
        let (old, new) = match [expected, actual].map(|value| value.strip_suffix('\n').unwrap_or(value)) {
            // The last line break is the difference.
            [old, new] if old == new && expected != actual => (lines(expected), lines(actual)),
            [old, new] => (lines(old), lines(new)),
        };
        if let ([old], [new]) = (&old[..], &new[..]) {
            return put_pair(old, new, deadline, page);
        }
        let ops = compare(&old, &new, deadline);
        let has_common_line = ops.iter().any(|op| op.tag() == DiffTag::Equal);
        if old != new && (has_common_line || old.len() == new.len()) {
            put_hunks(&old, &new, ops, deadline, page);
        } else {
            page.rows("expected", Ink::Good, &old);
            page.rows("actual", Ink::Bad, &new);
        }
    }
}

fn lines(value: &str) -> Vec<&str> {
    value.split('\n').collect()
}

fn compare(old: &[&str], new: &[&str], deadline: Instant) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline))
}

fn put_pair(old: &str, new: &str, deadline: Instant, page: &mut Page) {
    let wants_pointer = page.paint == Paint::Plain && old.len().max(new.len()) > SHORT_LINE_BYTES;
    let [old, new] = pieces(old, new, deadline);
    for (label, ink, line) in [("expected", Ink::Good, old), ("actual", Ink::Bad, new)] {
        let shown = put_line(label, ink, &line, page);
        if wants_pointer && shown.iter().any(|(differs, _)| *differs) {
            let under = |(differs, piece): &Piece| {
                let width = console::measure_text_width(&text::spell_out(piece, &['\t']));
                if *differs { "^" } else { " " }.repeat(width)
            };
            page.row("").put(ink, shown.iter().map(under).collect::<String>().trim_end()).end_line();
        }
    }
}

fn put_hunks(old: &[&str], new: &[&str], ops: Vec<DiffOp>, deadline: Instant, page: &mut Page) {
    page.row("diff").put(Ink::Good, "- expected").put(Ink::Plain, "  ").put(Ink::Bad, "+ actual").end_line();
    let (mut room, mut unshown, mut old_done) = (page.room(BRIEF_ROWS), 0, 0);
    for op in similar::group_diff_ops(ops, CONTEXT_LINES).into_iter().flatten() {
        let (tag, gone, come) = op.as_tag_tuple();
        let skipped = gone.start.saturating_sub(old_done);
        old_done = gone.end;
        let (gone, come) = (&old[gone], &new[come]);
        if room == 0 {
            unshown += if tag == DiffTag::Equal { 0 } else { gone.len() + come.len() };
            continue;
        }
        page.omitted(skipped, "equal line");
        if tag == DiffTag::Equal {
            gone.iter().for_each(|line| _ = page.row("").put(Ink::Dim, line).end_line());
            room = room.saturating_sub(gone.len());
            continue;
        }
        // Each side gets its share of the room, so that a large change shows both.
        let share = room.div_ceil(2);
        let pairs: Vec<_> = gone.iter().zip(come).take(share).map(|(a, b)| pieces(a, b, deadline)).collect();
        for (side, (label, ink, lines)) in
            [("-", Ink::Good, gone), ("+", Ink::Bad, come)].into_iter().enumerate()
        {
            for (at, line) in lines.iter().enumerate().take(share) {
                put_line(label, ink, pairs.get(at).map_or(&[(false, line)], |pair| &pair[side]), page);
            }
            unshown += lines.len().saturating_sub(share);
        }
        room = room.saturating_sub(gone.len() + come.len());
    }
    match unshown {
        0 => page.omitted(old.len() - old_done, "equal line"),
        _ => page.omitted(unshown, "more changed line"),
    }
}

/// Returns the pieces as they were shown: a long line loses the middle of each equal stretch.
fn put_line<'a>(label: &str, ink: Ink, line: &[Piece<'a>], page: &mut Page) -> Vec<Piece<'a>> {
    let is_long =
        line.len() > 1 && line.iter().map(|(_, piece)| piece.len()).sum::<usize>() > LONG_LINE_BYTES;
    let mut shown = Vec::new();
    for (at, &(differs, piece)) in line.iter().enumerate().take(page.room(BRIEF_ROWS)) {
        let head = if at == 0 { 0 } else { piece.floor_char_boundary(CONTEXT_BYTES) };
        let tail = if at + 1 == line.len() { 0 } else { CONTEXT_BYTES };
        let tail = piece.ceil_char_boundary(piece.len().saturating_sub(tail));
        if is_long && !differs && head + CONTEXT_BYTES < tail {
            shown.extend([&piece[..head], "…", &piece[tail..]].map(|part| (false, part)));
        } else {
            shown.push((differs, piece));
        }
    }
    shown.extend((line.len() > page.room(BRIEF_ROWS)).then_some((false, "…")));
    page.row(label);
    for &(differs, piece) in &shown {
        page.put(if differs { ink.marked() } else { ink }, piece);
    }
    page.end_line();
    shown
}

/// Cuts two lines into what they share and what they do not.
fn pieces<'a>(old: &'a str, new: &'a str, deadline: Instant) -> [Vec<Piece<'a>>; 2] {
    let (old_tokens, new_tokens) = (tokens(old), tokens(new));
    let ops = compare(&old_tokens, &new_tokens, deadline);
    let old_pieces = join(old, &old_tokens, ops.iter().map(|op| (op.tag(), op.old_range())));
    let shared: usize = old_pieces.iter().filter(|(differs, _)| !differs).map(|(_, piece)| piece.len()).sum();
    if (2 * shared) as f32 >= LEAST_LIKENESS * (old.len() + new.len()) as f32 {
        [old_pieces, join(new, &new_tokens, ops.iter().map(|op| (op.tag(), op.new_range())))]
    } else {
        [vec![(false, old)], vec![(false, new)]]
    }
}

fn join<'a>(
    mut line: &'a str,
    tokens: &[&str],
    ops: impl Iterator<Item = (DiffTag, Range<usize>)>,
) -> Vec<Piece<'a>> {
    let pieces = ops.map(|(tag, range)| {
        let piece;
        (piece, line) = line.split_at(tokens[range].iter().map(|token| token.len()).sum());
        (tag != DiffTag::Equal, piece)
    });
    pieces.filter(|(_, piece)| !piece.is_empty()).collect()
}

/// Words, numbers and single other characters. A long word, such as a digest, is its characters.
fn tokens(mut line: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = line.chars().next() {
        let word = line.find(|one: char| !one.is_alphanumeric()).unwrap_or(line.len());
        let token;
        (token, line) = line.split_at(word.max(first.len_utf8()));
        if token.len() > CONTEXT_BYTES {
            tokens.extend(token.split_inclusive(|_| true));
        } else {
            tokens.push(token);
        }
    }
    tokens
}
