//! A glob that makes a folder worth asking an adapter about.

use anyhow::{Result, ensure};
use engine::Folder;
use globset::{Glob, GlobMatcher};

/// One matcher for each part of the path.
pub struct Marker(Vec<GlobMatcher>);

impl Marker {
    pub fn new(glob: &str) -> Result<Self> {
        let part = |part: &str| {
            ensure!(!matches!(part, "" | "." | ".." | "**"), "{part:?} cannot be a part of it");
            Ok(Glob::new(part)?.compile_matcher())
        };
        glob.trim_end_matches('/').split('/').map(part).collect::<Result<_>>().map(Self)
    }

    pub fn is_in(&self, folder: &Folder) -> bool {
        matches(&self.0, folder)
    }
}

fn matches(parts: &[GlobMatcher], folder: &Folder) -> bool {
    let Some((first, rest)) = parts.split_first() else { return true };
    let mut names = folder.names.iter().filter(|name| first.is_match(name));
    names.any(|name| rest.is_empty() || matches(rest, &Folder::read(folder.path.join(name))))
}
