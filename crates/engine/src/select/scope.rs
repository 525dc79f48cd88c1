//! What an adapter is told of the selection.

use super::Selector;
use crate::adapter::Scope;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

impl<'a> Selector<'a> {
    pub fn scope(&self) -> Scope<'a> {
        let query = self.criteria.query;
        let only = self.again.as_ref().filter(|names| !names.has_everything()).or(self.names.as_ref());
        let named =
            only.unwrap_or(&self.outstanding).all().filter(|_| self.suite.description().file_namespaces);
        let file_of = |name: &str| {
            self.suite.root.join(name).ancestors().find(|path| path.is_file()).map(PathBuf::from)
        };
        let with_lines = self.paths.iter().filter(|one| one.line.is_some());
        let is_anywhere = self.paths().any(|path| self.suite.root.starts_with(path));
        Scope {
            paths: self.paths().filter(|path| !is_anywhere && !self.is_foreign(path)).collect(),
            files_with_lines: with_lines.map(|one| Path::new(&one.path)).collect(),
            named_files: BTreeSet::from_iter(named.filter_map(file_of)).into_iter().collect(),
            is_by_name: only.is_some(),
            is_by_path: only.is_none()
                && !self.paths().any(|path| self.is_foreign(path))
                && query.changed.is_none()
                && query.shard.is_none()
                && [&query.modules, &query.include_regexps, &query.exclude_regexps]
                    .iter()
                    .all(|all| all.is_empty())
                && self.inner_roots.is_empty(),
            picks_tests: !self.wants_whole_namespaces(),
            included_tags: &query.include,
            excluded_tags: &query.exclude,
            modules: &query.modules,
            inner_roots: self.inner_roots.clone(),
            ranks: self.ranks.clone(),
            unchanged_tests: match self.criteria.looks_at_tests() {
                true => Default::default(),
                false => self.unchanged_tests.clone(),
            },
        }
    }

    /// Whether this is a file in another framework's language. A plugin may collect any other kind.
    pub(super) fn is_foreign(&self, path: &Path) -> bool {
        let description = self.suite.description();
        let is_known =
            path.extension().is_some_and(|own| self.criteria.extensions.iter().any(|one| own == *one));
        is_known && !description.extensions.is_empty() && !description.is_in_language(path) && path.is_file()
    }
}
