//! Opening the database: its version, its settings, and what to do when it is damaged.

use crate::folder::{Folder, LOCK_TIMEOUT};
use anyhow::{Result, anyhow, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, ffi};
use std::time::Duration;

/// Step N turns version N into N + 1. A released step never changes: add one.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql"), include_str!("schema-2.sql")];

/// Changes whenever another process writes to the store, or replaces it.
pub type Revision = (Option<i64>, i64);

pub struct Store {
    pub db: Connection,
    identity: Option<i64>,
}

impl Store {
    /// Opens the store if there is one.
    pub fn open(folder: &Folder) -> Result<Option<Self>> {
        if !folder.database().try_exists()? {
            return Ok(None);
        }
        let _lock = folder.lock()?;
        Self::connect(folder).map(Some)
    }

    /// Gives `read` a view of the store that no other run changes, if there is a store.
    pub fn read<T>(folder: &Folder, read: impl FnOnce(&Connection) -> Result<T>) -> Result<Option<T>> {
        let found = Self::open(folder)
            .and_then(|store| store.map(|mut store| read(&*store.db.transaction()?)).transpose());
        found.map_err(|error| match folder.path.display() {
            path if is_damage(&error) => anyhow!("the store in {path} is damaged"),
            path => error.context(format!("cannot read the store in {path}")),
        })
    }

    /// Keeps `opened` if it is still the folder's store. Otherwise opens that, or makes it.
    pub fn for_writing(folder: &Folder, opened: Option<Self>) -> Result<Self> {
        folder.prepare()?;
        if let Some(store) = opened.filter(|store| store.identity == folder.identity()) {
            return Ok(store);
        }
        let _lock = folder.lock()?;
        Self::connect(folder)
    }

    pub fn revision(&self) -> Result<Revision> {
        Ok((self.identity, self.db.query_row("PRAGMA data_version", [], |row| row.get(0))?))
    }

    /// Moves the log into the database, unless that means waiting for another process.
    /// This is the only time that the disk is waited for.
    pub fn checkpoint(&self) -> Result<()> {
        self.db.busy_timeout(Duration::ZERO)?;
        let moved = self.db.execute_batch(
            // The first write to an empty log syncs its header: one that changes nothing does so now.
            "PRAGMA synchronous = NORMAL; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA application_id = 0",
        );
        self.db.busy_timeout(LOCK_TIMEOUT)?;
        Ok(moved?)
    }

    fn connect(folder: &Folder) -> Result<Self> {
        check_headers(folder)?;
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
        let mut db = Connection::open_with_flags(folder.database(), flags)?;
        db.busy_timeout(LOCK_TIMEOUT)?;
        // A commit only appends to the log, whose checksums make it safe without a sync.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let version = version(&db)?;
        // A new store has nothing to lose, and in CI every store is new.
        db.pragma_update(None, "synchronous", if version == 0 { "OFF" } else { "NORMAL" })?;
        db.pragma_update(None, "wal_autocheckpoint", 0)?;
        if version < MIGRATIONS.len() {
            migrate(&mut db)?;
        }
        Ok(Self { db, identity: folder.identity() })
    }
}

fn migrate(db: &mut Connection) -> Result<()> {
    db.pragma_update(None, "journal_mode", "WAL")?;
    let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    MIGRATIONS[version(&change)?..].iter().try_for_each(|step| change.execute_batch(step))?;
    change.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(change.commit()?)
}

/// Looks before SQLite does: it makes files beside any database that it opens, and discards a log
/// that it cannot use without a word. The layouts are in <https://sqlite.org/fileformat.html>.
fn check_headers(folder: &Folder) -> Result<()> {
    let (database, log) = folder.heads(64)?;
    if database.is_empty() && log.is_empty() {
        return Ok(());
    }
    ensure!(database.len() == 64 && database.starts_with(b"SQLite format 3\0"), damage());
    check_version(u32::from_be_bytes(database[60..].try_into()?))?;
    ensure!(log.is_empty() || log.starts_with(&[0x37, 0x7f, 0x06]), damage());
    Ok(())
}

/// The version of the schema, or an error if this release does not know it.
pub fn version(db: &Connection) -> Result<usize> {
    check_version(db.query_row("PRAGMA user_version", [], |row| row.get(0))?)
}

fn check_version(found: u32) -> Result<usize> {
    let known = MIGRATIONS.len();
    ensure!(found as usize <= known, "it is from a newer release (schema {found}; this one reads {known})");
    Ok(found as usize)
}

fn damage() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None)
}

/// SQLite has no checksums, so damage may also show as a schema that our statements do not fit
/// (its plain error, `Unknown`), or as a value that we could not have written.
pub fn is_damage(error: &anyhow::Error) -> bool {
    use ErrorCode::{DatabaseCorrupt, NotADatabase, Unknown};
    use rusqlite::Error::*;
    match error.downcast_ref() {
        Some(SqliteFailure(failure, _)) => matches!(failure.code, DatabaseCorrupt | NotADatabase | Unknown),
        Some(SqlInputError { .. } | FromSqlConversionFailure(..) | InvalidColumnType(..) | Utf8Error(..)) => {
            true
        }
        _ => false,
    }
}
