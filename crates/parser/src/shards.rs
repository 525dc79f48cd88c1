//! Whether the runs in some event files make a whole.

use crate::inputs::Part;
use protocol::{Problem, SuiteError};

/// How many missing shards an error lists.
const MOST_LISTED: usize = 20;

/// An error for each part that is cut and, in a merge, for each way in which the shards do not fit.
pub fn gaps(parts: &[Part], is_merge: bool) -> Vec<SuiteError> {
    let cut = parts.iter().filter(|part| part.end.is_none());
    let mut gaps: Vec<String> = cut.map(|part| format!("{} was cut before run-end", part.file)).collect();
    if let Some(first) = parts.first().filter(|_| is_merge) {
        for (at, part) in parts.iter().enumerate() {
            if !is_same_plan(first, part) || parts[..at].iter().any(|other| has_other_tests(other, part)) {
                gaps.push(format!("{} is from another plan than {}", part.file, first.file));
            } else if has_other_sources(first, part) {
                gaps.push(format!("{} ran on other sources than {}", part.file, first.file));
            } else if let Some(twin) = parts[..at].iter().find(|other| is_twin(other, part)) {
                let what = part
                    .start
                    .shard
                    .map_or("the same run".into(), |shard| format!("shard {}/{}", shard.index, shard.count));
                gaps.push(format!("{what} is doubled: it is in {} and in {}", twin.file, part.file));
            }
        }
        gaps.extend(missing(first, parts));
    }
    gaps.into_iter().map(|gap| SuiteError::new(Problem::Other, gap)).collect()
}

fn is_same_plan(a: &Part, b: &Part) -> bool {
    let plan = |part: &'_ Part| (part.start.shard.map(|shard| shard.count), part.start.plan.clone());
    plan(a) == plan(b)
}

fn has_other_tests(a: &Part, b: &Part) -> bool {
    let split = |part: &'_ Part| part.end.as_ref()?.split.clone();
    split(a).zip(split(b)).is_some_and(|(a, b)| a != b)
}

fn has_other_sources(a: &Part, b: &Part) -> bool {
    let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
    let ends = a.end.as_ref().zip(b.end.as_ref()).filter(|_| a.start.shard.is_some());
    ends.is_some_and(|(a, b)| differ(&a.sources, &b.sources) || differ(&a.commit, &b.commit))
}

fn is_twin(a: &Part, b: &Part) -> bool {
    match a.start.shard {
        Some(shard) => b.start.shard == Some(shard),
        None => a.start.started.is_some() && (&a.start, &a.end) == (&b.start, &b.end),
    }
}

fn missing(first: &Part, parts: &[Part]) -> Option<String> {
    let count = first.start.shard?.count;
    let is_missing =
        |&index: &u32| parts.iter().all(|part| part.start.shard.is_none_or(|shard| shard.index != index));
    let missing: Vec<String> =
        (1..=count).filter(is_missing).take(MOST_LISTED).map(|index| format!("{index}/{count}")).collect();
    (!missing.is_empty()).then(|| format!("shard {} is missing", missing.join(", ")))
}
