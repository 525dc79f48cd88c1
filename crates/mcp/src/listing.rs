//! The answer of `list_tests`.

use crate::budget;
use protocol::{Failure, Run, Test};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::Path;

/// The most bytes of JSON that the tests of one answer take.
const PAGE_BYTES: usize = 16_000;

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    /// How many tests are selected.
    total: usize,
    tests: Vec<Listed>,
    /// How many more tests come after those listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
    /// What kept tests from being found. With any, the list is incomplete.
    errors: Vec<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
}

impl Listing {
    pub fn of(run: &Run, tests: Vec<Test>, offset: usize, cwd: &Path) -> Self {
        let total = tests.len();
        let listed = |test: Test| Listed {
            id: budget::short_id(test.id()),
            file: test.file.map(|file| run.display_path(&file, cwd)),
            line: test.line,
            tags: test.tags,
        };
        let tests = budget::fitting(tests.into_iter().skip(offset).map(listed), PAGE_BYTES);
        let next = offset + tests.len();
        let omitted = total.checked_sub(next).filter(|&omitted| omitted > 0);
        let verdict = budget::verdict(run, cwd);
        // No test runs, so the verdict's note would otherwise say that there are none.
        let trouble = verdict.note.filter(|_| total == 0 || !run.errors.is_empty());
        let advice =
            omitted.map(|omitted| format!("{omitted} more tests are left out: give `offset` {next}"));
        let note = trouble.into_iter().chain(advice).reduce(|first, second| format!("{first}; {second}"));
        Self { total, tests, omitted, errors: verdict.failures, note }
    }
}
