//! Tests in Java and the other languages of the JVM. A namespace is a class, and a test is a method.
//!
//! Only [`maven`] and [`gradle`] know of a build tool.

mod catalog;
mod frames;
pub mod gradle;
mod maven;
mod names;
mod probe;
mod source;
mod tags;
mod tool;

use engine::{Adapter, Conventions};

pub const ADAPTERS: &[&dyn Adapter] = &[&maven::Maven];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["pom.xml"],
    build_folder: Some("target"),
    debugger_flags: &["-Dmaven.surefire.debug"],
    ..Conventions::NONE
};
