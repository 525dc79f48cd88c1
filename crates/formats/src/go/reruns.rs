//! Telling a rerun of just the failed tests, which supersedes them, from another run.

use super::package::Package;
use protocol::{Outcome, TestEnd};
use std::collections::{HashMap, HashSet};

/// By package, for those that have had a failure.
#[derive(Default)]
pub struct Reruns(HashMap<String, Earlier>);

#[derive(Default)]
struct Earlier {
    /// The top-level tests in which something failed.
    failed: HashSet<String>,
    /// How many tests its first failing run had.
    leaves: Option<u32>,
    attempt: u32,
}

impl Reruns {
    /// A new run of the package, which holds its results back if it could be a rerun.
    pub fn begin(&self, name: &str) -> Package {
        let mut package = Package::default();
        package.passed_parents = self.0.contains_key(name).then(Vec::new);
        package
    }

    pub fn remember(&mut self, name: &str, results: &[TestEnd]) {
        for test in results.iter().filter(|test| test.outcome.is_failure()) {
            self.0.entry(name.into()).or_default().failed.insert(top_level(&test.var).into());
        }
    }

    /// Marks the results of a finished run as retries, if that is what they are.
    pub fn mark(&mut self, name: &str, package: &mut Package) {
        let Some(earlier) = self.0.get_mut(name) else { return };
        let is_smaller = package.leaves < *earlier.leaves.get_or_insert(package.leaves);
        if is_smaller && package.results.iter().all(|test| earlier.failed.contains(top_level(&test.var))) {
            earlier.attempt += 1;
            let parents = package.passed_parents.take().into_iter().flatten();
            package.results.extend(parents.map(|parent| TestEnd::new("", parent, Outcome::Passed)));
            package.results.iter_mut().for_each(|test| test.attempt = earlier.attempt);
        }
    }
}

fn top_level(test: &str) -> &str {
    test.split_once('/').map_or(test, |(top, _)| top)
}
