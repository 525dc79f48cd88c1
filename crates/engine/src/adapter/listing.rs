//! What a driver says that a suite holds.

use indexmap::{IndexMap, IndexSet};
use protocol::Test;
use std::path::PathBuf;

/// Who finds a suite's namespaces and tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Discovery {
    /// Nobody, before they have run. The suite runs whole or not at all.
    None,
    /// A probe names the namespaces and offers their tests. The driver may list those that it
    /// expects, which lets `-j` share them out.
    Probe,
    /// The driver lists the namespaces, and a probe offers their tests.
    Namespaces,
    /// The driver lists both.
    Tests,
    /// The same, but the tool can also run everything unlisted. It is listed only for a selection,
    /// or after a crash.
    TestsOnDemand,
}

impl Discovery {
    pub(crate) fn lists_tests(self) -> bool {
        matches!(self, Self::Tests | Self::TestsOnDemand)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Namespace {
    pub name: String,
    /// Its files or its folder, which path arguments are compared with. Absolute, or from the root.
    pub places: Vec<PathBuf>,
    pub role: Role,
}

impl Namespace {
    pub fn new(name: impl Into<String>, place: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), places: vec![place.into()], role: Role::Tests }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// The project's own command runs it.
    #[default]
    Tests,
    /// It runs only when the user names it, its file or one of its tests.
    OnlyIfNamed,
    /// Only the probe knows whether the tool runs it.
    Possible,
}

/// The tests of one namespace.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub ns: String,
    pub tests: Vec<Test>,
    /// Other code through which a test is selected, such as its table or a helper, each with the test's
    /// var. With the var of one of its subtests, it selects only that.
    pub related: Vec<Test>,
    pub certainty: Certainty,
    /// Tests that exist and cannot run as things stand, each with the reason. Naming one is an error.
    pub unavailable: Vec<(Test, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Certainty {
    /// Each of the tests will give a result.
    #[default]
    Exact,
    /// It may report other tests than these. It runs whole if any of it is selected.
    Approximate,
    /// Its files cannot be read. It runs whole under any selection, so that the tool says why.
    Unreadable,
}

/// All the tests of a suite, for a tool that lists them at once. Namespaces keep the order in which they came.
#[derive(Default)]
pub struct Listings(IndexMap<String, Listing>);

impl Listings {
    /// That of a namespace, which is added if it is new.
    pub fn entry(&mut self, ns: &str) -> &mut Listing {
        self.0.entry(ns.into()).or_insert_with(|| Listing { ns: ns.into(), ..Listing::default() })
    }

    pub fn get(&self, ns: &str) -> Option<&Listing> {
        self.0.get(ns)
    }

    /// For [`super::Driver::namespaces`]. Their places are the files of their tests.
    pub fn namespaces(&self) -> Vec<Namespace> {
        let namespace = |Listing { ns, tests, .. }: &Listing| {
            let files: IndexSet<&String> = tests.iter().flat_map(|test| &test.file).collect();
            Namespace {
                name: ns.clone(),
                places: files.iter().map(PathBuf::from).collect(),
                role: Role::Tests,
            }
        };
        self.0.values().map(namespace).collect()
    }

    /// For [`super::Driver::tests`].
    pub fn of(&self, namespaces: &[&str]) -> Vec<Listing> {
        namespaces.iter().filter_map(|ns| self.get(ns)).cloned().collect()
    }
}
