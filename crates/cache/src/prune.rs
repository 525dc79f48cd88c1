//! Keeping the store within its bounds. Most runs do none of this work.

use crate::archive;
use anyhow::Result;
use rusqlite::Connection;

/// How many runs are kept, and how many bytes of compressed events.
pub const KEPT_RUNS: i64 = 1000;
const KEPT_BYTES: i64 = 256 << 20;
/// A named session is forgotten once this many runs have been stored since its last.
const SESSION_RUNS: i64 = 10_000;
/// One run in this many prunes, and so does each run of this size.
const EVERY_RUNS: i64 = 50;
const LARGE_RUN: usize = 256 << 10;

pub fn if_due(db: &Connection, latest: i64, bytes: usize) -> Result<()> {
    if latest % EVERY_RUNS != 0 && bytes < LARGE_RUN {
        return Ok(());
    }
    let oldest: i64 = db.query_row(
        "SELECT min(id) FROM (SELECT id, sum(bytes) OVER (ORDER BY id DESC) AS total FROM run)
         WHERE total <= ? AND id > ?",
        (KEPT_BYTES, latest - KEPT_RUNS),
        |row| row.get(0),
    )?;
    db.execute("DELETE FROM run WHERE id < ?", [oldest])?;
    db.execute("DELETE FROM chunk WHERE id < ?", [archive::first_chunk(oldest)])?;
    db.execute("DELETE FROM namespace WHERE last_run <= ?", [latest - KEPT_RUNS])?;
    let abandoned = "SELECT name FROM session WHERE name != '' AND last_run <= ?";
    for (table, session) in
        [("outstanding", "session"), ("passed", "session"), ("usage", "session"), ("session", "name")]
    {
        let delete = format!("DELETE FROM {table} WHERE {session} IN ({abandoned})");
        db.execute(&delete, [latest - SESSION_RUNS])?;
    }
    Ok(())
}
