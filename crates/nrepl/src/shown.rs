//! What a client has been shown, kept for the questions that follow: Emacs asks where each var of
//! a report is, and Calva asks for the trace of each error.

use protocol::report::{Report, place_of};
use protocol::{AssertionKind, Cause, Run};
use std::collections::{HashMap, HashSet};

/// Where a var is defined. The file is relative to the project.
#[derive(Clone, Default)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<u32>,
    /// If not, it is the name that a suite error was filed under.
    pub is_test: bool,
}

/// By namespace, var and index.
type Traces = HashMap<(String, String, usize), Vec<Cause>>;

#[derive(Default)]
pub struct Shown {
    /// By namespace, then var.
    places: HashMap<String, HashMap<String, Place>>,
    /// By session.
    traces: HashMap<Option<String>, Traces>,
    /// The ids that Emacs is about to ask for and must not find: see [`crate::marks`].
    pub unmarkable: HashSet<String>,
}

impl Shown {
    pub fn add_test(&mut self, ns: &str, var: &str, file: &Option<String>, line: Option<u32>) {
        self.add(ns, var, Place { file: file.clone(), line, is_test: true });
    }

    pub fn add_report(&mut self, session: &Option<String>, run: &Run, report: &Report) {
        for (_, error) in &run.errors {
            let (ns, var) = place_of(error);
            self.add(ns, var, Place { file: error.file.clone(), line: error.line, is_test: false });
        }
        for test in run.tests.iter().map(|test| &test.end) {
            self.add_test(&test.ns, &test.var, &test.file, test.line);
        }
        let results_of = |ns: &str, var: &str| report.results.get(ns)?.get(var);
        let traces = self.traces.entry(session.clone()).or_default();
        traces.retain(|(ns, var, _), _| results_of(ns, var).is_none());
        let failed = run.failures().map(|test| (test.end.ns.as_str(), test.end.var.as_str()));
        let mut erred = Vec::from_iter(failed.chain(run.errors.iter().map(|(_, error)| place_of(error))));
        erred.sort_unstable();
        erred.dedup();
        for result in erred.into_iter().filter_map(|(ns, var)| results_of(ns, var)).flat_map(|all| all.iter())
        {
            if result.kind == AssertionKind::Error {
                let causes = report.causes(result.ns, result.var, result.index).unwrap_or_default();
                traces.insert((result.ns.into(), result.var.into(), result.index), causes.into());
            }
        }
    }

    pub fn forget_traces(&mut self, session: &Option<String>) {
        self.traces.remove(session);
    }

    pub fn trace(&self, session: &Option<String>, ns: &str, var: &str, index: usize) -> Option<Vec<Cause>> {
        self.traces.get(session)?.get(&(ns.into(), var.into(), index)).cloned()
    }

    pub fn place(&self, ns: &str, var: &str) -> Option<Place> {
        self.places.get(ns)?.get(var).cloned()
    }

    /// The namespace, the var and the place of an id, in which either part may hold slashes.
    pub fn find<'a>(&self, id: &'a str) -> Option<(&'a str, &'a str, Place)> {
        let splits = id.match_indices('/').map(|(at, _)| (&id[..at], &id[at + 1..]));
        splits.chain([("", id), (id, "")]).find_map(|(ns, var)| Some((ns, var, self.place(ns, var)?)))
    }

    /// The file of a namespace. Of several, a test's comes before an error's, and then by name.
    pub fn file_of(&self, ns: &str) -> Option<String> {
        let files = self.places.get(ns)?.values().filter_map(|one| Some((!one.is_test, one.file.as_ref()?)));
        files.min().map(|(_, file)| file.clone())
    }

    fn add(&mut self, ns: &str, var: &str, place: Place) {
        match self.places.get_mut(ns) {
            Some(vars) => _ = vars.insert(var.into(), place),
            None => _ = self.places.insert(ns.into(), [(var.into(), place)].into()),
        }
    }
}
