//! Predicts the order in which a run loads namespaces, to see which libraries can be loaded before it starts.

use super::build::Build;
use super::inert::Judge;
use clojure_tools::jvm::Jvm;
use clojure_tools::source::{Declaration, locate};
use clojure_tools::syntax::{Form, Reader};
use engine::text_of;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::path::PathBuf;

/// By clojure.main and clojure.test.
const ALWAYS_LOADED: &[&str] = &[
    "clojure.java.io",
    "clojure.main",
    "clojure.stacktrace",
    "clojure.string",
    "clojure.template",
    "clojure.test",
    "clojure.walk",
];

/// What a run loads, in order, after `user.clj`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Load {
    pub prelude: String,
    /// The libraries of the test framework.
    pub framework: Vec<String>,
    pub namespaces: Vec<String>,
    /// Folders that the framework adds to the classpath.
    pub more_folders: Vec<PathBuf>,
    /// Exactly those namespaces will be loaded, and nothing of the project's runs before them.
    pub is_certain: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// Every library that the project's files require, in order.
    pub libraries: Vec<String>,
    /// The first of those, as far as no project code could tell that they were loaded early.
    pub preload: Vec<String>,
    /// A file names a library's class without loading the library, which only a compiled one allows.
    pub needs_sources: bool,
}

struct Planner<'a> {
    build: &'a Build,
    folders: Vec<PathBuf>,
    plan: Plan,
    /// Namespaces of any kind that are known to be loaded by now.
    loaded: HashSet<String>,
    /// The names that the project has defined.
    defined: HashSet<String>,
    may_preload: bool,
}

impl Plan {
    pub fn of(jvm: &Jvm, load: &Load, build: &Build) -> Self {
        let folders = jvm.folders().chain(&load.more_folders).cloned().collect();
        let (loaded, defined) = (ALWAYS_LOADED.iter().map(|&name| name.into()).collect(), HashSet::new());
        let mut planner =
            Planner { build, folders, plan: Self::default(), loaded, defined, may_preload: true };
        if let Some(user) = jvm.user_file() {
            planner.follow(&text_of(&user));
        }
        planner.follow(&load.prelude);
        load.framework.iter().for_each(|name| planner.require(name));
        planner.may_preload &= load.is_certain;
        load.namespaces.iter().for_each(|name| planner.require(name));
        planner.plan
    }
}

impl Planner<'_> {
    fn require(&mut self, name: &str) {
        if self.loaded.contains(name) {
            return;
        }
        if let Some(file) = locate(name, &self.folders) {
            self.loaded.insert(name.into());
            return self.follow(&text_of(&file));
        }
        let mut pending = vec![name];
        while let Some(next) = pending.pop() {
            if self.loaded.insert(next.into()) {
                pending.extend(self.build.requires.get(next).into_iter().flatten().map(String::as_str));
            }
        }
        self.may_preload &= self.build.requires.contains_key(name);
        self.plan.libraries.push(name.into());
        self.plan.preload.extend(self.may_preload.then(|| name.into()));
    }

    fn follow(&mut self, text: &str) {
        let mut reader = Reader::new(text, ":clj");
        while let Some(form) = reader.next() {
            let symbols = std::mem::take(&mut reader.symbols);
            let metadata = std::mem::take(&mut reader.metadata);
            if let Some(declared) = Declaration::of(&form).or_else(|| plain_require(&form)) {
                self.may_preload &= !declared.is_irregular;
                let imports_first = imports_first(&form);
                declared.imports.iter().filter(|_| imports_first).for_each(|class| self.mention(class));
                declared.requires.iter().for_each(|name| self.require(name));
                declared.imports.iter().for_each(|class| self.mention(class));
            } else if !matches!(form.call(), Some(("comment", _))) {
                symbols.iter().for_each(|symbol| self.mention(symbol));
                let judge = Judge { defined: &|name| self.defined.contains(name) };
                self.may_preload &= judge.is_inert(&form) && judge.are_pure(&metadata);
                if let Some((definer, [Form::Symbol(name), ..])) = form.call()
                    && definer.contains("def")
                    && !definer.contains("deftest")
                {
                    self.defined.insert((*name).into());
                }
            }
        }
        self.may_preload &= !reader.is_broken;
    }

    /// A symbol for something of a library that is not loaded yet must fail as it would cold.
    fn mention(&mut self, symbol: &str) {
        let first_part = symbol.split('/').next().unwrap_or(symbol).trim_end_matches('.');
        let build = self.build;
        let provider = build.providers.get(symbol).or_else(|| build.providers.get(first_part));
        let namespace = provider.or_else(|| Some(build.requires.get_key_value(first_part)?.0));
        if namespace.is_some_and(|namespace| !self.loaded.contains(namespace)) {
            self.may_preload = false;
            self.plan.needs_sources |= provider.is_some() && first_part.contains('.');
        }
    }
}

/// A top-level `require`, `use` or `import` whose arguments are all written out.
fn plain_require(form: &Form) -> Option<Declaration> {
    let (name @ ("require" | "use" | "import"), arguments) = form.call()? else { return None };
    let is_literal = |one: &Form| name == "import" || matches!(one, Form::Marked("'", _) | Form::Keyword(_));
    let mut declared = Declaration::default();
    declared.add(name, arguments);
    arguments.iter().all(is_literal).then_some(declared)
}

/// Whether an `ns` form has an `:import` before one of the clauses that load.
fn imports_first(form: &Form) -> bool {
    let clauses = form.items().iter().filter_map(|clause| clause.items().first()?.word());
    let mut from_import =
        clauses.map(|name| name.trim_start_matches(':')).skip_while(|name| *name != "import");
    from_import.any(|name| name == "require" || name == "use")
}
