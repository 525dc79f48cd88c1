//! `FILE:LINE`.

use super::criteria::{Asked, Criteria};
use protocol::{PathSelector, Test};
use std::path::Path;

/// Which tests the path arguments select, if any of those has a line.
///
/// A line selects the last test that starts at or above it, and all that start with that one, as
/// the cases of a parametrised test do. A line past that test's end, where known, selects none.
/// The first line of a block selects the tests in it.
pub fn pick(paths: &[&PathSelector], tests: &[Test], root: &Path, criteria: &Criteria) -> Option<Vec<bool>> {
    paths.iter().find(|one| one.line.is_some())?;
    let files: Vec<_> = tests.iter().map(|test| root.join(test.file.as_ref().unwrap_or(&test.ns))).collect();
    let mut picks = vec![false; tests.len()];
    for one in paths {
        let in_file = || (0..tests.len()).filter(|&at| files[at].starts_with(&one.path));
        let Some(line) = one.line else {
            in_file().for_each(|at| picks[at] = true);
            continue;
        };
        let holds_line = |&at: &usize| {
            tests[at].line.is_some_and(|start| start <= line)
                && tests[at].end_line.is_none_or(|end| line <= end)
        };
        let start = in_file().filter(holds_line).map(|at| tests[at].line).max();
        // Where no test's end is known, the one above a block would seem to hold its first line.
        let opens_block = in_file().any(|at| tests[at].blocks.contains(&line));
        let is_meant = |&at: &usize| {
            if opens_block { tests[at].blocks.contains(&line) } else { Some(tests[at].line) == start }
        };
        for at in in_file().filter(is_meant) {
            picks[at] = true;
            criteria.matched(Asked::Path(&one.path, one.line));
        }
    }
    Some(picks)
}
