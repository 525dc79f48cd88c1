//! Splitting work into parts of about equal time.

use crate::adapter::Suite;
use protocol::Timing;
use std::collections::HashMap;

/// Shares a suite's namespaces among up to `count` groups by their past times, the longest first.
pub fn distribute<T>(
    mut items: Vec<T>,
    count: usize,
    timings: &[Timing],
    suite: &Suite,
    ns: impl Fn(&T) -> &str,
) -> Vec<Vec<T>> {
    let mut times = HashMap::new();
    for timing in timings {
        suite.local_names(&timing.ns).for_each(|ns| *times.entry(ns).or_insert(0.0) += timing.ms);
    }
    // Loading costs something too, and a namespace without a past is taken to be a usual one.
    let usual = times.values().sum::<f64>() / times.len().max(1) as f64;
    let cost = |item: &T| (times.get(ns(item)).unwrap_or(&usual) * 1000.0) as u64 + 1000;
    items.sort_by_key(|item| std::cmp::Reverse(cost(item)));
    let places = balance(&items.iter().map(cost).collect::<Vec<_>>(), count);
    let mut groups: Vec<Vec<T>> = (0..count.min(items.len())).map(|_| Vec::new()).collect();
    items.into_iter().zip(places).for_each(|(item, place)| groups[place].push(item));
    groups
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
