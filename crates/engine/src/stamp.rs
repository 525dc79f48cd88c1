//! Telling whether the files and variables behind something cached are still the same.

use anyhow::{Context, Result};
use host::os;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, Hash};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

const MOST_CACHED_BYTES: u64 = 1 << 30;

/// Variables that differ from one command to the next and mean nothing to a test.
pub(crate) const VOLATILE_VARIABLES: &[&str] = &[
    "_",
    "OLDPWD",
    "SHLVL",
    "HYPERFINE_ITERATION",
    "HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET",
    protocol::QUERY_VARIABLE,
    os::RUN_MARKER,
];

pub type Stamp = [i64; 4];

pub fn hash(value: impl Hash) -> u64 {
    Xxh3DefaultBuilder.hash_one(value)
}

pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", hash(value))
}

/// Changes when a file is written, and when a file or a folder comes or goes.
pub fn stamp(path: &Path) -> Option<Stamp> {
    let found = fs::metadata(path).ok()?;
    Some(if found.is_dir() { [0; 4] } else { os::file_stamp(&found) })
}

/// Something that was read to make a cached result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// A file's stamp.
    Stamp(PathBuf),
    /// A file's contents, which outlast a fresh checkout.
    Contents(PathBuf),
    /// The names in a folder.
    Listing(PathBuf),
    /// The stamps of all the files below a folder.
    Tree(PathBuf),
    Variable(String),
    /// Every variable.
    Environment,
}

pub type Environment = std::collections::BTreeMap<OsString, OsString>;

/// This process's variables, without those that would make every run look different.
pub fn stable_environment() -> Environment {
    std::env::vars_os().filter(|(name, _)| !VOLATILE_VARIABLES.iter().any(|one| name == one)).collect()
}

/// Inputs, with a digest of how they were.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    list: Vec<Input>,
    digest: String,
}

impl Inputs {
    pub fn now(list: Vec<Input>, environment: &Environment) -> Self {
        Self { digest: state(&list, environment), list }
    }

    pub fn into_list(self) -> Vec<Input> {
        self.list
    }

    pub fn hold(&self, environment: &Environment) -> bool {
        self.digest == state(&self.list, environment)
    }

    /// Whether any file was written since then, so that what was read of it is unknown.
    pub fn changed_since(&self, time: SystemTime) -> bool {
        self.list.iter().any(|input| match input {
            Input::Stamp(path) | Input::Contents(path) => {
                let written = fs::metadata(path).ok().filter(|found| found.is_file());
                written
                    .and_then(|found| found.modified().ok())
                    .is_some_and(|at| (time..=SystemTime::now()).contains(&at))
            }
            _ => false,
        })
    }
}

fn state(inputs: &[Input], environment: &Environment) -> String {
    let below = |folder: &Path, depth| {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).follow_links(true).max_depth(depth).sort_by_file_name(Ord::cmp);
        walk.build().flatten().map(ignore::DirEntry::into_path)
    };
    let of = |input: &Input| match input {
        Input::Stamp(file) => digest(stamp(file)),
        Input::Contents(file) => digest(fs::read(file).ok()),
        Input::Listing(folder) => digest(below(folder, Some(1)).collect::<Vec<_>>()),
        Input::Tree(folder) => {
            digest(below(folder, None).map(|file| (stamp(&file), file)).collect::<Vec<_>>())
        }
        Input::Variable(name) => digest(environment.get(&OsString::from(name))),
        Input::Environment => digest(environment),
    };
    digest(inputs.iter().map(of).collect::<Vec<_>>())
}

/// A JSON file among the user's caches. One that is missing or damaged holds nothing.
pub struct Memo(pub PathBuf);

impl Memo {
    pub fn folder() -> Result<PathBuf> {
        let folder = host::project::cache_dir()?.join("memos");
        os::create_private_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    pub fn new(kind: &str, key: impl Hash) -> Result<Self> {
        Ok(Self(Self::folder()?.join(format!("{kind}-{}.json", digest((protocol::VERSION, key))))))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let value = serde_json::from_slice(&fs::read(&self.0).ok()?).ok()?;
        touch(&self.0);
        Some(value)
    }

    /// A full disk only makes the next run slower.
    pub fn write(&self, value: &impl Serialize) {
        _ = serde_json::to_vec(value).map(|json| write_whole(&self.0, json));
    }
}

/// Writes a file of the cache, which other processes see whole or not at all.
pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().context("no folder")?;
    os::create_private_dir(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&draft, contents)?;
    draft.persist(path)?;
    Ok(())
}

/// Marks an entry of the cache as used, which keeps it from being pruned.
pub fn touch(path: &Path) {
    _ = fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Removes what has not been used for longest, until the cache is within its bound.
pub(crate) fn prune() -> Result<()> {
    let size = |path: &Path| fs::metadata(path).map_or(0, |found| found.len().max(4096));
    let mut entries = Vec::new();
    for entry in fs::read_dir(Memo::folder()?)?.flatten() {
        let inside = fs::read_dir(entry.path()).into_iter().flatten().flatten();
        let bytes = size(&entry.path()) + inside.map(|file| size(&file.path())).sum::<u64>();
        entries.push((std::cmp::Reverse(entry.metadata()?.modified()?), entry.path(), bytes));
    }
    entries.sort();
    let mut total = 0;
    for (_, path, bytes) in entries {
        total += bytes;
        if total > MOST_CACHED_BYTES {
            _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
    Ok(())
}
