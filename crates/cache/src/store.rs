//! Opening the database: its version, its settings, and what to do when it is damaged.

use crate::folder::{Folder, PATIENCE};
use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, ffi};
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

/// Step N turns version N into N + 1. A released step never changes: add one.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

/// Changes whenever another process writes to the store, or replaces it.
pub type Revision = (Option<i64>, i64);

pub struct Store {
    pub db: Connection,
    identity: Option<i64>,
}

impl Store {
    /// Opens the store if there is one.
    pub fn open(folder: &Folder) -> Result<Option<Self>> {
        let open = || match folder.database().try_exists()? {
            true => folder.lock().map_err(Into::into).and_then(|_lock| Self::connect(folder)).map(Some),
            false => Ok(None),
        };
        open().with_context(|| format!("cannot read the store in {}", folder.path.display()))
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

    /// Sets the store aside, unless another run has already replaced it with a sound one.
    pub fn set_aside_if_damaged(folder: &Folder) -> Result<Option<PathBuf>> {
        let _lock = folder.lock()?;
        let check = Self::connect(folder).and_then(|store| {
            let finding: String = store.db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
            ensure!(finding == "ok", damage());
            Ok(())
        });
        Ok(check.is_err_and(|error| is_damage(&error)).then(|| folder.set_aside()).transpose()?)
    }

    pub fn revision(&self) -> Result<Revision> {
        Ok((self.identity, self.db.query_row("PRAGMA data_version", [], |row| row.get(0))?))
    }

    /// Moves the write-ahead log into the database, unless that means waiting for another process.
    pub fn checkpoint(&self) -> Result<()> {
        self.db.busy_timeout(std::time::Duration::ZERO)?;
        Ok(self.db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    fn connect(folder: &Folder) -> Result<Self> {
        check_header(folder)?;
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
        let mut db = Connection::open_with_flags(folder.database(), flags)?;
        db.busy_timeout(PATIENCE)?;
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

/// Looks before SQLite does: it makes files beside any database that it opens, and deletes the
/// log of an empty one. The layout is in section 1.3 of <https://sqlite.org/fileformat.html>.
fn check_header(folder: &Folder) -> Result<()> {
    let mut header = Vec::new();
    if folder.database().exists() {
        File::open(folder.database())?.take(64).read_to_end(&mut header)?;
    }
    if header.is_empty() && folder.log_bytes() == 0 {
        return Ok(());
    }
    ensure!(header.len() == 64 && header.starts_with(b"SQLite format 3\0"), damage());
    check_version(u32::from_be_bytes(header[60..].try_into()?)).map(drop)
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

pub fn damage() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some("it is damaged".into()))
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
