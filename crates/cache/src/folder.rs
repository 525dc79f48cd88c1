//! The folder that holds one project's store, and the files in it.

use anyhow::{Context, Result};
use host::{os, project};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long to wait for other processes that are using the store.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

const DATABASE: &str = "store.db";
const LOG: &str = "store.db-wal";
const LOG_INDEX: &str = "store.db-shm";

pub struct Folder {
    /// Absolute, without symbolic links.
    pub project: PathBuf,
    pub path: PathBuf,
}

impl Folder {
    pub fn of(project: &Path) -> Result<Self> {
        let project = project.canonicalize().with_context(|| format!("no project {}", project.display()))?;
        let mut path = std::path::absolute(project::state_dir(&project))?;
        // A folder that the user chose may serve other projects, and other purposes.
        if path != project.join(".verdikt") {
            let digest = xxhash_rust::xxh3::xxh3_64(project.as_os_str().as_encoded_bytes());
            path.push(format!("project-{digest:016x}"));
        }
        Ok(Self { project, path })
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(DATABASE)
    }

    /// Changes when the database is deleted or replaced.
    pub fn identity(&self) -> Option<i64> {
        fs::metadata(self.database()).ok().map(|found| os::file_stamp(&found)[0])
    }

    pub fn log_bytes(&self) -> u64 {
        fs::metadata(self.path.join(LOG)).map_or(0, |found| found.len())
    }

    /// The first bytes of the database and of its log. A missing file has none.
    /// Not while connected: closing any descriptor of the database drops SQLite's locks on it.
    pub fn heads(&self, bytes: u64) -> io::Result<(Vec<u8>, Vec<u8>)> {
        let head = |name| {
            let mut head = Vec::new();
            match File::open(self.path.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(head),
                file => file?.take(bytes).read_to_end(&mut head).map(|_| head),
            }
        };
        Ok((head(DATABASE)?, head(LOG)?))
    }

    /// Makes the folder, private to the user and ignored by git.
    pub fn prepare(&self) -> io::Result<()> {
        os::create_private_dir(&self.path)?;
        os::make_private(&self.path)?;
        let ignore = self.path.join(".gitignore");
        if fs::metadata(&ignore).is_ok_and(|found| found.len() > 0) {
            return Ok(());
        }
        fs::write(ignore, "*\n")
    }

    /// Held while the store is opened, made or set aside: steps that SQLite's locks do not cover.
    pub fn lock(&self) -> io::Result<File> {
        let folder = File::open(&self.path)?;
        // A file system that cannot lock a folder still serves one run at a time.
        let is_ours = || !matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        let is_locked = host::wait_until(LOCK_TIMEOUT, is_ours);
        is_locked.then_some(folder).ok_or_else(|| io::Error::other("another process has locked it"))
    }

    /// Moves the store's files to a new folder beside them, and returns that.
    /// Does nothing if another run has already replaced the store that had this identity.
    pub fn set_aside(&self, identity: Option<i64>) -> io::Result<Option<PathBuf>> {
        let _lock = self.lock()?;
        if self.identity() != identity {
            return Ok(None);
        }
        let mut names = (1..).map(|number| self.path.join(format!("damaged-{number}")));
        let aside = names.find(|name| !name.exists()).expect("the names never end");
        os::create_private_dir(&aside)?;
        // The database goes last, so that a new one never meets the old log.
        for name in [LOG_INDEX, LOG, DATABASE].into_iter().filter(|name| self.path.join(name).exists()) {
            fs::rename(self.path.join(name), aside.join(name))?;
        }
        Ok(Some(aside))
    }

    /// A run's root as it is stored: relative if it is in the project, which may later be moved.
    pub fn portable(&self, root: &str) -> String {
        let is_inside = Path::new(root).starts_with(&self.project);
        if is_inside { project::relative(root.as_ref(), &self.project) } else { root.into() }
    }

    /// Undoes [`Self::portable`].
    pub fn resolve(&self, root: &str) -> PathBuf {
        self.project.join(root).components().collect()
    }
}
