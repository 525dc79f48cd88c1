//! What is remembered of one test across runs.

use protocol::{Outcome, TestEnd};

/// How many results are kept for each test, and how many of them its events carry.
const KEPT: usize = 30;
const SENT: usize = 10;

/// How a test did in one run. Of several tests with one id, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Skipped,
    Passed,
    Flaky,
    NotRun,
    /// It passed on a retry, under `--flaky fail`.
    FlakyFailed,
    Failed,
    Errored,
}

/// The letter that stands for each mark in the store, in the order of the marks.
const LETTERS: [(Mark, char); 7] = [
    (Mark::Skipped, 's'),
    (Mark::Passed, 'p'),
    (Mark::Flaky, 'r'),
    (Mark::NotRun, 'n'),
    (Mark::FlakyFailed, 'R'),
    (Mark::Failed, 'F'),
    (Mark::Errored, 'E'),
];

impl Mark {
    pub fn of(end: &TestEnd) -> Self {
        match (end.outcome, end.flaky) {
            (Outcome::Skipped, _) => Self::Skipped,
            (Outcome::Passed, false) => Self::Passed,
            (Outcome::Passed, true) => Self::Flaky,
            (Outcome::NotRun, _) => Self::NotRun,
            (Outcome::Failed, true) => Self::FlakyFailed,
            (Outcome::Failed, false) => Self::Failed,
            (Outcome::Errored, _) => Self::Errored,
        }
    }

    pub fn is_flaky(self) -> bool {
        matches!(self, Self::Flaky | Self::FlakyFailed)
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Skipped => Outcome::Skipped,
            Self::Passed | Self::Flaky => Outcome::Passed,
            Self::NotRun => Outcome::NotRun,
            Self::FlakyFailed | Self::Failed => Outcome::Failed,
            Self::Errored => Outcome::Errored,
        }
    }
}

/// A test's marks as letters, oldest first; the run of the last; and its time in microseconds.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Record(String, i64, Option<u64>);

impl Record {
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.0.chars().filter_map(|letter| Some(LETTERS.iter().find(|pair| pair.1 == letter)?.0))
    }

    /// The recent outcomes, and the places among them of the flaky ones.
    pub fn history(&self) -> (Vec<Outcome>, Vec<u32>) {
        let recent = || self.marks().skip(self.0.len().saturating_sub(SENT));
        let flaky = recent().zip(0..).filter(|(mark, _)| mark.is_flaky()).map(|(_, place)| place);
        (recent().map(Mark::outcome).collect(), flaky.collect())
    }

    pub fn last_run(&self) -> i64 {
        self.1
    }

    pub fn ms(&self) -> Option<f64> {
        self.2.map(|micros| micros as f64 / 1000.0)
    }

    pub fn forget_time(&mut self) {
        self.2 = None;
    }

    pub fn add(&mut self, mark: Mark, run: i64, ms: Option<f64>) {
        if self.0.len() >= KEPT {
            self.0.remove(0);
        }
        self.0.push(LETTERS[mark as usize].1);
        self.1 = run;
        // A skip says nothing of how long the test takes.
        self.2 = ms.filter(|_| mark != Mark::Skipped).map(|ms| (ms * 1000.0).round() as u64).or(self.2);
    }
}
