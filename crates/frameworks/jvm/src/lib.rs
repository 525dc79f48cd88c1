//! Tests in Java and the other languages of the JVM. A namespace is a class, and a test is a method.
//!
//! Only [`maven`] knows of a build tool.

mod frames;
mod maven;
mod names;
mod probe;
mod source;

use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[&maven::Maven];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["pom.xml"],
    build_folder: Some("target"),
    debugger_flags: &["-Dmaven.surefire.debug"],
    ..Conventions::NONE
};
