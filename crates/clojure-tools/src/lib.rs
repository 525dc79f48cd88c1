//! What the Clojure and ClojureScript frameworks share: reading source files, asking the build tool
//! for a project's classpath, and starting its JVM.

pub mod cljs_sources;
pub mod java;
pub mod jvm;
pub mod live;
pub mod project;
pub mod source;
pub mod syntax;
