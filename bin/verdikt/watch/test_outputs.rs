//! Recognises the files that the tests themselves write, which must not start round after round.
//!
//! The system does not tell who wrote a file. But a program writes at the same moment of each round, and
//! a person does not.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// In how many rounds in a row a file must change at the same moment. People do save source files often.
const ROUNDS_FOR_SOURCES: u32 = 5;
const ROUNDS_FOR_OTHERS: u32 = 3;
/// Moments are the same if they differ by no more than this, or than a fifth.
const JITTER: Duration = Duration::from_millis(300);

#[derive(Clone, Copy)]
struct Streak {
    rounds: u32,
    moment: Duration,
}

#[derive(Default)]
pub struct TestOutputs {
    known: HashSet<PathBuf>,
    last_round: HashMap<PathBuf, Streak>,
    this_round: HashMap<PathBuf, Streak>,
    /// Those that the user has yet to be told of.
    pub newly_known: Vec<PathBuf>,
}

impl TestOutputs {
    pub fn begin_round(&mut self) {
        self.last_round = std::mem::take(&mut self.this_round);
    }

    /// Records a change at this moment of the round, and returns whether the tests made it.
    pub fn explains(&mut self, file: &Path, is_source: bool, moment: Duration) -> bool {
        let key = if is_source { file.into() } else { pattern(file) };
        let is_same = |last: &&Streak| last.moment.abs_diff(moment) <= JITTER.max(moment / 5);
        let rounds = self.last_round.get(&key).filter(is_same).map_or(1, |last| last.rounds + 1);
        let streak = self.this_round.entry(key.clone()).or_insert(Streak { rounds, moment });
        let needed = if is_source { ROUNDS_FOR_SOURCES } else { ROUNDS_FOR_OTHERS };
        if streak.rounds >= needed && self.known.insert(key.clone()) {
            self.newly_known.push(key.clone());
        }
        self.known.contains(&key)
    }

    /// The file has changed while no tests ran.
    pub fn forget(&mut self, file: &Path) {
        for key in [file.into(), pattern(file)] {
            self.known.remove(&key);
            self.this_round.remove(&key);
        }
    }
}

/// Logs and their like may have a new name in each round, so they are known as `FOLDER/*.EXTENSION`.
fn pattern(file: &Path) -> PathBuf {
    let is_word = |text: &&str| text.chars().all(char::is_alphabetic);
    let extension = file.extension().and_then(|text| text.to_str()).filter(is_word);
    file.with_file_name("*").with_extension(extension.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the last change is taken for the tests' own, with one in each round.
    fn is_blamed_on_tests(is_source: bool, changes: &[(&str, u64)]) -> bool {
        let mut outputs = TestOutputs::default();
        let round = |&(file, ms): &(&str, u64)| {
            outputs.begin_round();
            outputs.explains(file.as_ref(), is_source, Duration::from_millis(ms))
        };
        Vec::from_iter(changes.iter().map(round)).pop().unwrap()
    }

    #[test]
    fn only_a_change_at_the_same_moment_of_each_round_is_blamed_on_the_tests() {
        assert!(is_blamed_on_tests(false, &[("1.log", 5000), ("2.log", 5400), ("3.log", 4900)]));
        assert!(!is_blamed_on_tests(false, &[("1.log", 5000), ("2.log", 5400), ("a.json", 4900)]));
        assert!(is_blamed_on_tests(true, &[("a.py", 100); 5]));
        assert!(!is_blamed_on_tests(true, &[("a.py", 100); 4]));
        let saves = [3000, 9000, 2000, 2100, 15_000, 4000, 4200, 700].map(|ms| ("a.py", ms));
        assert!((1..=saves.len()).all(|count| !is_blamed_on_tests(false, &saves[..count])));
    }
}
