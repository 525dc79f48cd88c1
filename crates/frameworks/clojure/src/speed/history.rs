//! How long each namespace's tests last took, without their loading, which tells a short run from a long one.

use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::stamp::Memo;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// Up to here, the optimising compiler costs a JVM more than it brings.
const SHORT: Duration = Duration::from_secs(3);

pub struct History {
    memo: Memo,
    /// The microseconds of all the tests of the run that each namespace was last part of.
    times: BTreeMap<String, u64>,
}

impl History {
    pub fn of(jvm: &Jvm) -> Result<Self> {
        let memo = Memo::new("times", &jvm.root)?;
        Ok(Self { times: memo.read().unwrap_or_default(), memo })
    }

    /// Namespaces with the same time ran together, so that time counts once.
    pub fn is_short(&self, namespaces: &[String]) -> bool {
        let runs: Option<BTreeSet<u64>> = namespaces.iter().map(|ns| self.times.get(ns).copied()).collect();
        runs.is_some_and(|runs| !runs.is_empty() && Duration::from_micros(runs.iter().sum()) < SHORT)
    }

    /// A run of only some of a namespace's tests can only show that it is longer than was known.
    pub fn record(mut self, namespaces: &[String], time: Duration, is_whole: bool) {
        let micros = time.as_micros() as u64;
        for ns in namespaces {
            if is_whole || self.times.get(ns).is_some_and(|&known| known < micros) {
                self.times.insert(ns.clone(), micros);
            }
        }
        self.memo.write(&self.times);
    }
}
