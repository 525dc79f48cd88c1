//! CTest's tests, and the tests of ours that each stands for.

use crate::gtest;
use anyhow::{Context, Result};
use engine::Job;
use protocol::Test;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;
use std::path::Path;

/// The namespace of the tests that are not GoogleTest's.
const PLAIN: &str = "ctest";

/// What `ctest --show-only=json-v1` prints.
#[derive(Deserialize)]
pub struct Shown {
    pub tests: Vec<Declared>,
}

#[derive(Serialize, Deserialize)]
pub struct Declared {
    pub name: String,
    /// Empty if CTest cannot find the program.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Serialize, Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl Declared {
    pub fn property(&self, name: &str) -> Option<&Value> {
        self.properties.iter().find(|property| property.name == name).map(|property| &property.value)
    }

    /// The strings of a property that is a list.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.property(name).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    /// Whether the test runs this target's program. Until that is built, only the test's name can tell.
    pub fn may_run(&self, target: &str, file: &str) -> bool {
        let path = format!("/{file}");
        self.command.iter().any(|word| word.contains(&path))
            || self.command.is_empty() && self.name.split("_NOT_BUILT").next() == Some(target)
    }
}

/// One of CTest's tests.
pub struct Entry {
    pub declared: Declared,
    pub kind: Kind,
    /// At least one, and all in one namespace.
    pub tests: Vec<Test>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Only CTest can tell how it went.
    Plain,
    /// One case of GoogleTest, as `gtest_discover_tests` adds them.
    Case,
    /// A GoogleTest program with all its cases.
    Program,
}

impl Entry {
    pub fn ns(&self) -> &str {
        &self.tests[0].ns
    }
}

pub fn entries(job: &Job, declared: Vec<Declared>) -> Result<Vec<Entry>> {
    let (mut programs, mut ids) = (gtest::Programs::new(job), HashSet::new());
    let entry = |declared: Declared| {
        let (kind, mut tests) = programs.cases_of(&declared)?.unwrap_or_else(|| {
            (Kind::Plain, vec![Test { ns: PLAIN.into(), var: declared.name.clone(), ..Test::default() }])
        });
        // One case may be added twice, with different arguments.
        if kind == Kind::Case && !ids.insert(tests[0].id()) {
            tests[0].var.clone_from(&declared.name);
        }
        tests.iter_mut().for_each(|test| test.tags.extend(declared.list("LABELS").map(String::from)));
        Ok(Entry { declared, kind, tests })
    };
    declared.into_iter().map(entry).collect()
}

pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    serde_json::from_str(&engine::text_of(file)).with_context(|| format!("cannot read {}", file.display()))
}
