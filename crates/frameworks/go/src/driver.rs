//! Lists a module's packages and tests, and launches `go test`.

use crate::events::Events;
use crate::patterns;
use crate::source::{self, Declaration};
use crate::subtests::{self, Index, Names};
use crate::tool::{Package, Tool};
use anyhow::Result;
use engine::{Certainty, Discovery, Driver, Job, Launch, Listing, Namespace, Part, Work};
use protocol::{Test, TestEnd};
use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

pub struct GoTest<'a> {
    pub tool: Tool<'a>,
    packages: OnceLock<Vec<Listed>>,
}

/// A package, and what has been read of it.
struct Listed {
    package: Package,
    declarations: OnceLock<Vec<Declaration>>,
    /// By the name of their test.
    subtest_names: OnceLock<HashMap<String, Names>>,
}

impl Driver for GoTest<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::TestsOnDemand
    }

    /// Those without tests are among them, as `go test` builds and vets them too.
    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.packages()?.iter().map(|one| Namespace::new(one.name(), &one.package.dir)).collect())
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        let wanted: HashSet<&str> = namespaces.iter().copied().collect();
        Ok(self
            .packages()?
            .iter()
            .filter(|one| wanted.contains(one.name()))
            .map(|one| self.listing(one))
            .collect())
    }

    fn may_have_subtest(&self, test: &Test, text: &str) -> bool {
        let Some(listed) = self.listed(&test.ns) else { return false };
        let names = listed.subtest_names.get_or_init(|| {
            let helpers = subtests::helpers(&self.tool, &test.ns, listed.declarations());
            let index = Index::of(listed.declarations().iter().chain(&helpers));
            let names = |test| (Declaration::name(test).into(), index.usage(test).names());
            source::tests(listed.declarations()).map(names).collect()
        });
        let top = test.var.split('/').next().unwrap_or_default();
        names
            .get(top)
            .is_some_and(|names| test.var.matches('/').count() < names.depth && names.may_hold(text))
    }

    fn split(&self, mut work: Work) -> Vec<Work> {
        let mut parts = std::mem::take(&mut work.parts);
        if work.is_open {
            // A plain whole run is Go's own, with all of its cache.
            let is_rerun = work.is_whole && !work.is_plain;
            let all = is_rerun.then(|| self.packages().ok()).flatten().unwrap_or_default();
            if !all.iter().any(|one| self.tool.starts_programs(one.name())) {
                return vec![work];
            }
            parts = all.iter().map(|one| Part::whole(one.name())).collect();
        }
        for part in parts.iter_mut().filter(|part| part.tests.is_none() && !part.done.is_empty()) {
            // `-skip` is preferred, as it keeps the user's own `-run`.
            let is_too_long = patterns::is_too_long(&patterns::to_skip(part));
            part.tests = self.tests_left(part).filter(|left| left.is_empty() || is_too_long);
        }
        parts.retain(|part| part.tests.is_none() || !patterns::to_run(part).is_empty());
        let tests_of = |ns: &str| {
            let tests = self.listed(ns).into_iter().flat_map(|listed| source::tests(listed.declarations()));
            tests.map(|test| test.name().into()).collect()
        };
        let (uncached, cached) = parts.into_iter().partition(|part| self.tool.starts_programs(&part.ns));
        let groups = [cached, uncached].into_iter().flat_map(|parts| patterns::group(parts, tests_of));
        groups.map(|parts| work.only(parts)).collect()
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let run: Vec<String> = work.parts.iter().flat_map(patterns::to_run).collect();
        let skip: Vec<String> = work.parts.iter().flat_map(patterns::to_skip).collect();
        let command = self.tool.test(work.namespaces().map(String::from).collect(), &run, &skip)?;
        let mut read: HashMap<String, Vec<Declaration>> = HashMap::new();
        // Go's events do not say where a test is.
        let locate = move |result: &mut TestEnd| {
            let all = read.entry(result.ns.clone()).or_insert_with(|| self.tool.module.test_code(&result.ns));
            let name = result.var.trim_matches(['(', ')']).split('/').next();
            if let Some(found) =
                all.iter().find(|one| one.kind != source::Kind::Method && Some(one.name()) == name)
            {
                (result.file, result.line) = (found.place.file.clone(), found.place.line);
            }
        };
        Ok(Some(Launch {
            locate: Some(Box::new(locate)),
            ..Launch::decoded(command, Events::new(&self.tool)?)
        }))
    }
}

