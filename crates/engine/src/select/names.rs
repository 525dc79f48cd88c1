//! A set of namespaces and tests, given by name.

use super::criteria::{Asked, Criteria};
use crate::adapter::Suite;
use protocol::{Query, Target, stands_for_namespace, test_id};
use std::collections::{BTreeMap, HashMap};

/// Each name is kept with its positions in the query. Ids stay whole, since either part of one may
/// hold slashes; sorted, the ids of a namespace lie together.
#[derive(Default)]
pub struct Names {
    everything: bool,
    namespaces: HashMap<String, Vec<Asked<'static>>>,
    ids: BTreeMap<String, Vec<usize>>,
}

impl Names {
    pub(super) fn of_query(query: &Query, suite: &Suite) -> Option<Self> {
        let mut names = Self::default();
        for (at, ns) in query.namespaces.iter().enumerate() {
            for ns in suite.local_names(ns) {
                names.namespaces.entry(ns.into()).or_default().push(Asked::Namespace(at));
            }
        }
        for (at, id) in query.vars.iter().enumerate() {
            for id in suite.local_names(id) {
                names.ids.entry(id.into()).or_default().push(at);
                // Such a result is no test that could be picked, and only all of its namespace can repeat it.
                if let Some((ns, _)) = id.rsplit_once('/').filter(|(_, var)| stands_for_namespace(var)) {
                    names.namespaces.entry(ns.into()).or_default().push(Asked::Var(at));
                }
            }
        }
        (!query.namespaces.is_empty() || !query.vars.is_empty()).then_some(names)
    }

    pub(super) fn of_targets<'a>(targets: impl Iterator<Item = &'a Target>) -> Self {
        let mut names = Self::default();
        for target in targets {
            match (&target.ns, &target.var) {
                (Some(ns), Some(var)) => _ = names.ids.insert(test_id(ns, var), Vec::new()),
                (Some(ns), None) => _ = names.namespaces.insert(ns.clone(), Vec::new()),
                (None, _) => names.everything = true,
            }
        }
        names
    }

    pub(super) fn of_namespaces(all: impl IntoIterator<Item = String>) -> Self {
        Self { namespaces: all.into_iter().map(|ns| (ns, Vec::new())).collect(), ..Self::default() }
    }

    pub(super) fn add_test(&mut self, ns: &str, var: &str) {
        self.ids.entry(test_id(ns, var)).or_default();
    }

    /// The namespaces and the ids.
    pub(super) fn all(&self) -> impl Iterator<Item = &str> {
        self.namespaces.keys().chain(self.ids.keys()).map(String::as_str)
    }

    /// Whether the namespace or one of its tests is in the set by its own name.
    pub(super) fn names_namespace(&self, ns: &str) -> bool {
        self.namespaces.contains_key(ns) || self.ids_in(ns).next().is_some()
    }

    pub(super) fn has_everything(&self) -> bool {
        self.everything
    }

    pub(super) fn has_single_tests(&self) -> bool {
        !self.everything && !self.ids.is_empty()
    }

    /// Whether any test of the namespace is in the set.
    pub(super) fn touches(&self, ns: &str) -> bool {
        self.has_all_of(ns) || self.ids_in(ns).next().is_some()
    }

    pub(super) fn has(&self, ns: &str, var: &str) -> bool {
        self.has_all_of(ns) || self.names_test(ns, var)
    }

    pub(super) fn names_test(&self, ns: &str, var: &str) -> bool {
        self.ids.contains_key(&test_id(ns, var))
    }

    /// The tests named in the namespace, unless all of it is in the set.
    pub(super) fn vars_in(&self, ns: &str) -> Option<Vec<String>> {
        (!self.has_all_of(ns)).then(|| self.ids_in(ns).map(|(id, _)| id[ns.len() + 1..].into()).collect())
    }

    /// Notes that the namespace exists. If it will not be loaded, its tests are taken on trust.
    pub(super) fn note_namespace(&self, ns: &str, is_loaded: bool, criteria: &Criteria) {
        self.namespaces.get(ns).into_iter().flatten().for_each(|&asked| criteria.matched(asked));
        if !is_loaded {
            self.ids_in(ns).flat_map(|(_, all)| all).for_each(|&at| criteria.matched(Asked::Var(at)));
        }
    }

    /// Notes that the test exists.
    pub(super) fn note_test(&self, ns: &str, id: &str, criteria: &Criteria) {
        self.note_namespace(ns, true, criteria);
        self.ids.get(id).into_iter().flatten().for_each(|&at| criteria.matched(Asked::Var(at)));
    }

    fn has_all_of(&self, ns: &str) -> bool {
        self.everything || self.namespaces.contains_key(ns)
    }

    fn ids_in(&self, ns: &str) -> impl Iterator<Item = (&String, &Vec<usize>)> {
        // `0` is the character after `/`.
        self.ids.range(format!("{ns}/")..format!("{ns}0"))
    }
}
