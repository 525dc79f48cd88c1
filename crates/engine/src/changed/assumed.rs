//! What each namespace is assumed to use where its tests were not observed: the files that its framework's
//! graph reaches, and all that the graph cannot place.

use super::reach::Reach;
use super::tree::{self, Tree};
use crate::adapter::Suite;
use crate::stamp::hash;
use host::project;
use protocol::Query;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Assumed {
    /// Those that the graph was made of, sorted.
    files: Vec<PathBuf>,
    reach: Reach,
    /// A hash of all that counts besides files.
    surroundings: u64,
}

impl Assumed {
    pub fn new(suite: &Suite, all: &[Suite], trees: &[Arc<Tree>], settings: u64, by_graph: bool) -> Self {
        let places = [vec![suite.root.clone()], suite.adapter.outside_inputs(suite)].concat();
        let others = all.iter().map(|other| &other.root).filter(|root| !suite.root.starts_with(root));
        let others: Vec<&PathBuf> = others.collect();
        let is_near = |file: &Path| {
            places.iter().any(|place| file.starts_with(place))
                || !others.iter().any(|root| file.starts_with(root))
        };
        let visible = trees.iter().flat_map(|tree| &tree.files).filter(|(_, file)| !file.is_ignored);
        let mut files: Vec<PathBuf> =
            visible.map(|(path, _)| path).filter(|path| is_near(path)).cloned().collect();
        files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup();
        let reach = Reach::new(by_graph.then(|| suite.adapter.graph(suite, &files)).flatten(), files.len());
        Self { files, reach, surroundings: hash((settings, tree::environment(), tree::programs(suite))) }
    }

    /// Of each namespace in the graph, or without a graph of the whole suite, under `None`.
    pub fn digests(&self, trees: &[Arc<Tree>]) -> HashMap<Option<String>, String> {
        let of = |path| trees.iter().find_map(|tree| tree.files.get(path)).map_or(0, |file| file.hash);
        let hashes: Vec<u64> = self.files.iter().map(of).collect();
        let rest = hashes.iter().fold(tree::total(trees), |sum, hash| sum.wrapping_sub(*hash));
        self.reach.digests(&hashes, hash((rest, self.surroundings)))
    }

    /// The namespaces that none of these paths can have reached.
    pub fn untouched_by(&self, paths: &[PathBuf], query: &Query) -> Vec<&Option<String>> {
        let is_report = |path: &Path| query.reports.iter().any(|report| path == report);
        let position =
            |path: &PathBuf| self.files.binary_search_by(|file| file.as_os_str().cmp(path.as_os_str())).ok();
        let edits = paths.iter().filter(|path| !is_report(path) && !project::is_generated(path));
        self.reach.untouched(edits.map(position).collect::<Option<Vec<_>>>().as_deref())
    }
}
