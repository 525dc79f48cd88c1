//! What one process is to run.

use protocol::Test;
use std::collections::{BTreeMap, HashSet};

#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The listed namespaces to run, in order.
    pub parts: Vec<Part>,
    /// Whatever else the tool finds by itself runs too. Without parts, that is everything.
    pub is_open: bool,
    /// Nothing of the suite is left out or given to another process, so a check of the whole run,
    /// such as a coverage threshold, applies.
    pub is_whole: bool,
    /// It is a plain whole run, so the project's own command may be launched with all its steps.
    pub is_plain: bool,
    /// An earlier process has run some of it.
    pub is_restart: bool,
    /// It is one test, run by itself to see whether it ends its process.
    pub is_isolated: bool,
    /// Under `-j`, for a tool whose processes can pool their results for a check of the whole run.
    pub share: Option<Share>,
}

/// Says that some work is one of several parts into which `-j` has split a run.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub count: usize,
    /// [`Work::is_whole`] of all the parts together.
    pub is_of_whole: bool,
}

/// What is to run of one namespace.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub ns: String,
    /// The user named it, its file or one of its tests, now or in a run that failed.
    pub is_named: bool,
    /// It was listed as [`super::Role::Possible`] among others that surely run, and so is
    /// worth no process of its own.
    pub is_only_possible: bool,
    /// `None` for all of it, or for whatever the engine picks among a probe's offers.
    pub tests: Option<Vec<Test>>,
    /// Wanted besides `tests`. The rest of their parents is not.
    pub subtests: Vec<Subtest>,
    /// Tests and subtests that an earlier process has seen to, and that should be left out.
    pub done: Vec<String>,
}

/// Subtests exist only at run time, so they are wanted by what their names may be.
#[derive(Clone, Debug, PartialEq)]
pub struct Subtest {
    /// The listed test that would make it.
    pub parent: String,
    pub name: String,
    pub fit: Fit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    /// `name` is the subtest's whole var.
    Whole,
    /// Its var starts with `name`.
    Start,
    /// Its var holds `name`, somewhere after the parent's.
    Within,
}

impl Work {
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.ns.as_str())
    }

    /// Tells whether a listed test is in the parts.
    pub fn test_filter(&self) -> impl Fn(&Test) -> bool {
        let whole: HashSet<_> = self.parts.iter().filter(|it| it.tests.is_none()).map(|it| &it.ns).collect();
        let named = self.parts.iter().flat_map(|part| part.tests.iter().flatten());
        let named: HashSet<_> = named.map(|test| (&test.ns, &test.var)).collect();
        move |test| whole.contains(&test.ns) || named.contains(&(&test.ns, &test.var))
    }

    /// Some of this work, for a process of its own.
    pub fn only(&self, parts: Vec<Part>) -> Self {
        Self { parts, is_open: false, is_whole: false, is_plain: false, ..*self }
    }

    /// The same for some of its listed tests.
    pub fn only_tests<'t>(&self, tests: impl IntoIterator<Item = &'t Test>) -> Self {
        let mut by_namespace = BTreeMap::<&str, Vec<Test>>::new();
        tests.into_iter().for_each(|test| by_namespace.entry(&test.ns).or_default().push(test.clone()));
        let part = |(ns, tests)| Part { tests: Some(tests), ..Part::whole(ns) };
        self.only(by_namespace.into_iter().map(part).collect())
    }
}

impl Part {
    pub fn whole(ns: impl Into<String>) -> Self {
        Self { ns: ns.into(), ..Self::default() }
    }
}

impl Subtest {
    pub(crate) fn matches(&self, var: &str) -> bool {
        match self.fit {
            Fit::Whole => var == self.name || is_within(var, &self.name),
            Fit::Start => var.starts_with(&self.name),
            Fit::Within => is_within(var, &self.parent) && var[self.parent.len()..].contains(&self.name),
        }
    }
}

/// Whether `var` is a subtest or a case of `parent`, at any depth.
pub(crate) fn is_within(var: &str, parent: &str) -> bool {
    var.strip_prefix(parent).is_some_and(|rest| rest.starts_with(['/', '[']))
}
