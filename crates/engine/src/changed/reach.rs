//! Which files each namespace can reach.

use crate::adapter::Graph;
use std::collections::HashMap;

/// Files are given by position. The whole suite is the namespace `None`.
pub struct Reach {
    namespaces: Vec<(Option<String>, Vec<usize>)>,
    requires: Vec<Vec<usize>>,
    /// Files that no namespace is known to reach, and so any might.
    unplaced: Vec<usize>,
    is_reader: Vec<bool>,
}

impl Reach {
    pub fn new(graph: Option<Graph>, files: usize) -> Self {
        let (mut requires, mut is_reader) = (vec![Vec::new(); files], vec![false; files]);
        let namespaces = match graph.filter(|graph| !graph.namespaces.is_empty()) {
            Some(graph) => {
                graph.requires.into_iter().for_each(|(from, to)| requires[from].push(to));
                graph.readers.into_iter().for_each(|file| is_reader[file] = true);
                graph.namespaces.into_iter().map(|(ns, own)| (Some(ns), own)).collect()
            }
            None => vec![(None, Vec::new())],
        };
        let mut reach = Self { namespaces, requires, unplaced: Vec::new(), is_reader };
        let own: Vec<usize> = reach.namespaces.iter().flat_map(|(_, own)| own).copied().collect();
        let mut is_placed = vec![false; files];
        reach.from(&own).into_iter().for_each(|file| is_placed[file] = true);
        // What such a file requires may be loaded by any test too.
        reach.unplaced = reach.from(&(0..files).filter(|&file| !is_placed[file]).collect::<Vec<_>>());
        reach
    }

    /// A digest for each namespace, from the hash of each file's path and contents, and one of all else.
    pub fn digests(&self, hashes: &[u64], others: u64) -> HashMap<Option<String>, String> {
        let sum = |files: &[usize]| files.iter().map(|&file| hashes[file]).fold(0, u64::wrapping_add);
        let shared = sum(&self.unplaced) ^ others;
        let digest = |own: &[usize]| format!("{shared:016x}{:016x}", sum(&self.used_by(own)));
        self.namespaces.iter().map(|(ns, own)| (ns.clone(), digest(own))).collect()
    }

    /// The namespaces that reach none of the touched files. `None` is a file that is gone.
    pub fn untouched(&self, touched: Option<&[usize]>) -> Vec<&Option<String>> {
        let Some(touched) = touched else { return Vec::new() };
        let mut is_touched = vec![false; self.requires.len()];
        touched.iter().for_each(|&file| is_touched[file] = true);
        let is_clean = |files: &[usize]| !files.iter().any(|&file| is_touched[file]);
        let candidates = self.namespaces.iter().filter(|_| is_clean(&self.unplaced));
        candidates
            .filter(|(_, own)| touched.is_empty() || is_clean(&self.used_by(own)))
            .map(|(ns, _)| ns)
            .collect()
    }

    fn used_by(&self, own: &[usize]) -> Vec<usize> {
        let reached = self.from(own);
        match reached.iter().any(|&file| self.is_reader[file]) {
            true => (0..self.requires.len()).collect(),
            false => reached,
        }
    }

    /// The files and all that they require, each once.
    fn from(&self, files: &[usize]) -> Vec<usize> {
        let mut is_seen = vec![false; self.requires.len()];
        let (mut found, mut pending) = (Vec::new(), files.to_vec());
        while let Some(file) = pending.pop() {
            if !std::mem::replace(&mut is_seen[file], true) {
                found.push(file);
                pending.extend(&self.requires[file]);
            }
        }
        found
    }
}
