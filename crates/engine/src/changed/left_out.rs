//! What `--changed` leaves out of one suite.

use super::record::Record;
use protocol::{PassedOn, Query, SuiteId};
use std::collections::{HashMap, HashSet};

/// What the store has of each namespace, and under `None` of the whole suite.
pub type Rows<'a> = HashMap<&'a Option<String>, &'a PassedOn>;

#[derive(Clone, Default)]
pub struct LeftOut {
    /// All of their tests, but for those that are outstanding or `skipped`.
    pub namespaces: HashSet<String>,
    pub skipped: Vec<(String, String)>,
    /// Single tests of other namespaces.
    pub tests: HashMap<String, HashSet<String>>,
    /// Nothing of the suite needs to run, so its framework need not start.
    pub is_everything: bool,
    /// See [`crate::Scope::ranks`].
    pub ranks: HashMap<String, u8>,
    /// How many tests that is, and how many namespaces or suites besides have never been counted.
    pub(super) count: u32,
    uncounted: usize,
}

impl LeftOut {
    pub fn is_empty(&self) -> bool {
        !self.is_everything && self.namespaces.is_empty() && self.tests.is_empty()
    }

    /// All that is still in a record.
    pub(super) fn of_record(record: &Record) -> Self {
        let mut left = Self::default();
        for (ns, namespace) in &record.namespaces {
            left.count += namespace.tests.len() as u32;
            if namespace.is_complete {
                left.namespaces.insert(ns.clone());
            } else if !namespace.tests.is_empty() {
                left.tests.insert(ns.clone(), namespace.tests.keys().cloned().collect());
            }
        }
        Self {
            is_everything: record.discovery.is_some() && left.namespaces.len() == record.namespaces.len(),
            ..left
        }
    }

    /// What has passed on the digests that it has now.
    pub(super) fn of_digests(digests: &HashMap<Option<String>, String>, mut rows: Rows) -> Self {
        rows.retain(|ns, row| digests.get(*ns).or(digests.get(&None)) == Some(&row.digest));
        // The suite's own row is of use only if it stands for all its tests.
        rows.retain(|ns, row| ns.is_some() || row.skipped.is_empty());
        let mut left = Self::of_unchanged(rows.keys().copied().collect(), digests.keys(), &rows);
        for row in rows.values() {
            left.skipped.extend(row.skipped.iter().filter_map(|var| Some((row.ns.clone()?, var.clone()))));
        }
        left.count = left.count.saturating_sub(left.skipped.len() as u32);
        left.is_everything &= left.skipped.is_empty();
        left
    }

    /// These namespaces out of `all`, in which `None` is the whole suite.
    pub(super) fn of_unchanged<'a>(
        unchanged: HashSet<&Option<String>>,
        mut all: impl Iterator<Item = &'a Option<String>>,
        rows: &Rows,
    ) -> Self {
        let counted = unchanged.iter().filter(|ns| ns.is_none() || !unchanged.contains(&None));
        let counts: Vec<Option<u32>> = counted.map(|ns| rows.get(ns).map(|row| row.tests)).collect();
        Self {
            namespaces: unchanged.iter().copied().flatten().cloned().collect(),
            is_everything: all.all(|ns| unchanged.contains(ns)),
            count: counts.iter().flatten().sum(),
            uncounted: counts.iter().filter(|count| count.is_none()).count(),
            ..Self::default()
        }
    }

    pub(super) fn note(&self, suite: &SuiteId) -> Option<String> {
        let what = match self.uncounted {
            0 => return None,
            _ if self.namespaces.is_empty() => format!("the {} suite", suite.framework),
            count => format!("{count} namespaces"),
        };
        Some(format!("--changed also left out {what}, whose tests have not been counted here"))
    }
}

pub fn rows<'a>(query: &'a Query, suite: &SuiteId) -> Rows<'a> {
    let all = query.changed.iter().flat_map(|changed| &changed.passed);
    all.filter(|row| row.suite == *suite).map(|row| (&row.ns, row)).collect()
}
