//! The results of a run, test by test.

use super::Project;
use serde_json::Value;

pub struct Results {
    pub verdict: Value,
    pub tests: Vec<Value>,
}

impl Results {
    pub fn of(project: &Project, args: &[&str]) -> Self {
        let verdict = project.verdict(args);
        Self { verdict, tests: project.verdikt(&["report", "--format", "events"]).events("test-end") }
    }

    /// Sorted.
    pub fn ids(&self) -> Vec<String> {
        let mut ids: Vec<String> = self.tests.iter().map(id).collect();
        ids.sort();
        ids
    }

    /// The one result whose id ends like this.
    #[track_caller]
    pub fn get(&self, end: &str) -> &Value {
        let found: Vec<&Value> = self.tests.iter().filter(|test| id(test).ends_with(end)).collect();
        assert_eq!(found.len(), 1, "{end} in {:#?}", self.ids());
        found[0]
    }

    /// Checks the keys that `wanted` has, at any depth. An array must have the same length.
    #[track_caller]
    pub fn assert(&self, end: &str, wanted: Value) {
        assert!(is_like(self.get(end), &wanted), "{:#}\nis not like {wanted:#}", self.get(end));
    }
}

pub fn id(test: &Value) -> String {
    protocol::test_id(test["ns"].as_str().unwrap(), test["var"].as_str().unwrap())
}

fn is_like(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Object(keys)) => keys.iter().all(|(key, value)| is_like(&found[key], value)),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| is_like(found, wanted))
        }
        _ => found == wanted,
    }
}
