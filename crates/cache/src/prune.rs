//! Keeping the store within its bounds. Most runs do none of this work.

use crate::archive;
use crate::folder::Folder;
use crate::store::Store;
use anyhow::Result;
use rusqlite::{Connection, TransactionBehavior};

/// How many runs are kept, and how many bytes of compressed events.
pub const KEPT_RUNS: i64 = 1000;
const KEPT_BYTES: i64 = 256 << 20;
/// A named session is forgotten once this many runs have been stored since its last.
const SESSION_RUNS: i64 = 10_000;
/// The store is tidied after this many runs, or sooner if its log has grown past this size:
/// each process that opens the store reads all of the log.
const EVERY_RUNS: i64 = 50;
const LOG_BYTES: u64 = 1 << 20;

pub fn if_due(folder: &Folder, store: &mut Store, latest: i64) -> Result<()> {
    if latest % EVERY_RUNS != 0 && folder.log_bytes() < LOG_BYTES {
        return Ok(());
    }
    let change = store.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    prune(&change, latest)?;
    change.commit()?;
    store.checkpoint()
}

fn prune(db: &Connection, latest: i64) -> Result<()> {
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
    for (table, session) in [("outstanding", "session"), ("passed", "session"), ("session", "name")] {
        db.execute(
            &format!("DELETE FROM {table} WHERE {session} IN ({abandoned})"),
            [latest - SESSION_RUNS],
        )?;
    }
    Ok(())
}
