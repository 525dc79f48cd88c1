//! Paths in events, which are relative to the root of the run.

use std::path::Path;

/// `path` as seen from `base`, without touching the disk. Both are absolute.
pub fn relative(path: &Path, base: &Path) -> String {
    let path = path_clean::clean(path);
    match pathdiff::diff_paths(&path, base).unwrap_or(path).to_string_lossy() {
        same if same.is_empty() => ".".into(),
        other => other.into(),
    }
}
