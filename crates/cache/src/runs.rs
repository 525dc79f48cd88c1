//! The list of stored runs, and the sessions that they belong to.

use anyhow::Result;
use protocol::{RunStart, Status};
use rusqlite::{Connection, OptionalExtension};
use std::time::{Duration, UNIX_EPOCH};

#[derive(serde::Serialize)]
pub struct Summary {
    pub run: i64,
    /// RFC 3339, in UTC.
    pub started: String,
    pub status: String,
    pub passed: i64,
    pub failed: i64,
    pub skipped: i64,
    pub flaky: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<f64>,
}

/// The last millisecond that RFC 3339 can write.
const YEAR_9999: u64 = 253_402_300_799_999;

/// Returns the run's number. A session's first run starts it from the project's state.
pub fn add(db: &Connection, session: &str, run: &protocol::Run, bytes: usize) -> Result<i64> {
    if visible(db, session)? != session {
        db.execute(
            "INSERT INTO outstanding SELECT ?, scope, prefix, args, failed_on, file, is_absent \
             FROM outstanding WHERE session = ''",
            [session],
        )?;
        db.execute(
            "INSERT INTO passed SELECT ?, scope, digest, tests, skipped FROM passed WHERE session = ''",
            [session],
        )?;
    }
    let started = run.start.started.or(RunStart::now().started).unwrap_or(0).min(YEAR_9999) as i64;
    let (status, totals) = (run.status().name(), run.totals);
    let [passed, failed, skipped, flaky] =
        [totals.passed, totals.failed, totals.skipped, totals.flaky].map(|count| count as i64);
    db.execute(
        "INSERT INTO run VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (session, started, run.end.ms, status, passed, failed, skipped, flaky, bytes as i64),
    )?;
    let id = db.last_insert_rowid();
    db.execute("REPLACE INTO session VALUES (?, ?, ?)", (session, id, status))?;
    Ok(id)
}

/// The session whose runs `session` sees: the project's, until it has stored one.
pub fn visible<'a>(db: &Connection, session: &'a str) -> Result<&'a str> {
    Ok(if session.is_empty() || latest(db, session)?.is_none() { "" } else { session })
}

/// The number and status of a session's latest run, even if that has been pruned.
pub fn latest(db: &Connection, session: &str) -> Result<Option<(i64, Status)>> {
    let select = "SELECT last_run, last_status FROM session WHERE name = ?";
    let found = db.query_row(select, [session], |row| <(i64, String)>::try_from(row)).optional()?;
    Ok(found.map(|(run, status)| (run, serde_json::from_value(status.into()).unwrap_or_default())))
}

pub fn exists(db: &Connection, run: i64) -> Result<bool> {
    Ok(db.prepare("SELECT 1 FROM run WHERE id = ?")?.exists([run])?)
}

/// Newest first.
pub fn recent(db: &Connection, session: &str, limit: usize) -> Result<Vec<Summary>> {
    let mut select = db.prepare(
        "SELECT id, started, status, passed, failed, skipped, flaky, ms FROM run
         WHERE session = ? ORDER BY id DESC",
    )?;
    let rows = select.query_and_then([session], |row| {
        let (run, started, status, passed, failed, skipped, flaky, ms): (_, i64, _, _, _, _, _, _) =
            row.try_into()?;
        let started = UNIX_EPOCH + Duration::from_millis((started as u64).min(YEAR_9999));
        let started = humantime::format_rfc3339_seconds(started).to_string();
        Ok(Summary { run, started, status, passed, failed, skipped, flaky, ms })
    });
    rows?.take(limit).collect()
}
