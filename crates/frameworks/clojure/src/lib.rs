//! Clojure, with [`clojure_test`] or [`kaocha`].
//!
//! The build tool gives the classpath, the engine picks among the project's [`namespaces`], and a
//! [`probe`] in the project's JVM loads and runs them. [`speed`] has that JVM start sooner. The
//! probe can also run in a [`live`] REPL.

mod clojure_test;
mod cognitect;
mod effects;
mod graph;
mod kaocha;
mod live;
mod namespaces;
mod other_runner;
mod polylith;
mod probe;
mod speed;
mod usage;

use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[&clojure_test::ClojureTest, &kaocha::Kaocha];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["deps.edn", "project.clj", "tests.edn"],
    generated: &[".cpcache"],
    build_folder: Some("target"),
    settings: &["classpath", "aliases"],
    ..Conventions::NONE
};
