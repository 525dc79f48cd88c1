//! From a selection to `go test` commands.

use super::module::{self, Module, Package};
use super::source;
use crate::engine::Job;
use crate::suite::text_of;
use anyhow::Result;
use protocol::{Problem, SuiteError, Test, test_id};
use std::collections::HashSet;
use std::process::Command;

/// Keeps a pattern well within the system's limit on one argument.
const LONGEST_PATTERN: usize = 100_000;

/// One `go test`.
#[derive(Clone, Default)]
pub struct Batch {
    /// Empty for all of them.
    pub packages: Vec<String>,
    /// Empty for all of them.
    pub tests: Vec<Wanted>,
    /// Tests that an earlier process has seen to.
    pub done: Vec<String>,
}

#[derive(Clone)]
pub struct Wanted {
    pub ns: String,
    pub name: String,
    pub fit: Fit,
}

/// How much of a subtest's name the last part of a wanted name is.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Whole,
    Start,
    Part,
}

/// Plans the selected tests, and groups them so that no pattern selects more than it should.
pub fn batches(job: &Job, module: &Module) -> Result<Vec<Batch>> {
    let mut packages = module.packages(job)?;
    packages.iter().for_each(|package| refuse_ignored(job, package));
    // `go test` also builds and vets a package that has no tests.
    let has_tests = |package: &Package| package.test_files().next().is_some();
    packages.retain(|package| {
        has_tests(package) || package.error.is_some() || job.selector.is_whole(&package.path)
    });
    packages.retain(|package| job.selector.wants_namespace(&package.path, Some(&package.dir)));
    let names_a_file = job.selector.paths().any(|path| path.to_string_lossy().ends_with("_test.go"));
    let is_whole = job.selector.wants_whole_namespaces() && !names_a_file && !job.query.list;
    let (mut whole, mut parts) = (Batch::default(), Vec::<(Batch, HashSet<String>)>::new());
    for package in packages {
        if is_whole || package.error.is_some() || !has_tests(&package) {
            whole.packages.push(package.path);
            continue;
        }
        let (wanted, unwanted) = choose(job, &package);
        for wanted in wanted.chunks(
            LONGEST_PATTERN
                / wanted.iter().map(|one| one.pattern().len() + 1).max().unwrap_or(1).min(LONGEST_PATTERN),
        ) {
            let fits = |(batch, ruled_out): &&mut (Batch, HashSet<String>)| {
                batch.tests.iter().all(|other| !unwanted.contains(other.top()))
                    && wanted.iter().all(|own| !ruled_out.contains(own.top()))
                    && batch.tests.iter().chain(wanted).map(|one| one.pattern().len() + 1).sum::<usize>()
                        <= LONGEST_PATTERN
            };
            let (batch, ruled_out) = match parts.iter_mut().find(fits) {
                Some(found) => found,
                None => parts.push_mut(Default::default()),
            };
            batch.packages.push(package.path.clone());
            batch.tests.extend_from_slice(wanted);
            ruled_out.extend(unwanted.iter().cloned());
        }
    }
    let all = [whole].into_iter().chain(parts.into_iter().map(|(batch, _)| batch));
    Ok(all.filter(|batch| !job.query.list && !batch.packages.is_empty()).collect())
}

/// A test that only lacks its build tags is not gone, so a retest must not pass over it.
fn refuse_ignored(job: &Job, package: &Package) {
    let Some(named) = job.selector.named_in(&package.path).filter(|named| !named.is_empty()) else { return };
    let is_named = |test: &Test| named.iter().any(|name| name.split('/').next() == Some(&test.var));
    for Test { ns, var, file, line, tags, .. } in package.ignored_tests().into_iter().filter(is_named) {
        if package.tests().iter().all(|test| test.var != var) {
            let message = format!("build constraints leave out {var}; it has the tags [{}]", tags.join(", "));
            job.emit(SuiteError {
                ns: Some(ns),
                var: Some(var),
                file,
                line,
                ..SuiteError::new(Problem::NotFound, message)
            });
        }
    }
}