impl<'a> GoTest<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { tool: Tool::new(job), packages: OnceLock::new() }
    }

    fn packages(&self) -> Result<&[Listed]> {
        if let Some(packages) = self.packages.get() {
            return Ok(packages);
        }
        let unread =
            |package| Listed { package, declarations: OnceLock::new(), subtest_names: OnceLock::new() };
        let packages = self.tool.list()?.into_iter().map(unread).collect();
        Ok(self.packages.get_or_init(|| packages))
    }

    fn listed(&self, ns: &str) -> Option<&Listed> {
        self.packages.get()?.iter().find(|one| one.name() == ns)
    }

    fn listing(&self, listed: &Listed) -> Listing {
        let package = &listed.package;
        let place = |test: &Declaration| Test { ns: listed.name().into(), ..test.place.clone() };
        let ignored = package.ignored_go_files.iter().filter(|name| name.ends_with("_test.go"));
        let unavailable = |test: &Declaration| {
            let tags = test.place.tags.join(", ");
            (place(test), format!("build constraints leave out {}; it has the tags [{tags}]", test.name()))
        };
        Listing {
            ns: listed.name().into(),
            tests: source::tests(listed.declarations()).map(place).collect(),
            related: self.related(listed),
            certainty: if package.error.is_some() { Certainty::Unreadable } else { Certainty::Exact },
            unavailable: source::tests(&source::read(&package.dir, ignored)).map(unavailable).collect(),
        }
    }

    /// The methods of suites, and whatever tests use in the files that the user has named.
    fn related(&self, listed: &Listed) -> Vec<Test> {
        let (scope, all) = (&self.tool.job.scope, listed.declarations());
        let is_here = |path: &&&std::path::Path| path.parent() == Some(&listed.package.dir) && path.is_file();
        let named: Vec<String> =
            scope.paths.iter().filter(is_here).map(|path| path.display().to_string()).collect();
        if named.is_empty() && !all.iter().any(Declaration::is_test_method) {
            return Vec::new();
        }
        let has_named_line = |one: &Declaration| {
            one.place.file.as_ref().is_some_and(|file| scope.files_with_lines.contains(&file.as_ref()))
        };
        let (index, mut related) = (Index::of(all), Vec::new());
        for test in source::tests(all) {
            let usage = index.usage(test);
            let mut add = |var: String, place: &Test| {
                related.push(Test {
                    ns: listed.name().into(),
                    var,
                    tags: test.place.tags.clone(),
                    ..place.clone()
                });
            };
            for used in &usage.all[1..] {
                if used.is_test_method() && !usage.methods.is_empty() {
                    add(format!("{}/{}", test.name(), used.name()), &used.place);
                } else if used.is_test_method() || used.kind != source::Kind::Test && has_named_line(used) {
                    add(test.name().into(), &used.place);
                }
            }
            // A file of the package's own code stands for all its tests.
            for file in named.iter().filter(|file| !file.ends_with("_test.go")) {
                add(test.name().into(), &Test { file: Some(file.clone()), ..Test::default() });
            }
        }
        related
    }

    /// The tests in the package's folder that are not done, if it can be read.
    fn tests_left(&self, part: &Part) -> Option<Vec<Test>> {
        let (all, done) = (self.tool.module.test_code(&part.ns), HashSet::<&String>::from_iter(&part.done));
        let left = source::tests(&all).filter(|test| !done.contains(&test.place.var));
        (!all.is_empty())
            .then(|| left.map(|test| Test { ns: part.ns.clone(), ..test.place.clone() }).collect())
    }
}

impl Listed {
    fn name(&self) -> &str {
        &self.package.import_path
    }

    fn declarations(&self) -> &[Declaration] {
        let names = self.package.test_go_files.iter().chain(&self.package.x_test_go_files);
        self.declarations.get_or_init(|| source::read(&self.package.dir, names))
    }
}
