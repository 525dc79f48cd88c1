//! Reads a path argument: `PATH`, `FILE:LINE`, or a tool's own id of a test.

use crate::project;
use anyhow::{Context, Result, bail};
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
        None if has_id_separator(text) || is_qualified_name(text, cwd) => {
            Ok(named_anywhere(text, project::root(cwd)))
        }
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

/// Such as `shop.cart-test/refund` or `shop.tests.Cart.test_total`. A mistyped path must not start every suite.
fn is_qualified_name(text: &str, cwd: &Path) -> bool {
    match text.split_once('/') {
        Some((first, _)) => (first.contains('.') || first.ends_with("-test")) && !cwd.join(first).exists(),
        None => text
            .rsplit_once('.')
            .is_some_and(|(_, last)| last.starts_with(char::is_uppercase) || last.contains("test")),
    }
}

pub fn named_anywhere(name: &str, project: &Path) -> PathSelector {
    PathSelector { path: project.to_string_lossy().into(), line: None, name: Some(name.into()) }
}

fn place(path: &str, cwd: &Path) -> Result<PathSelector> {
    let is_word = !path.is_empty() && path.chars().all(|one| one.is_alphanumeric() || "_-".contains(one));
    let found = match cwd.join(path).canonicalize() {
        Err(_) if is_word => bail!("cannot find {path}: to select tests by name, use -f {path}"),
        found => found.with_context(|| format!("cannot find {path}"))?,
    };
    // Where a link leads out of the project, its suites know the file only by the link.
    let (given, root) = (path_clean::clean(cwd.join(path)), project::root(cwd));
    let found =
        if given.starts_with(root) && !found.starts_with(root) && given.exists() { given } else { found };
    Ok(PathSelector { path: found.to_string_lossy().into(), ..PathSelector::default() })
}
