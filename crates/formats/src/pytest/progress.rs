//! What pytest prints as tests run: a letter each, or with `-v` a line each.

use super::failures::{Failures, split_id};
use crate::ledger::{Ledger, Tally};
use crate::scan::number;
use crate::sink::Sink;
use protocol::Outcome;
use std::collections::HashSet;

const LETTERS: &str = ".FEsxXRu,-y";
const WORDS: &[&str] = &["PASSED", "FAILED", "ERROR", "SKIPPED", "XFAIL", "XPASS", "RERUN"];

#[derive(Default)]
pub struct Progress {
    pub ledger: Ledger,
    pub letters: Tally,
    /// Tests that the letters show to have passed on a rerun.
    pub flaky: u32,
    /// The meter has reached 100%.
    pub complete: bool,
    rerun: HashSet<String>,
    after_rerun: bool,
}

impl Progress {
    /// Returns whether the line is one of progress.
    pub fn line(&mut self, line: &str, failures: &mut Failures, out: &mut Sink) -> bool {
        // pytest-xdist: `[gw0] [ 20%] PASSED tests/test_a.py::test_b`
        if let Some((meter, rest)) =
            line.strip_prefix("[gw").and_then(|rest| rest.split_once("] ")?.1.split_once("] "))
        {
            self.complete |= is_full(meter.trim_start_matches('[')) == Some(true);
            let Some((word, id)) = rest.split_once(' ') else { return false };
            self.result(id.trim(), word, failures, out);
            return true;
        }
        let metered = metered(line);
        self.complete |= metered.is_some_and(|(_, is_full)| is_full);
        let text = metered.map_or(line, |(text, _)| text);
        if let Some((id, word)) = verbose(text) {
            self.result(id, word, failures, out);
        } else if let Some(letters) = letters(text).filter(|_| metered.is_some() || text.contains(".py ")) {
            letters.bytes().for_each(|letter| self.letter(letter));
        }
        metered.is_some()
    }

    fn result(&mut self, id: &str, word: &str, failures: &mut Failures, out: &mut Sink) {
        let (ns, var) = split_id(id);
        match word {
            "PASSED" if !self.rerun.is_empty() && self.rerun.remove(id) => {
                self.ledger.record_flaky(ns, var, out)
            }
            "PASSED" | "XPASS" => _ = self.ledger.record(ns, var, Outcome::Passed, out),
            "SKIPPED" | "XFAIL" => _ = self.ledger.record(ns, var, Outcome::Skipped, out),
            "FAILED" | "ERROR" => failures.announce(id, word == "ERROR"),
            "RERUN" => _ = self.rerun.insert(id.into()),
            _ => {}
        }
    }

    fn letter(&mut self, letter: u8) {
        let after_rerun = std::mem::replace(&mut self.after_rerun, letter == b'R');
        self.flaky += u32::from(after_rerun && letter == b'.');
        match letter {
            b'.' | b'X' => self.letters.passed += 1,
            b'F' | b'E' | b'u' => self.letters.failed += 1,
            b's' | b'x' => self.letters.skipped += 1,
            _ => {}
        }
    }
}

/// `..F.s     [ 50%]`
pub fn is_quiet_line(line: &str) -> bool {
    metered(line).is_some_and(|(text, _)| is_letters(text))
}

pub fn is_letters(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| LETTERS.contains(letter))
}

/// Whether the line may end with a test's result. A word that ends in `s` does not.
pub fn ends_with_letter(line: &str) -> bool {
    line.ends_with(['.', 'F', 'E', 'X'])
        || line.rsplit(' ').next().is_some_and(|word| {
            is_letters(word) || word.trim_end_matches(['s', 'x']).ends_with(['.', 'F', 'E'])
        })
}

/// The line without its meter, and whether that is full.
fn metered(line: &str) -> Option<(&str, bool)> {
    let (text, meter) = line.strip_suffix(']')?.rsplit_once('[')?;
    Some((text.strip_suffix(' ')?.trim_end(), is_full(meter)?))
}

fn is_full(meter: &str) -> Option<bool> {
    match number(meter.trim_start())? {
        (percent, "%") => Some(percent == 100),
        (done, rest) => Some(done == rest.strip_prefix('/')?.parse::<u32>().ok()?),
    }
}

fn letters(text: &str) -> Option<&str> {
    text.rsplit(' ').next().filter(|letters| letters.chars().all(|letter| LETTERS.contains(letter)))
}

/// `tests/test_a.py::test_b SKIPPED (reason)`: the id and the word.
fn verbose(text: &str) -> Option<(&str, &str)> {
    let result = memchr::memchr_iter(b' ', text.as_bytes()).find_map(|space| {
        let (id, rest) = (&text[..space], &text[space + 1..]);
        let word = WORDS
            .iter()
            .find(|word| rest.strip_prefix(**word).is_some_and(|it| it.is_empty() || it.starts_with(" (")))?;
        Some((id, *word))
    });
    result.filter(|(id, _)| id.contains("::"))
}
