//! A client's request, and the query that it stands for.

use anyhow::{Context, Result, ensure};
use protocol::var_query::VarQuery;
use protocol::{PathSelector, Query, test_id};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::Path;
use std::time::Duration;

pub struct Request {
    pub op: String,
    pub session: Option<String>,
    pub message: Value,
}

impl Request {
    pub fn new(message: Value) -> Result<Self> {
        ensure!(message.is_object(), "a request must be a dictionary");
        let request = Self { op: String::new(), session: None, message };
        Ok(Self { op: request.required("op")?, session: request.optional("session")?, ..request })
    }

    pub fn bare_op(&self) -> &str {
        self.op.strip_prefix("cider/").unwrap_or(&self.op)
    }

    pub fn is_bare(&self) -> bool {
        self.bare_op() == self.op
    }

    /// Null if absent.
    pub fn get(&self, key: &str) -> &Value {
        &self.message[key]
    }

    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        serde::Deserialize::deserialize(self.get(key))
            .with_context(|| format!("the request's `{key}` is wrong"))
    }

    pub fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.with_context(|| format!("the request has no `{key}`"))
    }

    /// `symbol` is the older name, which Calva sends.
    pub fn symbol(&self) -> Result<String> {
        self.required("sym").or_else(|_| self.required("symbol"))
    }

    /// A positive number of milliseconds, as an integer or a string. Anything else is as if absent.
    pub fn timeout(&self) -> Option<Duration> {
        let given = self.get("timeout");
        let ms = given.as_u64().or_else(|| given.as_str()?.trim().parse().ok());
        ms.filter(|&ms| ms > 0).map(Duration::from_millis)
    }

    /// Narrows `query` to what a test op asks for.
    pub fn select(&self, mut query: Query) -> Result<Query> {
        let list = |key| self.optional::<Vec<String>>(key).map(Option::unwrap_or_default);
        query.fail_fast = self.get("fail-fast") == "true";
        match self.bare_op() {
            "retest" => query.retest = true,
            "test-var-query" => {
                self.optional::<VarQuery>("var-query")?.unwrap_or_default().add_to(&mut query)
            }
            _ => (query.include, query.exclude) = (list("include")?, list("exclude")?),
        }
        if self.bare_op() == "test" {
            let ns: String = self.required("ns")?;
            query.vars = list("tests")?.iter().map(|var| test_id(&ns, var)).collect();
            query.namespaces.extend(query.vars.is_empty().then_some(ns));
        }
        // Paths and namespaces narrow each other, so it is all of one or all of the other.
        if let Some(paths) = query.namespaces.iter().map(|ns| as_path(ns, query.project.as_ref())).collect() {
            (query.paths, query.namespaces) = (paths, Vec::new());
        }
        Ok(query)
    }
}

/// Outside Clojure an editor knows no namespace, only its file. So one may be given as an absolute
/// path, or as `PATH:LINE`, within the project.
fn as_path(ns: &str, project: &Path) -> Option<PathSelector> {
    let found = host::paths::selector(ns, project).ok().filter(|found| found.name.is_none())?;
    let is_meant = Path::new(ns).is_absolute() || found.line.is_some();
    (is_meant && Path::new(&found.path).starts_with(project)).then_some(found)
}