/// What is wanted of a package, and the names of its tests that are not wanted whole.
fn choose(job: &Job, package: &Package) -> (Vec<Wanted>, HashSet<String>) {
    let tests = package.tests();
    let planned: Vec<String> = job.plan(tests.clone()).into_iter().map(|test| test.var).collect();
    let is_planned: HashSet<&String> = planned.iter().collect();
    let rest: Vec<&Test> = tests.iter().filter(|test| !is_planned.contains(&test.var)).collect();
    let wanted = |name: String, fit| Wanted { ns: package.path.clone(), name, fit };
    // Subtests exist only at run time, so the selector is asked about those that the user hints at.
    let named = job.selector.named_in(&package.path).unwrap_or_default();
    let mut hints: Vec<(&Test, Wanted)> = Vec::new();
    for name in named.into_iter().map(|name| wanted(name, Fit::Whole)) {
        hints.extend(rest.iter().find(|test| test.var == name.top()).map(|test| (*test, name.clone())));
    }
    for filter in &job.query.filters {
        let mentions = |file: &std::path::PathBuf| {
            let text = text_of(file);
            text.contains(".Run(")
                && source::strings(&text).any(|literal| literal.replace(' ', "_").contains(filter))
        };
        let files: Vec<String> =
            package.test_files().filter(mentions).map(|file| file.display().to_string()).collect();
        for test in &rest {
            let id = test.id();
            let below = filter
                .match_indices('/')
                .find(|(at, _)| id.ends_with(&filter[..*at]))
                .map(|(at, _)| &filter[at + 1..]);
            let part =
                below.or(test.file.as_ref().is_some_and(|file| files.contains(file)).then_some(filter));
            hints.extend(part.map(|part| {
                (
                    *test,
                    wanted(test_id(&test.var, part), if below.is_some() { Fit::Start } else { Fit::Part }),
                )
            }));
        }
    }
    let guesses: Vec<Test> =
        hints.iter().map(|(test, hint)| Test { var: hint.name.clone(), ..(*test).clone() }).collect();
    let subtests = hints
        .into_iter()
        .zip(job.selector.pick(&guesses))
        .filter(|(_, pick)| *pick)
        .map(|((_, hint), _)| hint);
    let unwanted = rest.iter().map(|test| test.var.clone()).collect();
    (planned.iter().map(|name| wanted(name.clone(), Fit::Whole)).chain(subtests).collect(), unwanted)
}

impl Wanted {
    pub fn top(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    fn pattern(&self) -> String {
        match self.name.rsplit_once('/').filter(|_| self.fit != Fit::Whole) {
            Some((parent, start)) if self.fit == Fit::Start => {
                format!("{}/^{}", exactly(parent), regex::escape(start))
            }
            Some((parent, part)) => format!("{}/{}", exactly(parent), regex::escape(part)),
            None => exactly(&self.name),
        }
    }
}

impl Batch {
    pub fn command(&self, job: &Job, module: &Module) -> Result<Command> {
        let mut command = module.go(job, "test")?;
        command.args(["-json", "-fullpath"]);
        command.args(job.fails_fast().then_some("-failfast"));
        command.args(job.query.jobs.map(|jobs| format!("-p={jobs}")));
        command.args(job.query.seed.map(|seed| format!("-shuffle={}", seed as i64)));
        command.args(if self.packages.is_empty() { module::patterns(job) } else { self.packages.clone() });
        // The last of two flags wins, and all that follows `-args` is the test binary's.
        command.args(job.args().take_while(|arg| *arg != "-args"));
        command.args(module::tags(job).filter(|_| !job.query.include.is_empty()));
        if !self.tests.is_empty() {
            command.arg(format!(
                "-run={}",
                self.tests.iter().map(Wanted::pattern).collect::<Vec<_>>().join("|")
            ));
        }
        if !self.done.is_empty() {
            let own = module::flag(job, "skip", true).map(String::from);
            let skipped: Vec<String> = self.done.iter().map(|name| exactly(name)).chain(own).collect();
            command.arg(format!("-skip={}", skipped.join("|")));
        }
        command.args(job.args().skip_while(|arg| *arg != "-args"));
        Ok(command)
    }

    pub fn has(&self, package: &str) -> bool {
        self.packages.is_empty() || self.packages.iter().any(|own| own == package)
    }

    /// Whether it runs all or some of a top-level test.
    pub fn runs(&self, test: &Test) -> bool {
        (self.tests.is_empty() || self.tests.iter().any(|one| one.top() == test.var))
            && !self.done.contains(&test.var)
    }

    /// The part of this batch that is in one package and has yet to run.
    pub fn without(&self, package: &str, ended: impl Iterator<Item = String>) -> Self {
        let done = self.done.iter().cloned().chain(ended).collect();
        Self { packages: vec![package.into()], tests: self.tests.clone(), done }
    }

    /// Tests that run only for the sake of some subtests. If none of those runs, they look like leaves.
    pub fn parents(&self) -> HashSet<String> {
        let ids = self.tests.iter().map(|one| (&one.ns, &one.name));
        let ids = ids.chain(self.packages.iter().flat_map(|ns| self.done.iter().map(move |name| (ns, name))));
        ids.flat_map(|(ns, name)| name.match_indices('/').map(|(at, _)| test_id(ns, &name[..at]))).collect()
    }
}

/// Go matches each part of a name between slashes by itself.
fn exactly(name: &str) -> String {
    name.split('/').map(|part| format!("^{}$", regex::escape(part))).collect::<Vec<_>>().join("/")
}
