//! The var-query of the editor test protocol, as `--query` and nREPL clients give it.

use crate::Query;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// Every namespace is found on disk and loaded on demand, and private tests always run, so the
/// keys that ask for those things are accepted and change nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct VarQuery {
    pub ns_query: NsQuery,
    pub exactly: Vec<String>,
    pub include_meta_key: Vec<String>,
    pub exclude_meta_key: Vec<String>,
    pub search: Option<String>,
    pub search_property: SearchProperty,
    #[serde(rename = "private?")]
    _private: IgnoredAny,
    #[serde(rename = "test?")]
    _test: IgnoredAny,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct NsQuery {
    pub exactly: Vec<String>,
    pub include_regexps: Vec<String>,
    pub exclude_regexps: Vec<String>,
    #[serde(rename = "project?")]
    _project: IgnoredAny,
    #[serde(rename = "load-project-ns?")]
    _load: IgnoredAny,
    #[serde(rename = "has-tests?")]
    _has_tests: IgnoredAny,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SearchProperty {
    #[default]
    Name,
    Doc,
}

impl VarQuery {
    pub fn add_to(self, query: &mut Query) {
        // Named vars are the whole selection; their namespaces come along only as context.
        if self.exactly.is_empty() {
            query.namespaces.extend(self.ns_query.exactly);
        }
        query.vars.extend(self.exactly);
        query.include.extend(self.include_meta_key);
        query.exclude.extend(self.exclude_meta_key);
        query.include_regexps.extend(self.ns_query.include_regexps);
        query.exclude_regexps.extend(self.ns_query.exclude_regexps);
        query.search = self.search;
        query.search_doc = self.search_property == SearchProperty::Doc;
    }
}
