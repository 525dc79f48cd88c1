//! Reads a path argument: `PATH`, `FILE:LINE`, or a tool's own id of a test.

use crate::project;
use anyhow::{Context, Result};
use protocol::PathSelector;
use std::path::Path;

/// What follows the file in the ids of pytest and of vitest.
const AFTER_FILE: [&str; 2] = ["::", " > "];

/// A path must exist. An id that starts with no file is looked for in the whole project.
pub fn selector(text: &str, cwd: &Path) -> Result<PathSelector> {
    if cwd.join(text).exists() {
        return place(text, cwd);
    }
    // Our own id of a test in a file goes on with a slash.
    let mut at_slashes = text.match_indices('/').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let own_id = || at_slashes.find(|(file, _)| cwd.join(file).is_file());
    if let Some((file, name)) = split_after_file(text, cwd).or_else(own_id) {
        return Ok(PathSelector { name: Some(name.into()), ..place(file, cwd)? });
    }
    match text.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?))) {
        Some((path, line)) => Ok(PathSelector { line: Some(line), ..place(path, cwd)? }),
        None if has_id_separator(text) => Ok(named_anywhere(text, project::root(cwd))),
        None => place(text, cwd),
    }
}

/// `FILE::NAME` or `FILE > NAME`, where the file exists.
pub fn split_after_file<'a>(text: &'a str, cwd: &Path) -> Option<(&'a str, &'a str)> {
    let mut splits = AFTER_FILE.into_iter().filter_map(|separator| text.split_once(separator));
    splits.find(|(file, _)| cwd.join(file).is_file())
}

pub fn has_id_separator(text: &str) -> bool {
    text.contains('#') || AFTER_FILE.iter().any(|separator| text.contains(separator))
}

pub fn named_anywhere(name: &str, project: &Path) -> PathSelector {
    PathSelector { path: project.to_string_lossy().into(), line: None, name: Some(name.into()) }
}

fn place(path: &str, cwd: &Path) -> Result<PathSelector> {
    let found = cwd.join(path).canonicalize().with_context(|| match path.contains(['/', '.']) {
        true => format!("cannot find {path}"),
        false => format!("cannot find {path} (to select tests by name, use -f)"),
    })?;
    // Where a link leads out of the project, its suites know the file only by the link.
    let (given, root) = (path_clean::clean(cwd.join(path)), project::root(cwd));
    let found =
        if given.starts_with(root) && !found.starts_with(root) && given.exists() { given } else { found };
    Ok(PathSelector { path: found.to_string_lossy().into(), ..PathSelector::default() })
}
