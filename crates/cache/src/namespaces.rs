//! The records of all tests. A namespace's tests share one row, because a row for each would cost
//! more than running a quick test. A session sees the project's row until it has written its own.

use crate::lz4;
use crate::record::Record;
use crate::scope::Scope;
use anyhow::Result;
use indexmap::IndexMap;
use protocol::SuiteId;
use rusqlite::{Connection, OptionalExtension};

/// By var, in the order in which they were first seen.
pub type Records = IndexMap<String, Record>;

/// A row, without its records.
pub struct Row {
    pub scope: Scope,
    /// As its last run named it, with any prefix.
    pub name: String,
    pub last_run: i64,
    pub ms: Option<f64>,
}

/// Every namespace that the session sees.
pub fn all(db: &Connection, session: &str) -> Result<Vec<Row>> {
    // Beside max(), SQLite takes the other columns from the row that has the maximum.
    let mut select = db.prepare(
        "SELECT scope, name, last_run, ms, max(session) FROM namespace
         WHERE session IN (?, '') GROUP BY scope",
    )?;
    let rows = select.query_and_then([session], |row| {
        Ok(Row { scope: row.get(0)?, name: row.get(1)?, last_run: row.get(2)?, ms: row.get(3)? })
    });
    rows?.collect()
}

/// A row that cannot be decoded counts as empty, and the next run replaces it.
pub fn records(db: &Connection, session: &str, scope: &Scope) -> Result<Records> {
    let mut select = db.prepare_cached("SELECT tests FROM namespace WHERE session = ? AND scope = ?")?;
    let mut find = |session| select.query_row((session, scope), |row| row.get::<_, Vec<u8>>(0)).optional();
    let blob = match find(session)? {
        None if !session.is_empty() => find("")?,
        found => found,
    };
    Ok(blob.and_then(|blob| serde_json::from_str(&lz4::unpack(&blob)?).ok()).unwrap_or_default())
}

pub fn save(db: &Connection, session: &str, row: &Row, records: &Records) -> Result<()> {
    let Row { scope, name, last_run, ms } = row;
    let mut upsert = db.prepare_cached(
        "INSERT INTO namespace VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET name = ?3, last_run = ?4, ms = ?5, tests = ?6",
    )?;
    upsert.execute((session, scope, name, last_run, ms, lz4::pack(&serde_json::to_vec(records)?)))?;
    Ok(())
}

/// For when `run` ran all of a suite: the namespaces that it did not meet no longer take any time.
pub fn forget_times(db: &Connection, session: &str, suite: &SuiteId, run: i64) -> Result<()> {
    let update = "UPDATE namespace SET ms = NULL WHERE session = ? AND last_run < ? AND ms IS NOT NULL
                  AND scope ->> 0 = ? AND scope ->> 1 = ? AND scope ->> 2 = ?";
    db.prepare_cached(update)?.execute((session, run, &suite.framework, &suite.root, suite.ordinal))?;
    Ok(())
}
