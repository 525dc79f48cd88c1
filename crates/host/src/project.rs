//! Where a project begins, and where verdikt keeps things.

use crate::conventions::{self, Conventions};
use crate::{config, git, os, programs, stage};
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub use protocol::path::relative;

/// `verdikt-runner --top FOLDER` prints the top of its project, as the outside adapters see it.
pub const TOP_FLAG: &str = "--top";

/// The nearest project that holds `cwd`. Without a marker at or above it, that is `cwd` itself.
pub fn root(cwd: &Path) -> &Path {
    marked_root(cwd).or_else(|| adapters_root(cwd)).unwrap_or(cwd)
}

fn marked_root(cwd: &Path) -> Option<&Path> {
    let markers = || [config::FILE_NAME, ".git"].iter().chain(conventions::all().flat_map(|one| one.markers));
    let is_top = |folder: &&Path| markers().any(|name| folder.join(name).exists());
    cwd.ancestors().find(is_top)
}

/// An outside adapter must be started to tell its markers, so they count only where there is no other.
fn adapters_root(cwd: &Path) -> Option<&Path> {
    static TOPS: Mutex<BTreeMap<PathBuf, Vec<u8>>> = Mutex::new(BTreeMap::new());
    let ask = || match programs::adapters().is_empty() {
        true => Vec::new(),
        false => stage::sibling("runner").arg(TOP_FLAG).arg(cwd).output().map_or(Vec::new(), |it| it.stdout),
    };
    let top = TOPS.lock().unwrap().entry(cwd.into()).or_insert_with(ask).clone();
    cwd.ancestors().find(|folder| folder.as_os_str().as_encoded_bytes() == top)
}

/// The folder of the project's store. It may not exist yet.
pub fn state_dir(project: &Path) -> PathBuf {
    let chosen = env::var_os("VERDIKT_STATE_DIR").filter(|dir| !dir.is_empty());
    chosen.map_or_else(|| project.join(".verdikt"), PathBuf::from)
}

/// The user's private folder for what can be made again: probes and compiled code.
pub fn cache_dir() -> Result<PathBuf> {
    let chosen = env::var_os("VERDIKT_CACHE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    let usual = chosen.or_else(|| dirs::cache_dir().map(|dir| dir.join("verdikt")));
    match usual.map(std::path::absolute) {
        Some(Ok(dir)) if os::create_private_dir(&dir).is_ok() && os::is_writable(&dir) => Ok(dir),
        _ => os::runtime_dir().context("no folder for caches can be written"),
    }
}

/// Whether the path is, or is in, something that a test run writes and a person does not edit.
pub fn is_generated(path: &Path) -> bool {
    path.ancestors().any(is_generated_folder) || is_editors(path)
}

/// Whether it is a swap, lock or backup file of Vim or Emacs.
fn is_editors(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_swap = name.starts_with('.') && (name.ends_with(".swp") || name.ends_with(".swx"));
    is_swap || name.ends_with('~') || name.starts_with(".#") || name.starts_with('#') && name.ends_with('#')
}

pub fn is_generated_folder(path: &Path) -> bool {
    is_cache_folder(path) || is_build_folder(path) || is_named(path, |framework| framework.installed)
}

/// Whether it is a tool's cache or an editor's own file, which no test depends on.
pub fn is_scratch(path: &Path) -> bool {
    is_cache_folder(path) || is_editors(path)
}

pub fn is_build_folder(path: &Path) -> bool {
    conventions::all().any(|framework| {
        framework.build_folder.is_some_and(|name| path.file_name() == Some(name.as_ref()))
            && framework.markers.iter().any(|marker| path.with_file_name(marker).exists())
    })
}

/// Whether the path is in a build folder.
pub fn is_built(path: &Path) -> bool {
    path.ancestors().any(is_build_folder)
}

/// Whether the path is in a folder of installed libraries.
pub fn is_installed(path: &Path) -> bool {
    path.ancestors().any(|folder| is_named(folder, |framework| framework.installed))
}

fn is_cache_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".git" || name == ".verdikt")
        || is_named(path, |framework| framework.generated)
}

fn is_named(path: &Path, names: impl Fn(&Conventions) -> &'static [&'static str]) -> bool {
    path.file_name().is_some_and(|own| conventions::all().flat_map(names).any(|name| own == *name))
}

/// A walk that leaves out what git would. Outside a repository, ignore files count all the same.
pub fn walker(top: &Path) -> ignore::WalkBuilder {
    let mut walk = ignore::WalkBuilder::new(top);
    // Only this stops the search for ignore files at the top of the repository.
    walk.ignore(false).require_git(git::is_in_repository(top));
    // A folder above may ignore everything, as a home folder that is kept in git does.
    if !top.join(".git").exists() && walk.clone().max_depth(Some(1)).build().nth(1).is_none() {
        walk.parents(false).git_exclude(false).require_git(false);
    }
    walk
}

/// Walks what a person edits at and below `top`: no ignored or generated files, nor `except`.
pub fn walk(
    top: &Path,
    depth: Option<usize>,
    except: Vec<PathBuf>,
) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let mut walk = walker(top);
    walk.hidden(false).follow_links(true).max_depth(depth);
    let state = env::var_os("VERDIKT_STATE_DIR").and_then(|dir| std::path::absolute(dir).ok());
    walk.filter_entry(move |entry| {
        !is_generated_folder(entry.path())
            && !is_editors(entry.path())
            && !except.iter().chain(&state).any(|folder| folder == entry.path())
    });
    walk.build().flatten()
}

/// The files of [`walk`].
pub fn files(
    top: &Path,
    depth: Option<usize>,
    except: Vec<PathBuf>,
) -> impl Iterator<Item = PathBuf> + use<> {
    let is_file = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_file());
    walk(top, depth, except).filter(is_file).map(ignore::DirEntry::into_path)
}
