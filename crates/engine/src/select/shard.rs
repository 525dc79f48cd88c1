//! `--shard`: the same split on every machine, with no word between them.

use super::balance::balance;
use crate::adapter::Suite;
use crate::adapter::Unit;
use protocol::{Shard, Timing, test_id};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

pub struct Split {
    shard: Shard,
    /// Whether the frameworks that can are split by test, and not by namespace.
    pub(super) by_test: bool,
    /// Where the timed units go. Any other goes by its hash.
    timed: HashMap<String, u32>,
    /// The hash of every unit that was asked about.
    seen: Mutex<HashSet<u64>>,
}

impl Split {
    pub(super) fn new(shard: Shard, timings: &[Timing], suites: &[Suite]) -> Self {
        // Times can only be balanced in units that all suites have.
        let all_by_test = suites.iter().all(|suite| suite.description().unit == Unit::Test);
        let by_test = timings.is_empty() || all_by_test && timings.iter().all(|timing| timing.var.is_some());
        let mut costs = BTreeMap::new();
        for Timing { ns, var, ms } in timings {
            let unit = test_id(ns, var.as_deref().filter(|_| by_test).unwrap_or(""));
            // Whole microseconds add up alike in any order. No test is free.
            let cost: &mut u64 = costs.entry(unit).or_default();
            *cost += (ms.clamp(0.0, 1e9) * 1000.0) as u64 + 1;
        }
        let places = balance(&costs.values().copied().collect::<Vec<_>>(), shard.count as usize);
        let timed = costs.into_keys().zip(places.into_iter().map(|place| place as u32)).collect();
        Self { shard, by_test, timed, seen: Mutex::default() }
    }

    pub(super) fn has(&self, unit: &str) -> bool {
        let hash = xxh3_64(unit.as_bytes());
        self.seen.lock().unwrap().insert(hash);
        let place = self.timed.get(unit).copied().unwrap_or((hash % u64::from(self.shard.count)) as u32);
        place + 1 == self.shard.index
    }

    /// A digest of all that there was to split, if there was anything.
    pub fn digest(&self) -> Option<String> {
        let sum = self.seen.lock().unwrap().iter().copied().reduce(u64::wrapping_add);
        sum.map(|sum| format!("{sum:016x}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_falls_to_exactly_one_shard() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (count, units) = (random.u32(1..9), random.usize(0..40));
            let timed = (0..units).filter_map(|at| {
                let timing = Timing { ns: "ns".into(), var: Some(at.to_string()), ms: random.f64() * 100.0 };
                random.bool().then_some(timing)
            });
            let timings: Vec<Timing> = timed.collect();
            let splits: Vec<Split> =
                (1..=count).map(|index| Split::new(Shard { index, count }, &timings, &[])).collect();
            for at in 0..units {
                assert_eq!(splits.iter().filter(|split| split.has(&format!("ns/{at}"))).count(), 1);
            }
        }
    }
}
