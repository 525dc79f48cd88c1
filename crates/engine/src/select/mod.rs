//! Which tests a query means. Every framework's selection is decided here, and nowhere else.

mod balance;
mod criteria;
mod names;
mod places;
mod scope;
mod shard;
mod subtests;

pub use balance::distribute;
pub use criteria::Criteria;

use crate::adapter::{Suite, Unit};
use crate::changed::LeftOut;
use criteria::Asked;
use names::Names;
use protocol::{PathSelector, Test, TestEnd, test_id};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// The selection within one suite. Namespaces are in the suite's own names, and files are absolute
/// or relative to its root. Asking is also how a selected name is known to match something.
pub struct Selector<'a> {
    criteria: &'a Criteria<'a>,
    suite: &'a Suite,
    /// `--ns` and `--var`.
    names: Option<Names>,
    /// What a retest or a retry runs again.
    again: Option<Names>,
    /// Namespaces that `--changed` leaves out, but for the tests in `outstanding`.
    unchanged: HashSet<String>,
    outstanding: Names,
    /// The tests that it leaves out of other namespaces.
    unchanged_tests: HashMap<String, HashSet<String>>,
    /// Those of them that were missing when their namespace offered its tests.
    gone: Mutex<HashMap<String, HashSet<String>>>,
    ranks: HashMap<String, u8>,
    /// Empty if the whole suite is selected.
    paths: Vec<&'a PathSelector>,
    inner_roots: Vec<&'a Path>,
    /// The tool selects the `--module` itself.
    claims_modules: AtomicBool,
    /// Under `-j`, the namespaces of all processes but the first.
    reserved: Mutex<HashSet<String>>,
    /// The namespaces that the adapter was told to load.
    wanted: Mutex<HashSet<String>>,
    /// The namespaces that have a test which was not picked.
    partial: Mutex<HashSet<String>>,
    /// Whether there are path arguments, and none of them concerns the suite.
    is_elsewhere: bool,
}

impl<'a> Selector<'a> {
    pub fn new(criteria: &'a Criteria<'a>, suite: &'a Suite) -> Self {
        let query = criteria.query;
        let (whole, inside): (Vec<_>, Vec<_>) =
            query.paths.iter().partition(|one| one.name.is_none() && suite.root.starts_with(&one.path));
        whole.iter().for_each(|one| criteria.matched(Asked::Path(&one.path, None)));
        let mut paths: Vec<_> = inside
            .into_iter()
            .filter(|one| Path::new(&one.path).starts_with(&suite.root) || suite.root.starts_with(&one.path))
            .collect();
        if !whole.is_empty() {
            // They all run, so a name among them is taken on trust.
            let named = paths.drain(..).filter_map(|one| Some(Asked::Named(&one.path, one.name.as_ref()?)));
            named.for_each(|asked| criteria.matched(asked));
        }
        let outstanding =
            || Names::of_targets(query.outstanding.iter().filter(|target| target.suite == suite.id));
        let is_inner = |other: &&Suite| {
            other.id.framework == suite.id.framework
                && other.root != suite.root
                && other.root.starts_with(&suite.root)
        };
        Self {
            criteria,
            inner_roots: criteria.suites.iter().filter(is_inner).map(|other| other.root.as_path()).collect(),
            suite,
            names: Names::of_query(query, suite),
            // A mended verdikt.toml brings suites that have never run, and so run whole.
            again: (query.retest && query.outstanding.iter().any(|one| one.suite == suite.id))
                .then(outstanding),
            unchanged: HashSet::new(),
            outstanding: outstanding(),
            unchanged_tests: HashMap::new(),
            gone: Mutex::default(),
            ranks: HashMap::new(),
            is_elsewhere: !query.paths.is_empty() && whole.is_empty() && paths.is_empty(),
            paths,
            partial: Mutex::default(),
            claims_modules: false.into(),
            reserved: Mutex::default(),
            wanted: Mutex::default(),
        }
    }

    /// The selection less what `--changed` leaves out.
    pub fn without(mut self, left_out: LeftOut) -> Self {
        left_out.skipped.iter().for_each(|(ns, var)| self.outstanding.add_test(ns, var));
        Self {
            unchanged: left_out.namespaces,
            unchanged_tests: left_out.tests,
            ranks: left_out.ranks,
            ..self
        }
    }

