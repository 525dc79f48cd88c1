//! What one run has shown, by suite and namespace, in each suite's own names.

use crate::namespaces::Records;
use crate::record::{Mark, Record};
use crate::scope::Scope;
use indexmap::IndexMap;
use protocol::*;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct RunResults {
    /// Its sources are positions in `sources`.
    pub run: Run,
    /// Results without a suite are under the default id.
    pub suites: IndexMap<SuiteId, Suite>,
    /// Each source with the position of its suite. The first stands for those never started.
    sources: Vec<(SourceStart, usize)>,
    /// Where each source is in `sources`. Streams that are joined use a number again.
    numbers: HashMap<u32, usize>,
}

#[derive(Default)]
pub struct Suite {
    pub prefix: Option<String>,
    pub args: Vec<String>,
    pub namespaces: IndexMap<String, Namespace>,
    pub errors: Vec<(Scope, Problem)>,
    /// Where tests failed that a log counts and does not name.
    pub unnamed_failures: Vec<Scope>,
    /// What the run stopped short of.
    pub prevented: Vec<Scope>,
    pub covered: HashSet<Scope>,
    /// The digest of each scope.
    pub inputs: IndexMap<Scope, String>,
    /// See [`Usage::record`].
    pub usage: Option<String>,
    /// The digest of its source files, if tests failed.
    pub sources: String,
    /// Where each failure or error is, as the events give it.
    pub files: HashMap<Scope, String>,
    pub tests: u32,
}

#[derive(Default)]
pub struct Namespace {
    /// As the events name it.
    pub name: String,
    pub ms: Option<f64>,
    pub tests: u32,
    /// By var. Failures are added when the run has ended, as a retry may supersede them.
    pub results: IndexMap<String, (Mark, Option<f64>)>,
    /// What the store had when the first of its tests ended.
    pub past: Option<Records>,
}

impl RunResults {
    pub fn new() -> Self {
        let suites = [(SuiteId::default(), Suite::default())].into();
        Self { suites, sources: vec![Default::default()], ..Self::default() }
    }

    pub fn session(&self) -> &str {
        self.run.start.session.as_deref().unwrap_or_default()
    }

    /// A test's [`Record::history`]. `load` is asked once for each namespace.
    pub fn history(
        &mut self,
        source: u32,
        end: &TestEnd,
        load: impl FnOnce(&str, &Scope) -> Option<Records>,
    ) -> (Vec<Outcome>, Vec<u32>) {
        let (start, suite) = &self.sources[self.position(source)];
        let (id, suite) = self.suites.get_index_mut(*suite).expect("a source's suite is listed");
        let namespace = suite.namespace(start, &end.ns);
        if namespace.past.is_none() {
            let session = self.run.start.session.as_deref().unwrap_or_default();
            namespace.past = load(session, &Scope::new(id, Some(start.local(&end.ns)), None));
        }
        let record = namespace.past.as_ref().and_then(|past| past.get(&end.var));
        record.map(|record| record.history()).unwrap_or_default()
    }

    pub fn apply(&mut self, mut event: Event) {
        let position = self.position(event.source);
        let (start, suite) = &self.sources[position];
        let (id, suite) = self.suites.get_index_mut(*suite).expect("a source's suite is listed");
        let scope = |ns: &Option<String>, var| Scope::new(id, ns.as_deref().map(|ns| start.local(ns)), var);
        match &mut event.body {
            Body::SourceStart(start) => return self.start(event.source, std::mem::take(start)),
            Body::Output(_) | Body::Note(_) | Body::Explanation(_) => return,
            Body::NsEnd(NsEnd { ns, ms: Some(ms) }) => {
                *suite.namespace(start, ns).ms.get_or_insert(0.0) += *ms
            }
            Body::TestEnd(end) => {
                if end.attempt == 0 {
                    suite.count(start, Some(&end.ns), 1);
                }
                if !matches!(end.outcome, Outcome::Passed | Outcome::Skipped) {
                    let file = end.file.as_ref().or(end.failures().find_map(|failure| failure.file.as_ref()));
                    let scope = Scope::new(id, Some(start.local(&end.ns)), Some(&end.var));
                    suite.files.extend(file.map(|file| (scope, file.clone())));
                }
                if end.attempt == 0 && !end.outcome.is_failure() && !end.flaky {
                    let var = std::mem::take(&mut end.var);
                    suite.namespace(start, &end.ns).mark(var, end);
                }
                // The fold keeps each failure, and here needs only its outcome.
                (end.assertions, end.output, end.history, end.flaky_history) = Default::default();
            }
            Body::Counts(Counts { ns, passed, failed, skipped, flaky }) => {
                suite.count(start, ns.as_deref(), passed.saturating_add(*failed).saturating_add(*skipped));
                if *failed > 0 || (*flaky > 0 && self.run.start.flaky_fails) {
                    suite.unnamed_failures.push(scope(ns, None));
                }
            }
            Body::SuiteError(error) => {
                suite.errors.push((scope(&error.ns, error.var.as_deref()), error.problem));
                suite
                    .files
                    .extend(error.file.clone().map(|file| (scope(&error.ns, error.var.as_deref()), file)));
                error.ns.iter().for_each(|ns| _ = suite.namespace(start, ns));
                error.causes = Vec::new();
            }
            Body::Prevented(Prevented { ns, var }) => suite.prevented.push(scope(ns, var.as_deref())),
            Body::Covered(Covered { ns, var }) => _ = suite.covered.insert(scope(ns, var.as_deref())),
            Body::Usage(usage) => return suite.usage = Some(std::mem::take(&mut usage.record)),
            Body::Sources(sources) => suite.sources = sources.digest.clone(),
            Body::Inputs(Inputs { ns, digest }) => _ = suite.inputs.insert(scope(ns, None), digest.clone()),
            _ => {}
        }
        self.run.apply(Event { source: position as u32, ..event });
    }

