//! `--shard`: the same split on every machine, with no word between them.

use crate::adapter::Grain;
use crate::suite::Suite;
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
        let all_by_test = suites.iter().all(|suite| suite.traits().grain == Grain::Test);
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

/// The bin of each cost: the largest first into the lightest bin, then trades that lighten the
/// heaviest. The first step alone can be a third off the best.
pub fn balance(costs: &[u64], bins: usize) -> Vec<usize> {
    /// Only the largest units are traded: the small ones have filled the gaps already.
    const TRADED: usize = 200;
    let mut order: Vec<usize> = (0..costs.len()).collect();
    order.sort_by_key(|&unit| std::cmp::Reverse(costs[unit]));
    let (mut loads, mut places) = (vec![0; bins.min(costs.len())], vec![0; costs.len()]);
    for &unit in &order {
        places[unit] = (0..loads.len()).min_by_key(|&bin| loads[bin]).unwrap_or(0);
        loads[places[unit]] += costs[unit];
    }
    order.truncate(TRADED);
    for _ in 0..TRADED {
        let Some(heaviest) = (0..loads.len()).max_by_key(|&bin| loads[bin]) else { break };
        let ours = order.iter().filter(|&&unit| places[unit] == heaviest);
        let trades = ours.flat_map(|&ours| order.iter().map(move |&theirs| (ours, theirs)));
        let peak = |&(ours, theirs): &(usize, usize)| {
            let moved = costs[ours].saturating_sub(costs[theirs]);
            (loads[heaviest] - moved).max(loads[places[theirs]] + moved)
        };
        let Some((ours, theirs)) = trades.filter(|trade| peak(trade) < loads[heaviest]).min_by_key(peak)
        else {
            break;
        };
        loads[heaviest] -= costs[ours] - costs[theirs];
        loads[places[theirs]] += costs[ours] - costs[theirs];
        places.swap(ours, theirs);
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    fn longest(costs: &[u64], places: &[usize], bins: usize) -> u64 {
        let load =
            |bin| costs.iter().zip(places).filter(|(_, place)| **place == bin).map(|(cost, _)| cost).sum();
        (0..bins).map(load).max().unwrap()
    }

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

    #[test]
    fn skewed_times_come_within_five_percent_of_the_best_split() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..100 {
            let costs: Vec<u64> = (0..8).map(|_| 1 + (random.f64().powi(3) * 1e4) as u64).collect();
            let every_split =
                (0..3usize.pow(8)).map(|code| (0..8).map(|at| code / 3usize.pow(at) % 3).collect::<Vec<_>>());
            let best = every_split.map(|places| longest(&costs, &places, 3)).min().unwrap();
            assert!(longest(&costs, &balance(&costs, 3), 3) * 100 <= best * 105, "{costs:?}");
        }
    }

    #[test]
    fn a_trade_repairs_what_largest_first_gets_wrong() {
        assert_eq!(longest(&[3, 3, 2, 2, 2], &balance(&[3, 3, 2, 2, 2], 2), 2), 6);
    }
}
