//! What is remembered of each test across runs. A namespace's tests share one row, because a row
//! for each would cost more than running a quick test. A session sees the project's row until it
//! has written its own.

use crate::{lz4, scope};
use anyhow::Result;
use indexmap::IndexMap;
use protocol::{Outcome, Target, TestEnd};
use rusqlite::{Connection, OptionalExtension};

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

/// By var.
pub type Records = IndexMap<String, Record>;

impl Record {
    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.0.chars().filter_map(|letter| Some(LETTERS.iter().find(|pair| pair.1 == letter)?.0))
    }

    pub fn history(&self) -> Vec<Outcome> {
        self.marks().skip(self.0.len().saturating_sub(SENT)).map(Mark::outcome).collect()
    }

    pub fn last_run(&self) -> i64 {
        self.1
    }

    pub fn ms(&self) -> Option<f64> {
        self.2.map(|micros| micros as f64 / 1000.0)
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

/// A row, without its records.
pub struct Namespace {
    pub scope: Target,
    /// As its last run named it, with any prefix.
    pub name: String,
    pub last_run: i64,
    pub ms: Option<f64>,
}

/// Every namespace that the session sees.
pub fn namespaces(db: &Connection, session: &str) -> Result<Vec<Namespace>> {
    // Beside max(), SQLite takes the other columns from the row that has the maximum.
    let mut select = db.prepare(
        "SELECT scope, name, last_run, ms, max(session) FROM namespace
         WHERE session IN (?, '') GROUP BY scope",
    )?;
    let rows = select.query_and_then([session], |row| {
        let scope = scope::parse(row.get_ref(0)?.as_str()?)?;
        Ok(Namespace { scope, name: row.get(1)?, last_run: row.get(2)?, ms: row.get(3)? })
    });
    rows?.collect()
}

/// A row that cannot be decoded counts as empty, and the next run replaces it.
pub fn records(db: &Connection, session: &str, scope: &Target) -> Result<Records> {
    let mut select = db.prepare_cached("SELECT tests FROM namespace WHERE session = ? AND scope = ?")?;
    let key = scope::key(scope);
    let mut find = |session| select.query_row((session, &key), |row| row.get::<_, Vec<u8>>(0)).optional();
    let blob = match find(session)? {
        None if !session.is_empty() => find("")?,
        found => found,
    };
    Ok(blob.and_then(|blob| serde_json::from_str(&lz4::unpack(&blob).ok()?).ok()).unwrap_or_default())
}

pub fn save(db: &Connection, session: &str, namespace: &Namespace, records: &Records) -> Result<()> {
    let Namespace { scope, name, last_run, ms } = namespace;
    let mut upsert = db.prepare_cached(
        "INSERT INTO namespace VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET name = ?3, last_run = ?4, ms = ?5, tests = ?6",
    )?;
    upsert.execute((
        session,
        scope::key(scope),
        name,
        last_run,
        ms,
        lz4::pack(&serde_json::to_vec(records)?),
    ))?;
    Ok(())
}
