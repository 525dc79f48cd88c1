//! All that a test may have used, where nobody saw what it did: every file of the repository whether or
//! not git ignores it, the environment, and the programs on `PATH`.

use super::outputs::{Outputs, Write};
use crate::adapter::Suite;
use crate::context::{cores, in_parallel};
use crate::stamp::{Stamp, hash, stable_environment};
use host::{os, project};
use protocol::Query;
use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

/// A larger file is known by its size and times, and not read.
pub const LARGEST_READ: u64 = 1 << 20;
/// Nor are any read in a tree of more files than this, which a plain run does not look at.
const MOST_READ: usize = 5000;
/// A plain run of some tests may be over in a moment, and looks at no tree of more files than this.
const MOST_READ_QUICKLY: usize = 200;
/// No run looks at a tree of more files than this.
const MOST_FILES: usize = 500_000;
/// A build folder's products are this near its top: `target/debug/app`.
const PRODUCT_DEPTH: usize = 2;

/// Variables by which terminals and logins tell their sessions apart.
const SESSION_VARIABLES: &[&str] = &[
    "ALACRITTY_",
    "DBUS_SESSION_",
    "GNOME_TERMINAL_",
    "ITERM_SESSION_ID",
    "KITTY_",
    "KONSOLE_",
    "PWD",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "STARSHIP_",
    "TERM_SESSION_ID",
    "TMUX",
    "VSCODE_",
    "WEZTERM_",
    "WINDOWID",
    "WT_SESSION",
    "XDG_SESSION_",
];

#[derive(Clone, Default)]
pub struct Tree {
    pub files: HashMap<PathBuf, File>,
    folders: HashMap<PathBuf, Stamp>,
}

#[derive(Clone, Copy)]
pub struct File {
    /// Of its path, mode and contents. It is 0 for a file that runs have made.
    pub hash: u64,
    pub is_ignored: bool,
    stamp: Stamp,
}

/// Each suite sees the same trees: as they were when the run began, and as it left them.
pub struct Trees<'a> {
    query: &'a Query,
    extensions: &'a [&'static str],
    started: SystemTime,
    before: Mutex<HashMap<PathBuf, Option<Arc<Tree>>>>,
    after: Mutex<HashMap<PathBuf, Option<Arc<Tree>>>>,
    outputs: OnceLock<Mutex<Outputs>>,
}

