//! Clojure projects for tests, shared with those of Kaocha and the spare JVM.

use super::{Project, tools};
use serde_json::{Value, json};

/// The jars of a Clojure release and of test.check, which scripts/setup/clojure.sh downloads.
pub fn jars(version: &str) -> Vec<String> {
    let listed = std::fs::read_to_string(tools().join("clojure").join(version)).expect("run `make setup`");
    listed.trim().split(':').map(String::from).collect()
}

/// Gives the project a verdikt.toml with these entries and Clojure on its classpath.
pub fn configure(project: &Project, framework: &str, version: &str, entries: &[&str]) {
    let classpath: Vec<String> = entries.iter().map(|&entry| entry.into()).chain(jars(version)).collect();
    project.write(
        "verdikt.toml",
        format!("[[suite]]\nframework = {framework:?}\nclasspath = {}\n", json!(classpath)),
    );
}

/// An empty project that needs only `java`.
pub fn project(version: &str) -> Project {
    let project = Project::named("my café");
    configure(&project, "clojure", version, &["src", "test"]);
    project
}

/// Writes the namespace `app.NAME-test`, whose body begins on line 2.
pub fn write_tests(project: &Project, name: &str, body: &str) {
    let text = format!("(ns app.{name}-test (:require [clojure.test :refer :all]))\n{body}\n");
    project.write(&format!("test/app/{}_test.clj", name.replace('-', "_")), text);
}

/// The entry for an id among a verdict's failures.
#[track_caller]
pub fn failure<'a>(verdict: &'a Value, id: &str) -> &'a Value {
    let found = verdict["failures"].as_array().unwrap().iter().find(|failure| failure["var"] == id);
    found.unwrap_or_else(|| panic!("no {id} in {verdict:#}"))
}

/// Checks where a failure is, and a part of its message.
#[track_caller]
pub fn assert_failure(verdict: &Value, id: &str, place: &str, message: &str) {
    let found = failure(verdict, id);
    assert_eq!(format!("{}:{}", found["file"].as_str().unwrap(), found["line"]), place, "{found:#}");
    assert!(found["message"].as_str().unwrap().contains(message), "{found:#}");
}
