//! clojure.test, with a real JVM and the real build tools.

#[path = "../support/mod.rs"]
mod support;

mod build_tools;
mod jvm;
mod mishaps;
mod runners;
mod shop;
