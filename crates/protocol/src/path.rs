//! Paths in events, which are relative to the root of the run.

use std::path::Path;

/// `path` as seen from `base`, without touching the disk. Both are absolute.
pub fn relative(path: &Path, base: &Path) -> String {
    if let Some(rest) = path.to_str().zip(base.to_str()).and_then(|(path, base)| plainly_below(path, base)) {
        return rest.into();
    }
    let path = path_clean::clean(path);
    match pathdiff::diff_paths(&path, base).unwrap_or(path).to_string_lossy() {
        same if same.is_empty() => ".".into(),
        other => other.into(),
    }
}

/// The usual case, which a run meets several times for each test, and which needs no parsing of paths.
fn plainly_below<'a>(path: &'a str, base: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(base)?.strip_prefix('/')?;
    let is_clean = !path.ends_with('/') && !path.contains("//") && !path.contains("/.");
    is_clean.then_some(rest)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_is_cleaned_and_may_lie_outside() {
        let relative = |path: &str| super::relative(path.as_ref(), "/shop".as_ref());
        for path in ["/shop/a/b", "/shop/a//b", "/shop/./a/b", "/shop/a/c/../b", "/shop/a/b/"] {
            assert_eq!(relative(path), "a/b", "{path}");
        }
        assert_eq!(
            ["/shop", "/shop/", "/shopping/a", "/shop/.a"].map(relative),
            [".", ".", "../shopping/a", ".a"]
        );
    }
}
