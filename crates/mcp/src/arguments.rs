//! What a client may ask for. None of it can name a command, or a path outside the project.

use anyhow::{Context, Result, ensure};
use host::paths;
use protocol::{Changed, PathSelector, Query};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::Path;
use std::time::Duration;

/// Keys are kebab-case like those of the answers. An unknown one is refused, so that a misspelt
/// selection does not run everything.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct RunTests {
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retest {
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTests {
    #[serde(flatten)]
    pub selection: Selection,
    /// How many tests to pass over, to get those that an earlier answer left out.
    pub offset: Option<usize>,
    /// Seconds after which the call stops, and returns the tests found so far.
    pub timeout: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFailure {
    /// The `var` of an entry in `failures`: a test's id, or a namespace that did not load.
    #[serde(alias = "var", alias = "id")]
    pub name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Selection {
    /// Only the tests under a folder or package of this name, or the Kaocha suite of this id.
    module: Option<String>,
    /// Folders, files, or FILE:LINE for the test at that line. They must be in the project.
    paths: Option<Vec<String>>,
    /// Whole test ids (NAMESPACE/TEST), as `failures` and list_tests give them, or the test tool's own:
    /// FILE::CLASS::TEST, CLASS#METHOD, MODULE::TEST.
    names: Option<Vec<String>>,
    /// Whole namespaces: each a Clojure namespace, a test file, a Go package or the like.
    namespaces: Option<Vec<String>>,
    /// Only tests whose id holds this text.
    filter: Option<String>,
    /// Only tests with one of these tags.
    tags: Option<Vec<String>>,
    /// No tests with one of these tags.
    #[serde(alias = "exclude_tags")]
    exclude_tags: Option<Vec<String>>,
    /// Only tests that an edit can have affected since they last passed.
    changed: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct Options {
    /// Stop after the first test that fails.
    #[serde(alias = "fail_fast")]
    fail_fast: Option<bool>,
    /// Run Clojure or ClojureScript tests in the project's running nREPL server, with the state that it has.
    repl: Option<bool>,
    /// The same, in this build of shadow-cljs.
    #[serde(alias = "repl_build")]
    repl_build: Option<String>,
    /// Seconds after which the whole run stops, and the results so far are returned.
    pub timeout: Option<f64>,
    /// Seconds after which one test counts as failed, and the rest go on.
    #[serde(alias = "test_timeout")]
    test_timeout: Option<f64>,
    /// Also tell which commands ran, why, and where the time went.
    explain: Option<bool>,
}

impl Selection {
    pub fn add_to(self, query: Query) -> Result<Query> {
        let (mut names, mut whole) = (self.names.unwrap_or_default(), self.namespaces.unwrap_or_default());
        let paths = self.paths.iter().flatten().map(|path| in_project(path, &query));
        // A tool's ids are path arguments. Those would narrow the other names, which therefore go with them.
        let has_tool_ids = names.iter().any(|name| is_tool_id(name, &query));
        let named = names.extract_if(.., |_| has_tool_ids).chain(whole.extract_if(.., |_| has_tool_ids)).map(
            |name| {
                in_project(&name, &query)
                    .unwrap_or_else(|_| paths::named_anywhere(&name, query.project.as_ref()))
            },
        );
        let paths = paths.chain(named.map(Ok)).collect::<Result<_>>()?;
        // `failures` names a namespace that did not load just as it names a test.
        let is_namespace =
            |name: &String| !name.contains('/') || Path::new(&query.project).join(name).is_file();
        let (namespaces, vars): (Vec<_>, _) = names.into_iter().partition(is_namespace);
        let if_given = |text: Option<String>| text.filter(|text| !text.is_empty());
        Ok(Query {
            modules: Vec::from_iter(if_given(self.module).map(plain_name).transpose()?),
            paths,
            namespaces: [whole, namespaces].concat(),
            vars,
            filters: Vec::from_iter(if_given(self.filter)),
            include: self.tags.unwrap_or_default(),
            exclude: self.exclude_tags.unwrap_or_default(),
            changed: (self.changed == Some(true)).then(Changed::default),
            ..query
        })
    }
}

impl Options {
    pub fn add_to(&self, query: Query) -> Result<Query> {
        self.test_timeout.map(|time| seconds("test-timeout", time)).transpose()?;
        let (fail_fast, explain) = (self.fail_fast == Some(true), self.explain == Some(true));
        let repl = (self.repl == Some(true) || self.repl_build.is_some())
            .then(|| protocol::Repl { build: self.repl_build.clone(), ..Default::default() });
        Ok(Query { fail_fast, explain, repl, timeout: self.test_timeout, ..query })
    }
}

pub fn seconds(name: &str, seconds: f64) -> Result<Duration> {
    ensure!(seconds > 0.0 && seconds <= 1e8, "{name} must be a positive number of seconds");
    Ok(Duration::from_secs_f64(seconds))
}

fn is_tool_id(name: &str, query: &Query) -> bool {
    let starts_with_file = paths::split_after_file(name, query.cwd.as_ref())
        .is_some_and(|(file, _)| in_project(file, query).is_ok());
    starts_with_file || paths::has_id_separator(name) && !name.contains('/')
}

/// Links are followed first. The error does not tell whether a path outside exists.
fn in_project(path: &str, query: &Query) -> Result<PathSelector> {
    let found = paths::selector(path, query.cwd.as_ref()).ok();
    found
        .filter(|found| {
            Path::new(&found.path).canonicalize().is_ok_and(|real| real.starts_with(&query.project))
        })
        .or_else(|| {
            paths::has_id_separator(path).then(|| paths::named_anywhere(path, query.project.as_ref()))
        })
        .with_context(|| format!("there is no {path} within the project at {}", query.project))
}

/// A module becomes a word of the project's launcher, where it must not read as an option, a path
/// that leads out, or shell syntax.
fn plain_name(module: String) -> Result<String> {
    let is_word = |one: char| one.is_alphanumeric() || one == '_';
    let is_plain = module.starts_with(is_word)
        && module.chars().all(|one| is_word(one) || "-./:".contains(one))
        && !module.contains("..");
    ensure!(is_plain, "{module:?} is not the name of a module; for a folder, use `paths`");
    Ok(module)
}