    /// By namespace, the tests that were to be left out and no longer exist. A name may hold the time of day.
    pub fn take_gone(&self) -> HashMap<String, HashSet<String>> {
        std::mem::take(&mut self.gone.lock().unwrap())
    }

    /// See [`crate::Scope::ranks`].
    pub fn rank(&self, ns: &str) -> u8 {
        self.ranks.get(ns).copied().unwrap_or(0)
    }

    /// What the user selected within these namespaces, or with `None` in the whole suite, whatever has
    /// changed or is outstanding.
    pub fn within(&self, namespaces: Option<HashSet<String>>) -> Self {
        Self { again: namespaces.map(Names::of_namespaces), ..Self::new(self.criteria, self.suite) }
    }

    /// Whether the framework can be left to find and run everything.
    pub fn wants_everything(&self) -> bool {
        let query = self.criteria.query;
        self.wants_whole_namespaces()
            && self.names.is_none()
            && self.again.as_ref().is_none_or(Names::has_everything)
            && self.unchanged.is_empty()
            && self.paths.is_empty()
            && (query.shard.is_none() || self.suite.description().unit == Unit::Suite)
            && (query.modules.is_empty() || self.has_claimed_modules())
            && query.include_regexps.is_empty()
            && query.exclude_regexps.is_empty()
    }

    /// Whether [`Self::wants_namespace`] alone decides, so that no tests need to be listed.
    pub fn wants_whole_namespaces(&self) -> bool {
        let has_tests = |names: &Option<Names>| names.as_ref().is_some_and(Names::has_single_tests);
        !self.criteria.looks_at_tests()
            && !has_tests(&self.names)
            && !has_tests(&self.again)
            && self.unchanged_tests.is_empty()
            && !self.unchanged.iter().any(|ns| self.outstanding.touches(ns))
            && self.paths.iter().all(|one| !one.picks_tests())
            && !self.shards_by_test()
    }

