//! Asking git about the repository around a folder.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The files that git tracks at or below the folder. There are none outside a repository.
pub fn tracked(folder: &Path) -> Vec<PathBuf> {
    let names = is_in_repository(folder).then(|| git(folder, &["ls-files", "-z"]).ok()).flatten();
    names.iter().flat_map(|names| names.split_terminator('\0')).map(|name| folder.join(name)).collect()
}

/// The commit that is checked out.
pub fn commit(folder: &Path) -> Option<String> {
    let hash = is_in_repository(folder).then(|| git(folder, &["rev-parse", "--verify", "HEAD"]).ok())?;
    hash.map(|hash| hash.trim().into())
}

pub(crate) fn is_in_repository(folder: &Path) -> bool {
    folder.ancestors().any(|above| above.join(".git").exists())
}

/// The files of the repository around `folder` that differ from the revision, new ones included.
pub fn changed_since(rev: &str, folder: &Path) -> Result<Vec<PathBuf>> {
    let find = || {
        let top = PathBuf::from(git(folder, &["rev-parse", "--show-toplevel"])?.trim_end_matches('\n'));
        let tracked =
            git(&top, &["diff", "--name-only", "--no-renames", "-z", "--end-of-options", rev, "--"])?;
        let new = git(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        anyhow::Ok(
            tracked
                .split_terminator('\0')
                .chain(new.split_terminator('\0'))
                .map(|name| top.join(name))
                .collect(),
        )
    };
    find().with_context(|| format!("cannot tell what changed since {rev}"))
}

fn git(folder: &Path, args: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(args)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
