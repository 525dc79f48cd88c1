//! Reading `--shard`, by hand or from a CI system's variables.

use anyhow::{Context, Result, bail, ensure};
use protocol::Shard;

/// The variables of one system: its index, the number that it gives the first shard, its count.
const SYSTEMS: &[(&str, u32, &str)] = &[
    // Bazel comes first, as it may run inside any of the others.
    ("TEST_SHARD_INDEX", 0, "TEST_TOTAL_SHARDS"),
    // GitLab
    ("CI_NODE_INDEX", 1, "CI_NODE_TOTAL"),
    ("CIRCLE_NODE_INDEX", 0, "CIRCLE_NODE_TOTAL"),
    ("BUILDKITE_PARALLEL_JOB", 0, "BUILDKITE_PARALLEL_JOB_COUNT"),
    // A Kubernetes Indexed Job is not told how many completions there are.
    ("JOB_COMPLETION_INDEX", 0, "VERDIKT_SHARD_COUNT"),
];

/// Reads `I/N`, `auto`, or `auto/N` for a system that gives only the index.
pub fn parse(text: &str) -> Result<Shard> {
    let number = |text: &str| text.trim().parse::<u32>().with_context(|| format!("{text:?} is not a number"));
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let (index, count) = text.split_once('/').map_or((text, None), |(index, count)| (index, Some(count)));
    let (index, count) = match (index, count) {
        ("auto", _) => {
            let found =
                SYSTEMS.iter().find_map(|&(name, first, total)| Some((name, variable(name)?, first, total)));
            let Some((name, index, first, total)) = found else {
                let names: Vec<&str> = SYSTEMS.iter().map(|system| system.0).collect();
                bail!("none of {} is set", names.join(", "));
            };
            let count = count.map(String::from).or_else(|| variable(total));
            let count =
                count.with_context(|| format!("{name} is set, but not {total}: set it, or give auto/N"))?;
            (number(&index).context(name)?.saturating_add(1 - first), number(&count).context(total)?)
        }
        (index, Some(count)) => (number(index)?, number(count)?),
        _ => bail!("expected I/N, such as 1/4, or auto"),
    };
    ensure!((1..=count).contains(&index), "there is no shard {index} of {count}: they count from 1");
    // Bazel fails a sharded test that does not show in this way that it knows of shards.
    if let Some(file) = variable("TEST_SHARD_STATUS_FILE").filter(|_| text.starts_with("auto")) {
        std::fs::write(&file, "").with_context(|| format!("cannot write {file}"))?;
    }
    Ok(Shard { index, count })
}
