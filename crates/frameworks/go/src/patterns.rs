//! Work as the patterns of `-run` and `-skip`, which hold for all the packages of a process.

use engine::{Fit, Part, Subtest};
use std::collections::HashSet;

/// Keeps a pattern well within the system's limit on one argument.
const LONGEST: usize = 100_000;

/// The alternatives for `-run`. A whole package has none.
pub fn to_run(part: &Part) -> Vec<String> {
    let tests = part.tests.iter().flatten().map(|test| exactly(&test.var));
    let mut patterns: Vec<String> = tests.chain(part.subtests.iter().map(for_subtest)).collect();
    patterns.sort_unstable();
    patterns.dedup();
    patterns
}

/// The alternatives for `-skip`: what is done, as far as `-run` would take it in.
pub fn to_skip(part: &Part) -> Vec<String> {
    let done = part.done.iter().filter(|var| part.tests.is_none() || var.contains('/'));
    done.map(|var| exactly(var)).collect()
}

pub fn is_too_long(patterns: &[String]) -> bool {
    length(patterns) > LONGEST
}

/// Groups parts so that one pair of patterns runs just what is wanted of each. `tests_of` gives the names
/// of all the tests of a package.
pub fn group(parts: Vec<Part>, tests_of: impl Fn(&str) -> HashSet<String>) -> Vec<Vec<Part>> {
    let (whole, partial): (Vec<_>, _) =
        parts.into_iter().partition(|part| part.tests.is_none() && part.done.is_empty());
    let (begun, partial): (Vec<_>, Vec<_>) =
        partial.into_iter().flat_map(shortened).partition(|part| !part.done.is_empty());
    let mut groups: Vec<Group> = Vec::new();
    for part in partial {
        let mut unwanted = tests_of(&part.ns);
        part.tests.iter().flatten().for_each(|test| _ = unwanted.remove(&test.var));
        let tests = part.tests.iter().flatten().map(|test| test.var.clone());
        let started = tests.chain(part.subtests.iter().map(|one| one.parent.clone())).collect();
        let new = Group { length: length(&to_run(&part)), parts: vec![part], started, unwanted };
        match groups.iter_mut().find(|group| group.goes_with(&new)) {
            Some(group) => group.add(new),
            None => groups.push(new),
        }
    }
    let all = begun.into_iter().map(|part| vec![part]).chain([whole]);
    all.chain(groups.into_iter().map(|group| group.parts)).filter(|parts| !parts.is_empty()).collect()
}

struct Group {
    parts: Vec<Part>,
    /// That of its pattern.
    length: usize,
    /// The top-level tests that its pattern starts, and those that are not wanted whole in some package.
    started: HashSet<String>,
    unwanted: HashSet<String>,
}

impl Group {
    fn goes_with(&self, other: &Self) -> bool {
        self.started.is_disjoint(&other.unwanted)
            && other.started.is_disjoint(&self.unwanted)
            && self.length + other.length <= LONGEST
    }

    fn add(&mut self, other: Self) {
        self.parts.extend(other.parts);
        self.length += other.length;
        self.started.extend(other.started);
        self.unwanted.extend(other.unwanted);
    }
}

/// Halves a part until each piece has a pattern that is short enough.
fn shortened(mut part: Part) -> Vec<Part> {
    let (tests, subtests) = (part.tests.as_ref().map_or(0, Vec::len), part.subtests.len());
    if tests + subtests < 2 || !is_too_long(&to_run(&part)) {
        return vec![part];
    }
    let second = Part {
        tests: part.tests.as_mut().map(|all| all.split_off(tests / 2)),
        subtests: part.subtests.split_off(subtests.div_ceil(2)),
        done: part.done.clone(),
        ..Part::whole(&part.ns)
    };
    [part, second].into_iter().flat_map(shortened).collect()
}

fn length(patterns: &[String]) -> usize {
    patterns.iter().map(|pattern| pattern.len() + 1).sum()
}

fn for_subtest(subtest: &Subtest) -> String {
    match (subtest.fit, subtest.name.rsplit_once('/')) {
        (Fit::Whole, _) => exactly(&subtest.name),
        (Fit::Start, Some((parent, start))) => format!("{}/^{}", exactly(parent), regex::escape(start)),
        // A pattern is for one depth, so all subtests run, and the engine keeps those that match.
        _ => exactly(&subtest.parent),
    }
}

/// Go matches each part of a name between slashes by itself.
fn exactly(name: &str) -> String {
    name.split('/').map(|part| format!("^{}$", regex::escape(part))).collect::<Vec<_>>().join("/")
}
