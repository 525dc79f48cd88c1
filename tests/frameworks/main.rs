//! What is particular to each framework. tests/conformance has what they all share.

mod cargo;
mod changed;
mod cljs;
mod clojure;
mod command;
mod ctest;
mod external;
mod ginkgo;
mod go;
mod gradle;
mod javascript;
mod lua;
mod maven;
mod mocha;
mod pytest;
mod rspec;
#[path = "../support/mod.rs"]
mod support;
mod unittest;
