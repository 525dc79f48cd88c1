//! Path arguments that pick single tests: `FILE:LINE`, and a tool's own ids.

use super::criteria::{Asked, Criteria};
use crate::adapter::Suite;
use protocol::{PathSelector, Test, test_id};
use std::path::Path;

/// Which tests the path arguments select, if any of those has a line or a name.
///
/// A line selects the last test that starts at or above it, and all that start with that one, as
/// the cases of a parametrised test do. A line past that test's end, where known, selects none.
/// The first line of a block selects the tests in it.
pub fn pick(
    paths: &[&PathSelector],
    tests: &[Test],
    suite: &Suite,
    criteria: &Criteria,
) -> Option<Vec<bool>> {
    paths.iter().find(|one| one.picks_tests())?;
    let root = &suite.root;
    let files: Vec<_> = tests.iter().map(|test| root.join(test.file.as_ref().unwrap_or(&test.ns))).collect();
    let mut picks = vec![false; tests.len()];
    for one in paths {
        let in_file = || (0..tests.len()).filter(|&at| files[at].starts_with(&one.path));
        if let Some(name) = &one.name {
            let is_named = named(Path::new(&one.path), name, suite);
            for at in (0..tests.len()).filter(|&at| is_named(&tests[at], &files[at])) {
                picks[at] = true;
                criteria.matched(Asked::Named(&one.path, name));
            }
            continue;
        }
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

/// Tells whether a test, defined in a file, has this id: after the path, or anywhere if that holds the suite.
fn named<'a>(path: &'a Path, name: &str, suite: &'a Suite) -> impl Fn(&Test, &Path) -> bool + 'a {
    let (name, is_anywhere) = (parts(name), suite.root.starts_with(path));
    let has_file_namespaces = suite.description().file_namespaces;
    move |test, file| {
        if !is_anywhere {
            // An inherited test has the file of its base class.
            let is_in_file = file == path || suite.root.join(&test.ns) == path;
            return is_in_file && starts_with(&parts(&test.var), &name);
        }
        // Python's dotted names have a module in place of the file.
        let module = test.ns.rsplit_once('.').filter(|_| has_file_namespaces).map(|(module, _)| module);
        let mut namespaces = module.into_iter().chain([test.ns.as_str()]);
        namespaces.any(|ns| holds(&parts(&suite.shown(&test_id(ns, &test.var))), &name))
    }
}

/// The name with a slash for each way in which tools join its parts.
fn parts(name: &str) -> String {
    name.replace("::", "/").replace(" > ", "/").replace(['#', '.', '$'], "/")
}

/// Whether the id is the name, or that of a test within it, or of one of its cases.
fn starts_with(id: &str, name: &str) -> bool {
    id.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[', '(']))
}

fn holds(id: &str, name: &str) -> bool {
    starts_with(id, name) || id.match_indices(['/', ':']).any(|(at, _)| starts_with(&id[at + 1..], name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_matches_whole_parts() {
        let cases = [
            ("shop.CartTest/adds", "CartTest#adds", true),
            ("shop.CartTest/adds(int)[1]", "shop.CartTest#adds", true),
            ("shop.CartTest$Empty/adds", "CartTest$Empty#adds", true),
            ("shop.BigCartTest/adds", "CartTest#adds", false),
            ("shop.CartTest/addsNothing", "CartTest#adds", false),
            ("shop/cart::tests::adds", "tests::adds", true),
            ("shop/cart::tests::adds", "cart::tests", true),
            ("shop/cart::tests::adds", "cart::adds", false),
            ("api:shop.CartTest/adds", "shop.CartTest#adds", true),
        ];
        for (id, name, expected) in cases {
            assert_eq!(holds(&parts(id), &parts(name)), expected, "{name} in {id}");
        }
    }
}
