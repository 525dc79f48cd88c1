//! Surefire's XML reports, read as they appear.

use super::pom::Module;
use super::source;
use crate::adapters::command::Reports;
use anyhow::Result;
use host::{project};
use protocol::{Assertion, Body, Test, TestEnd};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

/// The name of a result that belongs to no one method, such as a failed `@BeforeAll`.
pub const WHOLE_CLASS: &str = "(class)";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Certainty {
    /// A file may be half written, and a failure in it may yet be rerun.
    Running,
    /// Another module's file may be half written.
    ModuleOver,
    Over,
}

pub struct Results {
    reports: Reports,
    /// Files that hold something not yet reported.
    unsettled: BTreeSet<PathBuf>,
    /// A rerun or a nested class has Surefire write a file again.
    reported: HashSet<(PathBuf, String, bool, usize)>,
    modules: Vec<PathBuf>,
    /// Source files by their base names, which is all that a stack trace gives.
    sources: Option<HashMap<String, Vec<PathBuf>>>,
}

impl Results {
    pub fn watch(root: &Path, modules: &[Module], configured: &[String]) -> Result<Self> {
        let usual = |module: &Module| {
            format!("{}/target/surefire-reports/TEST-*.xml", project::relative(&module.folder, root))
        };
        let globs =
            if configured.is_empty() { modules.iter().map(usual).collect() } else { configured.to_vec() };
        Ok(Self {
            reports: Reports::watch(root, &globs, "junit")?,
            unsettled: BTreeSet::new(),
            reported: HashSet::new(),
            modules: modules
                .iter()
                .flat_map(|module| [module.test_sources.clone(), module.folder.join("src/main")])
                .collect(),
            sources: None,
        })
    }

    /// What has become known since the last call, file by file.
    pub fn take(&mut self, certainty: Certainty) -> Vec<Vec<Body>> {
        let mut files = BTreeSet::from_iter(self.reports.fresh());
        if certainty > Certainty::Running {
            files.append(&mut self.unsettled);
        }
        files.into_iter().map(|file| self.read(file, certainty)).collect()
    }

    fn read(&mut self, file: PathBuf, certainty: Certainty) -> Vec<Body> {
        let (mut bodies, mut times) = (self.reports.read(&file), HashMap::new());
        let is_sure = |body: &Body| match body {
            Body::TestEnd(test) => !test.outcome.is_failure() || certainty > Certainty::Running,
            _ => certainty == Certainty::Over,
        };
        if bodies.extract_if(.., |body| !is_sure(body)).count() > 0 {
            self.unsettled.insert(file.clone());
        }
        bodies.retain_mut(|body| {
            let Body::TestEnd(test) = body else { return true };
            rename(test);
            test.assertions.iter_mut().for_each(|failure| self.locate(failure, &test.ns));
            if test.assertions.iter().any(|failure| failure.file.is_none()) {
                (test.file, test.line) =
                    self.declared(test).map(|found| (found.file, found.line)).unwrap_or_default();
            }
            let nth = *times.entry(test.id()).and_modify(|count| *count += 1).or_insert(0);
            self.reported.insert((file.clone(), test.id(), test.outcome.is_failure(), nth))
        });
        bodies
    }

    /// Gives paths to the frames that are in the project, and places the failure at the innermost.
    fn locate(&mut self, failure: &mut Assertion, class: &str) {
        let mut innermost = None;
        for frame in failure.causes.iter_mut().flat_map(|cause| &mut cause.stacktrace) {
            let path =
                frame.file.as_ref().and_then(|file| self.path(file, frame.name.rsplit_once('.')?.0, true));
            frame.project = path.is_some();
            innermost = innermost.or(path.clone().map(|path| (Some(path), frame.line)));
            frame.file = path.or(frame.file.take());
        }
        let own = || Some((Some(self.path(failure.file.as_ref()?, class, false)?), failure.line));
        (failure.file, failure.line) = innermost.or_else(own).unwrap_or_default();
    }

    /// For a failure with no frame in the project, such as JUnit's own timeout.
    fn declared(&mut self, test: &TestEnd) -> Option<Test> {
        let outermost = test.ns.split('$').next()?.rsplit('.').next()?;
        let file_in = |language| self.path(&format!("{outermost}.{language}"), &test.ns, true);
        let file = source::LANGUAGES.iter().find_map(file_in)?;
        let mut tests = source::read(file.as_ref()).into_iter().flat_map(|class| class.tests);
        tests.find(|found| found.ns == test.ns && found.var == method_of(&test.var))
    }

    /// The file of this name in the class's package, or unless `is_exact` in any other.
    fn path(&mut self, name: &str, class: &str, is_exact: bool) -> Option<String> {
        let sources = self.sources.get_or_insert_with(|| {
            let mut sources: HashMap<String, Vec<PathBuf>> = HashMap::new();
            for file in self.modules.iter().flat_map(|folder| project::files(folder, None, Vec::new())) {
                sources
                    .entry(file.file_name().unwrap_or_default().to_string_lossy().into())
                    .or_default()
                    .push(file);
            }
            sources
        });
        let package = class.rsplit('/').next()?.rsplit_once('.').map_or("", |(package, _)| package);
        let (files, ending) = (sources.get(name)?, Path::new(&package.replace('.', "/")).join(name));
        let found = files.iter().find(|file| file.ends_with(&ending)).or(files.first().filter(|_| !is_exact));
        found.map(|file| file.display().to_string())
    }
}

/// `adds` from `adds[2]`.
pub fn method_of(var: &str) -> &str {
    var.split('[').next().unwrap_or(var)
}

/// Versions of Surefire differ in how they write parameters, and in what they call a whole class.
fn rename(test: &mut TestEnd) {
    if test.ns.is_empty() {
        test.ns = std::mem::take(&mut test.var);
    }
    let method = method_of(&test.var);
    let parameters = test.var.find(['(', '{']).filter(|&at| at < method.len() && !method[..at].contains(' '));
    if let Some((from, length)) = parameters.and_then(|from| Some((from, test.var[from..].find([')', '}'])?)))
    {
        test.var.replace_range(from..=from + length, "");
    }
    if test.var.is_empty() {
        test.var = WHOLE_CLASS.into();
    }
}
