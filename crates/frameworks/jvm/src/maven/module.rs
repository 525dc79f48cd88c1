//! A module's effective settings, as far as they decide which tests it has.

use super::filters;
use crate::catalog;
use crate::tags::has_tags;
use protocol::Test;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const DEFAULT_INCLUDES: &str = "**/Test*, **/*Test, **/*Tests, **/*TestCase";
const DEFAULT_EXCLUDES: &str = "**/*$*";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub folder: PathBuf,
    /// The folders of test sources that its settings name.
    sources: Vec<PathBuf>,
    /// Those of Surefire that `mvn test` runs.
    pub executions: Vec<Execution>,
    /// The files that these settings came from.
    pub inputs: Vec<PathBuf>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub id: String,
    version: String,
    scans_dependencies: bool,
    includes: Vec<String>,
    excludes: Vec<String>,
    groups: String,
    excluded_groups: String,
}

impl Module {
    /// For a Maven that did not load the extension. Any class may be a test class.
    pub fn assumed(folder: PathBuf) -> Self {
        let execution = Execution { includes: vec!["*".into()], ..Execution::default() };
        Self { folder, sources: Vec::new(), executions: vec![execution], inputs: Vec::new() }
    }

    /// The executions that may run classes whose sources are generated, or are not in the module at all.
    pub fn executions_beyond_sources(&self) -> Vec<Execution> {
        let generates =
            self.sources.iter().any(|path| self.folder.join(path).starts_with(self.folder.join("target")));
        let is_beyond =
            |one: &&Execution| (generates || one.scans_dependencies) && !one.has_limited_patterns();
        self.executions.iter().filter(is_beyond).cloned().collect()
    }

    /// The plugins of other languages add their own folders in `src/test` as the build goes.
    pub fn test_sources(&self) -> Vec<PathBuf> {
        let usual =
            ["java", "kotlin", "groovy", "scala"].map(|language| format!("src/test/{language}").into());
        let mut folders: Vec<_> =
            self.sources.iter().chain(&usual).map(|path| self.folder.join(path)).collect();
        folders.sort();
        folders.dedup();
        folders
    }
}

impl Execution {
    /// Tells whether it takes the class of a given name for a test class.
    pub fn class_filter(&self) -> impl Fn(&str) -> bool + use<> {
        let [includes, excludes] =
            [self.includes(), self.excludes()].map(|patterns| filters::classes(&patterns));
        move |class| includes(class) && !excludes(class)
    }

    pub fn includes(&self) -> Vec<&str> {
        patterns(&self.includes, DEFAULT_INCLUDES)
    }

    pub fn excludes(&self) -> Vec<&str> {
        patterns(&self.excludes, DEFAULT_EXCLUDES)
    }

    /// Before 2.19, Surefire has no `!` in `-Dtest`, and applies one class's methods to all.
    pub fn has_limited_patterns(&self) -> bool {
        let minor =
            self.version.strip_prefix("2.").and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
        minor.is_some_and(|minor| minor < 19)
    }
}

impl catalog::Execution for Execution {
    const FILTERS: &str = "Surefire's `groups` or `excludedGroups`";

    fn takes(&self, Test { tags, .. }: &Test) -> bool {
        (self.groups.is_empty() || has_tags(&self.groups, tags)) && !has_tags(&self.excluded_groups, tags)
    }
}

fn patterns<'a>(configured: &'a [String], default: &'a str) -> Vec<&'a str> {
    let lists = configured.iter().map(String::as_str).chain(configured.is_empty().then_some(default));
    lists.flat_map(|list| list.split(',')).map(str::trim).filter(|pattern| !pattern.is_empty()).collect()
}
