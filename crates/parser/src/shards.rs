//! Whether the runs in some event files make a whole.

use crate::inputs::InputRun;
use protocol::{Problem, SuiteError};

/// How many missing shards an error lists.
const MOST_LISTED: usize = 20;

/// An error for each run that is cut and, in a merge, for each way in which the shards do not fit.
pub fn gaps(runs: &[InputRun], is_merge: bool) -> Vec<SuiteError> {
    let cut = runs.iter().filter(|run| run.end.is_none());
    let mut gaps: Vec<String> = cut.map(|run| format!("{} was cut before run-end", run.file)).collect();
    if let Some(first) = runs.first().filter(|_| is_merge) {
        for (at, run) in runs.iter().enumerate() {
            if !is_same_plan(first, run) || runs[..at].iter().any(|other| has_other_tests(other, run)) {
                gaps.push(format!("{} is from another plan than {}", run.file, first.file));
            } else if has_other_sources(first, run) {
                gaps.push(format!("{} ran on other sources than {}", run.file, first.file));
            } else if let Some(earlier) = runs[..at].iter().find(|other| is_duplicate(other, run)) {
                let what = run
                    .start
                    .shard
                    .map_or("the same run".into(), |shard| format!("shard {}/{}", shard.index, shard.count));
                gaps.push(format!("{what} is doubled: it is in {} and in {}", earlier.file, run.file));
            }
        }
        gaps.extend(missing(first, runs));
    }
    gaps.into_iter().map(|gap| SuiteError::new(Problem::Other, gap)).collect()
}

fn is_same_plan(a: &InputRun, b: &InputRun) -> bool {
    let plan = |run: &'_ InputRun| (run.start.shard.map(|shard| shard.count), run.start.plan.clone());
    plan(a) == plan(b)
}

fn has_other_tests(a: &InputRun, b: &InputRun) -> bool {
    let split = |run: &'_ InputRun| run.end.as_ref()?.split.clone();
    split(a).zip(split(b)).is_some_and(|(a, b)| a != b)
}

fn has_other_sources(a: &InputRun, b: &InputRun) -> bool {
    let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
    let ends = a.end.as_ref().zip(b.end.as_ref()).filter(|_| a.start.shard.is_some());
    ends.is_some_and(|(a, b)| differ(&a.sources, &b.sources) || differ(&a.commit, &b.commit))
}

fn is_duplicate(a: &InputRun, b: &InputRun) -> bool {
    match a.start.shard {
        Some(shard) => b.start.shard == Some(shard),
        None => a.start.started.is_some() && (&a.start, &a.end) == (&b.start, &b.end),
    }
}

fn missing(first: &InputRun, runs: &[InputRun]) -> Option<String> {
    let count = first.start.shard?.count;
    let is_missing =
        |&index: &u32| runs.iter().all(|run| run.start.shard.is_none_or(|shard| shard.index != index));
    let missing: Vec<String> =
        (1..=count).filter(is_missing).take(MOST_LISTED).map(|index| format!("{index}/{count}")).collect();
    (!missing.is_empty()).then(|| format!("shard {} is missing", missing.join(", ")))
}
