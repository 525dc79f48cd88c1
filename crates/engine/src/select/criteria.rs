//! The parts of a selection that hold for every suite, and which names have matched so far.

use super::shard::Split;
use crate::adapter::Suite;
use crate::stamp::hash;
use anyhow::{Context, Result};
use host::project;
use protocol::{Problem, Query, SuiteError, Test, test_id};
use regex::Regex;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Something that the user named.
#[derive(Clone, Copy, Hash)]
pub(super) enum Asked<'a> {
    /// By its position in the query.
    Namespace(usize),
    Var(usize),
    Module(&'a str),
    Path(&'a str, Option<u32>),
    /// A tool's own id, after its path.
    Named(&'a str, &'a str),
}

pub struct Criteria<'a> {
    pub query: &'a Query,
    pub suites: &'a [Suite],
    /// Those of the files of every framework.
    pub extensions: &'a [&'static str],
    pub split: Option<Split>,
    included: Vec<Regex>,
    excluded: Vec<Regex>,
    search: Option<Regex>,
    matched: Mutex<HashSet<u64>>,
    /// Every namespace that is a file, and that some suite has.
    test_files: Mutex<Vec<PathBuf>>,
}

impl<'a> Criteria<'a> {
    pub fn new(query: &'a Query, suites: &'a [Suite], extensions: &'a [&'static str]) -> Result<Self> {
        let pattern =
            |text: &String| Regex::new(text).with_context(|| format!("cannot use the pattern {text:?}"));
        Ok(Self {
            query,
            suites,
            extensions,
            split: query.shard.map(|shard| Split::new(shard, &query.timings, suites)),
            included: query.include_regexps.iter().map(pattern).collect::<Result<_>>()?,
            excluded: query.exclude_regexps.iter().map(pattern).collect::<Result<_>>()?,
            search: query.search.as_ref().map(pattern).transpose()?,
            matched: Mutex::default(),
            test_files: Mutex::default(),
        })
    }

    /// An error for each namespace and test that has matched nothing.
    pub fn unmatched_names(&self) -> Vec<SuiteError> {
        let (query, is_missing) = (self.query, |asked| self.is_missing(asked));
        let mut errors = Vec::new();
        for (_, ns) in query.namespaces.iter().enumerate().filter(|(at, _)| is_missing(Asked::Namespace(*at)))
        {
            errors.push(SuiteError::new(Problem::NamespaceNotFound, format!("there is no namespace {ns}")));
        }
        for (_, id) in query.vars.iter().enumerate().filter(|(at, _)| is_missing(Asked::Var(*at))) {
            errors.push(not_found(format!("there is no test {id}")));
        }
        errors
    }

    /// The same for modules and paths. A lone path without tests is no error: that run has no tests.
    pub fn unmatched_places(&self) -> Vec<SuiteError> {
        let (query, is_missing) = (self.query, |asked| self.is_missing(asked));
        let mut errors = Vec::new();
        for name in query.modules.iter().filter(|name| is_missing(Asked::Module(name))) {
            errors.push(not_found(format!("there is no module {name}")));
        }
        for one in &query.paths {
            let path = project::relative(one.path.as_ref(), query.cwd.as_ref());
            let message = match (&one.name, one.line) {
                (Some(name), _) if !is_missing(Asked::Named(&one.path, name)) => continue,
                (Some(name), _) if one.path == query.project => format!("there is no test or path {name}"),
                (Some(name), _) => format!("there is no test {name} in {path}"),
                (None, line) if !is_missing(Asked::Path(&one.path, line)) => continue,
                (None, Some(line)) => format!("there is no test at {path}:{line}"),
                (None, None) if query.paths.len() > 1 => format!("there are no tests in {path}"),
                (None, None) => continue,
            };
            errors.push(not_found(message));
        }
        errors
    }

    pub(super) fn note_test_file(&self, file: PathBuf) {
        self.test_files.lock().unwrap().push(file);
    }

    pub fn into_test_files(self) -> Vec<PathBuf> {
        self.test_files.into_inner().unwrap()
    }

    fn is_missing(&self, asked: Asked) -> bool {
        !self.matched.lock().unwrap().contains(&hash(asked))
    }

    pub(super) fn matched(&self, asked: Asked) {
        self.matched.lock().unwrap().insert(hash(asked));
    }

    pub(super) fn looks_at_tests(&self) -> bool {
        let Query { filters, include, exclude, search, .. } = self.query;
        !filters.is_empty() || !include.is_empty() || !exclude.is_empty() || search.is_some()
    }

    pub(super) fn wants_namespace(&self, ns: &str) -> bool {
        let any = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(ns));
        (self.included.is_empty() || any(&self.included)) && !any(&self.excluded)
    }

    pub(super) fn wants_test(&self, test: &Test, suite: &Suite) -> bool {
        if !self.looks_at_tests() {
            return true;
        }
        let Query { filters, include, exclude, search_doc, .. } = self.query;
        let id = test_id(&suite.shown(&test.ns), &test.var);
        let searched = if *search_doc { test.doc.as_deref() } else { Some(id.as_str()) };
        // A tag may be typed as the language writes it: `:slow`, `#slow`.
        let is_tagged = |tags: &[String]| {
            tags.iter().any(|tag| test.tags.iter().any(|own| own == tag.trim_start_matches([':', '#'])))
        };
        (filters.is_empty() || filters.iter().any(|text| id.contains(text)))
            && (include.is_empty() || is_tagged(include))
            && !is_tagged(exclude)
            && self.search.as_ref().is_none_or(|pattern| searched.is_some_and(|text| pattern.is_match(text)))
    }

    /// Whether a folder above the namespace, or a package in its name, is called like a `--module`.
    pub(super) fn is_in_module(&self, ns: &str, place: Option<&Path>) -> bool {
        if self.query.modules.is_empty() {
            return true;
        }
        let segments = |text: &str| {
            format!("/{}/", text.replace("::", "/").replace('.', "/").replace('-', "_").trim_matches('/'))
        };
        let folder = place.map(|place| if place.is_dir() { place } else { place.parent().unwrap_or(place) });
        let is_file = place.is_some_and(|place| place.ends_with(ns));
        let names = [
            folder.map(|folder| project::relative(folder, self.query.project.as_ref())),
            (!is_file).then(|| ns.into()),
        ];
        let names: Vec<String> = names.iter().flatten().map(|name| segments(name)).collect();
        let found = self
            .query
            .modules
            .iter()
            .filter(|module| names.iter().any(|name| name.contains(&segments(module))));
        found.inspect(|module| self.matched(Asked::Module(module))).count() > 0
    }
}

fn not_found(message: String) -> SuiteError {
    SuiteError::new(Problem::NotFound, message)
}
