//! The test classes of a build, each with the executions that run it.

use crate::source::Class;
use engine::{Certainty, Listing, Namespace};
use indexmap::IndexMap;
use protocol::Test;
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// One run of tests within a build: an execution of Surefire, or a test task of Gradle.
pub trait Execution {
    /// The settings with which it leaves tests out.
    const FILTERS: &str;

    fn takes(&self, test: &Test) -> bool;
}

/// By name. Several modules may each have a class of one name.
pub struct Catalog<E>(IndexMap<String, Vec<TestClass<E>>>);

pub struct TestClass<E> {
    pub class: Class,
    pub module: PathBuf,
    pub executions: Vec<E>,
}

impl<E> Default for Catalog<E> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<E> Deref for Catalog<E> {
    type Target = IndexMap<String, Vec<TestClass<E>>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<E: Execution> Catalog<E> {
    pub fn add(&mut self, class: &Class, module: &Path, executions: Vec<E>) {
        if executions.is_empty() {
            return;
        }
        let alike = self.0.entry(class.name.clone()).or_default();
        match alike.iter_mut().find(|one| one.module == module && one.class.file == class.file) {
            Some(known) => known.executions.extend(executions),
            None => alike.push(TestClass { class: class.clone(), module: module.into(), executions }),
        }
    }

    pub fn namespaces(&self) -> Vec<Namespace> {
        let namespace = |(name, found): (&String, &Vec<TestClass<E>>)| {
            let mut places = Vec::new();
            for class in found.iter().map(|one| &one.class) {
                places.push(class.file.clone());
                places.extend(class.tests.iter().flat_map(|test| &test.file).map(PathBuf::from));
            }
            places.dedup();
            Namespace { name: name.clone(), places, ..Namespace::default() }
        };
        self.iter().map(namespace).collect()
    }

    pub fn listings(&self, namespaces: &[&str]) -> Vec<Listing> {
        let listing = |ns: &&str| {
            let mut listing = Listing { ns: ns.to_string(), ..Listing::default() };
            let found = self.get(*ns)?;
            for one in found {
                let runs = |test: &Test| one.executions.iter().any(|execution| execution.takes(test));
                let (tests, others): (Vec<_>, _) = one.class.tests.iter().cloned().partition(runs);
                listing.tests.extend(tests);
                listing.unavailable.extend(others.into_iter().map(|test| {
                    let reason = format!("{} leave out {}", E::FILTERS, test.id());
                    (test, reason)
                }));
            }
            if found.iter().any(|one| one.class.has_hidden_tests) {
                listing.certainty = Certainty::Approximate;
            }
            Some(listing)
        };
        namespaces.iter().filter_map(listing).collect()
    }
}