impl<'a> Trees<'a> {
    pub fn new(query: &'a Query, extensions: &'a [&'static str]) -> Self {
        let (before, after, outputs) = Default::default();
        Self { query, extensions, started: SystemTime::now(), before, after, outputs }
    }

    /// Those that hold the suite and its outside inputs, or `None` if one is too large.
    pub fn before(&self, suite: &Suite) -> Option<Vec<Arc<Tree>>> {
        tops(suite).into_iter().map(|top| self.tree_before(top)).collect()
    }

    /// Call when all the suites have run. A file that was saved meanwhile gets a hash that nothing matches.
    pub fn after(&self, suite: &Suite) -> Option<Vec<Arc<Tree>>> {
        let mut after = self.after.lock().unwrap();
        let settled = |top: &PathBuf| Some(Arc::new(self.settle(top, &*self.tree_before(top.clone())?)));
        tops(suite).into_iter().map(|top| after.entry(top).or_insert_with_key(settled).clone()).collect()
    }

    /// Whether it is the run that has written this file. See [`Outputs::admit`].
    pub fn is_output(&self, path: &Path, new: Option<&Path>, is_ignored: bool, kept: Option<u64>) -> bool {
        let contents = path.metadata().map_or(0, |found| contents(path, &found, !is_ignored));
        let write = Write { path, new, is_source: self.is_code(path) && !is_ignored, contents };
        self.outputs().lock().unwrap().admit(&write, kept)
    }

    /// Whether it is in the language of any framework.
    pub fn is_code(&self, path: &Path) -> bool {
        path.extension().is_some_and(|own| self.extensions.iter().any(|one| own == *one))
    }

    pub fn is_report(&self, path: &Path) -> bool {
        self.query.reports.iter().any(|report| path == report)
    }

    /// Remembers what the run wrote.
    pub fn close(&self) {
        self.outputs.get().into_iter().for_each(|outputs| outputs.lock().unwrap().save());
    }

    fn outputs(&self) -> &Mutex<Outputs> {
        self.outputs.get_or_init(|| Mutex::new(Outputs::load(self.query.project.as_ref())))
    }

    fn tree_before(&self, top: PathBuf) -> Option<Arc<Tree>> {
        self.before.lock().unwrap().entry(top).or_insert_with_key(|top| self.take(top).map(Arc::new)).clone()
    }

    fn take(&self, top: &Path) -> Option<Tree> {
        let most = match self.query {
            query if query.changed.is_some() || query.watching => MOST_FILES,
            query if query.selects_everything() => MOST_READ,
            _ => MOST_READ_QUICKLY,
        };
        let mut entries = self.walk(top);
        let found: Vec<PathBuf> = entries.by_ref().take(most).collect();
        entries.next().is_none().then_some(())?;
        let visible: HashSet<PathBuf> = project::files(top, None, Vec::new()).collect();
        let (tree, outputs) = (Mutex::new(Tree::default()), &*self.outputs().lock().unwrap());
        let add = |path: PathBuf| {
            // The stamp is taken before the read, so that a write during it shows later.
            let Ok(metadata) = path.metadata() else { return Ok(()) };
            let (stamp, is_ignored) = (os::file_stamp(&metadata), !visible.contains(&path));
            if metadata.is_dir() {
                tree.lock().unwrap().folders.insert(path, stamp);
            } else if metadata.is_file() {
                let is_read = !is_ignored && visible.len() <= MOST_READ;
                let own = || hash((&path, contents(&path, &metadata, is_read)));
                let hash = outputs.hash_of(&path, stamp).unwrap_or_else(own);
                tree.lock().unwrap().files.insert(path, File { hash, is_ignored, stamp });
            }
            Ok(())
        };
        let threads = (1 + found.len() / MOST_READ_QUICKLY).min(cores());
        in_parallel(found, threads, add).ok()?;
        tree.into_inner().ok()
    }

    fn settle(&self, top: &Path, before: &Tree) -> Tree {
        let (mut tree, unknown) = (before.clone(), hash(self.started));
        for (path, file) in &mut tree.files {
            let found = path.metadata().ok();
            let is_as_taken = found.as_ref().map(os::file_stamp) == Some(file.stamp);
            if is_as_taken && !found.as_ref().is_some_and(|found| os::is_changed_since(found, self.started)) {
                continue;
            }
            // The tests may have made it before the tree was taken.
            let new = path.ancestors().take_while(|one| *one != top && is_born_since(one, self.started));
            let (kept, new) = (found.map_or(0, |_| file.hash), new.last().filter(|_| is_as_taken));
            let is_output = self.is_output(path, new, file.is_ignored, Some(kept));
            file.hash = if is_output { kept } else { file.hash ^ unknown };
        }
        // A folder is listed before it is stamped, and a file may have come in between.
        let is_changed = |folder: &Path, stamp| {
            let differs = |now| os::file_stamp(&now) != stamp || os::is_changed_since(&now, self.started);
            folder.metadata().is_ok_and(differs)
        };
        let folders = before.folders.iter().filter(|(folder, stamp)| is_changed(folder, **stamp));
        let entries = folders.flat_map(|(folder, _)| fs::read_dir(folder).into_iter().flatten().flatten());
        for new in entries.map(|entry| entry.path()) {
            if before.files.contains_key(&new) || before.folders.contains_key(&new) {
                continue;
            }
            for path in self.walk(&new).filter(|path| path.is_file()) {
                let is_output = self.is_output(&path, Some(&new), false, Some(0));
                let hash = if is_output { 0 } else { hash((&path, unknown)) };
                tree.files.insert(path, File { hash, is_ignored: false, stamp: Stamp::default() });
            }
        }
        tree
    }

    /// The files and folders at and below `top`, but for the caches of tools and the depths of build folders.
    fn walk(&self, top: &Path) -> impl Iterator<Item = PathBuf> {
        let state = std::path::absolute(project::state_dir(self.query.project.as_ref())).ok();
        let ours = [state, project::cache_dir().ok()];
        let is_wanted = move |path: &Path| {
            let is_too_deep = path.ancestors().nth(PRODUCT_DEPTH + 1).is_some_and(project::is_build_folder);
            !project::is_scratch(path) && !is_too_deep && !ours.iter().flatten().any(|folder| folder == path)
        };
        let is_top_wanted = is_wanted(top);
        let mut walk = ignore::WalkBuilder::new(top);
        walk.standard_filters(false).follow_links(true).filter_entry(move |entry| is_wanted(entry.path()));
        let paths =
            walk.build().take_while(move |_| is_top_wanted).flatten().map(ignore::DirEntry::into_path);
        paths.filter(|path| !self.is_report(path))
    }
}

/// The suite's repository, and those of its outside inputs that lie elsewhere.
fn tops(suite: &Suite) -> Vec<PathBuf> {
    let top = suite.folders().last().unwrap_or(&suite.root);
    let mut others = suite.adapter.outside_inputs(suite);
    others.retain(|place| !place.starts_with(top));
    others.sort();
    others.dedup_by(|inner, outer| inner.starts_with(outer));
    [vec![top.into()], others].concat()
}

/// A hash of a file's mode and contents, or of its stamp if it is not to be read or is too large.
pub fn contents(path: &Path, found: &Metadata, is_read: bool) -> u64 {
    let is_read = is_read && found.is_file() && found.len() <= LARGEST_READ;
    hash((os::mode(found), is_read.then(|| fs::read(path).ok()).flatten().ok_or(os::file_stamp(found))))
}

pub fn is_born_since(path: &Path, time: SystemTime) -> bool {
    path.metadata().and_then(|found| found.created()).is_ok_and(|born| born >= time)
}

/// The sum of the hashes of all files.
pub fn total(trees: &[Arc<Tree>]) -> u64 {
    trees.iter().flat_map(|tree| tree.files.values()).fold(0, |sum, file| sum.wrapping_add(file.hash))
}

pub fn environment() -> u64 {
    let mut variables = stable_environment();
    variables.retain(|name, _| !SESSION_VARIABLES.iter().any(|one| name.to_string_lossy().starts_with(one)));
    hash(variables)
}

/// Changes when a program on the suite's `PATH` is installed, replaced or removed.
pub fn programs(suite: &Suite) -> u64 {
    host::programs::hash_of(&suite.variable("PATH").unwrap_or_default())
}