    /// Call when the stream has ended. One that was cut vouches for nothing but the results in it.
    pub fn finish(&mut self, is_whole: bool) {
        for TestResult { source, end, .. } in std::mem::take(&mut self.run.tests) {
            let (start, suite) = &self.sources[source as usize];
            self.suites[*suite].namespace(start, &end.ns).mark(end.var.clone(), &end);
        }
        // An error of no suite, such as a stage that died, may have hidden any suite's failures.
        let is_trusted = is_whole && self.suites[0].errors.is_empty();
        // Nothing has passed on these files if every test was skipped, or none was found.
        let has_run = self.run.totals.passed + self.run.totals.failed > 0 || self.run.end.nothing_to_do;
        for suite in self.suites.values_mut() {
            let was_cut_short =
                suite.errors.iter().any(|(scope, _)| scope.ns.is_none() || scope.var.is_some());
            if was_cut_short || !is_whole {
                suite.covered.clear();
            }
            if !is_trusted || !has_run {
                suite.inputs.clear();
                suite.usage = None;
            }
        }
    }

    /// Whether the run had suites, and ran all of each.
    pub fn covers_whole_suites(&self) -> bool {
        let mut suites = self.suites.iter().skip(1);
        self.suites.len() > 1 && suites.all(|(id, suite)| suite.covered.contains(&Scope::new(id, None, None)))
    }

    fn position(&self, source: u32) -> usize {
        self.numbers.get(&source).copied().unwrap_or(0)
    }

    fn start(&mut self, source: u32, start: SourceStart) {
        let suite = self.suites.entry(start.suite.clone().unwrap_or_default());
        self.numbers.insert(source, self.sources.len());
        let position = suite.index();
        let suite = suite.or_default();
        (suite.prefix, suite.args) = (start.prefix.clone(), start.args.clone());
        self.sources.push((start, position));
    }
}

impl Suite {
    /// Each test's namespace, var and mark.
    pub fn marks(&self) -> impl Iterator<Item = (&str, &str, Mark)> {
        self.namespaces.iter().flat_map(|(ns, namespace)| {
            namespace.results.iter().map(move |(var, (mark, _))| (ns.as_str(), var.as_str(), *mark))
        })
    }

    fn namespace(&mut self, source: &SourceStart, name: &str) -> &mut Namespace {
        let local = source.local(name);
        let at = self.namespaces.get_index_of(local).unwrap_or_else(|| {
            let new = Namespace { name: name.into(), ..Namespace::default() };
            self.namespaces.insert_full(local.into(), new).0
        });
        &mut self.namespaces[at]
    }

    fn count(&mut self, source: &SourceStart, ns: Option<&str>, tests: u32) {
        self.tests = self.tests.saturating_add(tests);
        if let Some(namespace) = ns.map(|ns| self.namespace(source, ns)) {
            namespace.tests = namespace.tests.saturating_add(tests);
        }
    }
}

impl Namespace {
    /// Whether the test had failed when it last ran before this run.
    pub fn had_failed(&self, var: &str) -> bool {
        let marks = self.past.as_ref().and_then(|past| past.get(var)).into_iter().flat_map(Record::marks);
        marks.filter(|&mark| mark != Mark::Skipped).last().is_some_and(|mark| mark.outcome().is_failure())
    }

    fn mark(&mut self, var: String, end: &TestEnd) {
        let (mark, ms) = self.results.entry(var).or_insert((Mark::Skipped, None));
        *mark = Mark::of(end).max(*mark);
        *ms = end.ms.map(|own| own + ms.unwrap_or(0.0)).or(*ms);
    }
}