    /// The path arguments within the suite. Empty if they select all of it.
    pub fn paths(&self) -> impl Iterator<Item = &'a Path> {
        self.paths.iter().map(|&one| Path::new(&one.path))
    }

    /// The tests of a namespace that were asked for by name, if only such are wanted there.
    /// For frameworks with tests that cannot be listed, such as Go's subtests.
    pub fn named_in(&self, ns: &str) -> Option<Vec<String>> {
        let outstanding = self.unchanged.contains(ns).then_some(&self.outstanding);
        [self.again.as_ref(), self.names.as_ref(), outstanding]
            .into_iter()
            .flatten()
            .find_map(|names| names.vars_in(ns))
    }

    /// Tells that the adapter selects this `--module` itself, as a suite id or a launcher's `%s`.
    pub fn claim_module(&self, name: &str) {
        self.criteria.matched(Asked::Module(name));
        self.claims_modules.store(true, Ordering::Relaxed);
    }

    fn has_claimed_modules(&self) -> bool {
        self.claims_modules.load(Ordering::Relaxed)
    }

    /// Whether a namespace may hold a selected test, and so is worth loading. Ask for every one
    /// that exists. `places` are its files or its folder, if they are known.
    pub fn wants_namespace(&self, ns: &str, places: &[PathBuf]) -> bool {
        let is_wanted =
            self.is_placed_in_scope(ns, places) && (self.shards_by_test() || self.is_in_shard(ns, None));
        if self.suite.description().file_namespaces {
            self.criteria.note_test_file(self.suite.root.join(ns));
        }
        if let Some(names) = &self.names {
            names.note_namespace(ns, is_wanted, self.criteria);
        }
        self.wanted.lock().unwrap().extend(is_wanted.then(|| ns.into()));
        is_wanted
    }

    /// The same for a namespace that may turn out not to exist, and so is not noted.
    pub fn may_want_namespace(&self, ns: &str, places: &[PathBuf]) -> bool {
        self.is_placed_in_scope(ns, places)
    }

    /// Whether the user named this namespace, its file or a test of it, now or in a run that failed.
    pub fn names_namespace(&self, ns: &str, places: &[PathBuf]) -> bool {
        self.names.iter().chain([&self.outstanding]).any(|names| names.names_namespace(ns))
            || self.paths().any(|path| places.iter().any(|place| place == path))
    }

    /// Whether the selection may mean tests that have no known files or tags. In a run of several
    /// suites, their ids have the suite's prefix.
    pub fn may_want_unlisted(&self) -> bool {
        let (query, prefix) = (self.criteria.query, self.suite.prefix.as_deref().unwrap_or(""));
        let mut names = query.vars.iter().chain(&query.namespaces);
        self.paths.is_empty()
            && query.include.is_empty()
            && (query.modules.is_empty() || self.has_claimed_modules())
            && (self.names.is_none() || names.any(|name| name.starts_with(prefix)))
    }

    /// Keeps these namespaces from the process that takes whatever else its tool finds.
    pub fn reserve<'n>(&self, namespaces: impl Iterator<Item = &'n str>) {
        *self.reserved.lock().unwrap() = namespaces.map(String::from).collect();
    }

    pub fn is_reserved(&self, ns: &str) -> bool {
        self.reserved.lock().unwrap().contains(ns)
    }

    pub fn wanted(&self) -> HashSet<String> {
        self.wanted.lock().unwrap().clone()
    }

    /// Which of these tests are wanted. For `FILE:LINE`, give all the tests of a file together.
    pub fn pick(&self, tests: &[Test]) -> Vec<bool> {
        let mut picks = self.pick_unsharded(tests);
        for (test, pick) in tests.iter().zip(&mut picks) {
            *pick = *pick && self.is_in_shard(&test.ns, self.shards_by_test().then_some(&test.var));
        }
        picks
    }

    /// Like [`Self::pick`], for tests that can only run together.
    pub fn pick_together(&self, tests: &[Test]) -> Vec<bool> {
        let is_wanted = self.pick_unsharded(tests).contains(&true) && self.is_in_shard(&tests[0].ns, None);
        vec![is_wanted; tests.len()]
    }

    /// Whether the user asked for this test in particular, which overrides a project's own default.
    pub fn singles_out(&self, test: &Test) -> bool {
        !self.criteria.query.include.is_empty()
            || self.paths.iter().any(|one| one.picks_tests())
            || [&self.names, &self.again]
                .into_iter()
                .flatten()
                .any(|names| names.names_test(&test.ns, &test.var))
    }

    /// Takes a result as proof that the names which it answers to exist.
    pub fn saw_result(&self, test: &TestEnd) {
        if let Some(names) = &self.names {
            test.lineage().for_each(|id| names.note_test(&test.ns, &id, self.criteria));
        }
    }

    /// Whether the suite is to be started. A retest finds its suites in the store and not by path,
    /// and a suite that cannot be split falls to one shard.
    pub fn wants_suite(&self) -> bool {
        let id = &self.suite.id;
        let unit = format!("{}:{}:{}", id.root, id.framework, id.ordinal);
        let is_in_shard = || self.criteria.split.as_ref().is_none_or(|split| split.has(&unit));
        // Files of another suite in the same folder are worth no build and no tool.
        let is_foreign = !self.paths.is_empty() && self.paths().all(|path| self.is_foreign(path));
        !(is_foreign || self.criteria.query.retest && self.is_elsewhere)
            && (self.suite.description().unit != Unit::Suite || is_in_shard())
    }

    /// Whether tests were selected by name, and this suite is not known to have any of them.
    pub fn may_be_bystander(&self) -> bool {
        self.names.is_some() && self.wanted.lock().unwrap().is_empty()
    }

    /// Whether tests were selected by name, and each name has been found in some suite.
    pub fn has_found_its_names(&self) -> bool {
        self.names.is_some() && self.criteria.unmatched_names().is_empty()
    }

    /// Whether all of the suite runs. A module that the adapter selects itself is only a part.
    pub fn is_whole_suite(&self) -> bool {
        self.wants_everything() && self.criteria.query.modules.is_empty()
    }

    /// Whether all of this namespace runs, if it runs at all.
    pub fn is_whole(&self, ns: &str) -> bool {
        self.is_whole_but_for_unchanged(ns) && !self.unchanged_tests.contains_key(ns)
    }

    /// The same, but for single tests that `--changed` leaves out.
    pub fn is_whole_but_for_unchanged(&self, ns: &str) -> bool {
        !self.criteria.looks_at_tests()
            && self.named_in(ns).is_none()
            && !self.partial.lock().unwrap().contains(ns)
            && !self.has_claimed_modules()
            && self.paths.iter().all(|one| !one.picks_tests())
            && !self.shards_by_test()
    }

    /// Notes that the tests exist, and which namespaces have one that is left out.
    fn pick_unsharded(&self, tests: &[Test]) -> Vec<bool> {
        if let Some(names) = &self.names {
            tests.iter().for_each(|test| names.note_test(&test.ns, &test.id(), self.criteria));
        }
        let picks = self.matching(tests);
        let mut partial = self.partial.lock().unwrap();
        for (test, _) in tests.iter().zip(&picks).filter(|(_, pick)| !**pick) {
            if !partial.contains(&test.ns) {
                partial.insert(test.ns.clone());
            }
        }
        let mut gone = self.gone.lock().unwrap();
        for (test, all) in tests.iter().filter_map(|test| Some((test, self.unchanged_tests.get(&test.ns)?))) {
            gone.entry(test.ns.clone()).or_insert_with(|| all.clone()).remove(&test.var);
        }
        let is_unchanged =
            |test: &Test| self.unchanged_tests.get(&test.ns).is_some_and(|all| all.contains(&test.var));
        tests.iter().zip(picks).map(|(test, pick)| pick && !is_unchanged(test)).collect()
    }

    fn matching(&self, tests: &[Test]) -> Vec<bool> {
        let at_places = places::pick(&self.paths, tests, self.suite, self.criteria);
        let mut last: Option<(&Test, bool)> = None;
        let wants = |(at, test): (usize, _)| {
            let test: &Test = test;
            let is_in_scope = match last {
                Some((last, answer)) if (&last.ns, &last.file) == (&test.ns, &test.file) => answer,
                _ => self.is_in_scope(
                    &test.ns,
                    test.file.as_ref().map(|file| self.suite.root.join(file)).as_deref(),
                ),
            };
            last = Some((test, is_in_scope));
            is_in_scope
                && at_places.as_ref().is_none_or(|picks| picks[at])
                && [&self.names, &self.again]
                    .into_iter()
                    .flatten()
                    .all(|names| names.has(&test.ns, &test.var))
                && (!self.unchanged.contains(&test.ns) || self.outstanding.has(&test.ns, &test.var))
                && self.criteria.wants_test(test, self.suite)
        };
        tests.iter().enumerate().map(wants).collect()
    }

    fn is_placed_in_scope(&self, ns: &str, places: &[PathBuf]) -> bool {
        // Every place is asked about, as each notes what it matched.
        let found = places.iter().filter(|place| self.is_in_scope(ns, Some(&self.suite.root.join(place))));
        if places.is_empty() { self.is_in_scope(ns, None) } else { found.count() > 0 }
    }

    fn is_in_scope(&self, ns: &str, place: Option<&Path>) -> bool {
        let own_file = self.suite.description().file_namespaces.then(|| self.suite.root.join(ns));
        let place = own_file.as_deref().or(place);
        // Both are worked out first, as each notes what it matched.
        let is_in_paths = self.is_in_paths(place);
        let is_in_module = self.has_claimed_modules() || self.criteria.is_in_module(ns, place);
        is_in_paths
            && is_in_module
            && !own_file.is_some_and(|file| self.inner_roots.iter().any(|root| file.starts_with(root)))
            && [&self.names, &self.again].into_iter().flatten().all(|names| names.touches(ns))
            && (!self.unchanged.contains(ns) || self.outstanding.touches(ns))
            && self.criteria.wants_namespace(ns)
    }

    fn is_in_paths(&self, place: Option<&Path>) -> bool {
        let Some(place) = place.filter(|_| !self.paths.is_empty()) else { return true };
        let holds = |path: &Path| place.starts_with(path) || path.parent() == Some(place) && path.is_file();
        let found = self.paths.iter().filter(|one| holds(one.path.as_ref()));
        found.inspect(|one| self.criteria.matched(Asked::Path(&one.path, None))).count() > 0
    }

    fn shards_by_test(&self) -> bool {
        self.suite.description().unit == Unit::Test
            && self.criteria.split.as_ref().is_some_and(|split| split.by_test)
    }

    fn is_in_shard(&self, ns: &str, var: Option<&String>) -> bool {
        let split = self.criteria.split.as_ref().filter(|_| self.suite.description().unit != Unit::Suite);
        split.is_none_or(|split| split.has(&test_id(&self.suite.shown(ns), var.map_or("", |var| var))))
    }
}
