//! ClojureScript, with cljs.test.
//!
//! The project's [`sources`] and build files say which [`runtime`] it tests on. One probe in
//! JavaScript runs the tests on nbb, or on what the [`compiler`] or [`shadow`]-cljs has built.

mod compiler;
mod graph;
mod runtime;
mod session;
mod shadow;
mod sources;

use super::clojure::project;
use crate::adapter::{Adapter, Graph, Description};
use crate::discover;
use crate::engine::Job;
use crate::suite::{Folder, Suite};
use anyhow::Result;
use runtime::Runtime;
use session::Session;
use sources::Sources;
use std::path::{Path, PathBuf};

pub const ADAPTERS: &[&dyn Adapter] = &[&CljsTest];

struct CljsTest;

impl Adapter for CljsTest {
    fn describe(&self) -> Description {
        Description { name: "cljs", extensions: &["cljs", "cljc"], ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        runtime::is_project(folder) && !Runtime::detected(folder, &Sources::below(&folder.path)).is_empty()
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        shadow::builds_tests_of(outer, inner)
    }

    fn run(&self, job: &Job) -> Result<()> {
        let sources = Sources::below(&job.suite.root);
        let session = Session::new(job, &sources)?;
        for runtime in Runtime::of(job.suite, &sources) {
            match runtime {
                Runtime::Nbb => runtime::run_on_nbb(&session)?,
                Runtime::Shadow => shadow::run(&session)?,
                Runtime::Compiler => compiler::run(&session)?,
            }
        }
        Ok(())
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        // A build of shadow-cljs may load anything before its tests.
        (!shadow::has_node_tests(&suite.root)).then(|| graph::of(&Sources::below(&suite.root), files))
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        // nbb.edn, shadow-cljs.edn and npm's workspaces have their own ways to name other folders.
        [project::local_dependencies(suite), discover::neighbours(suite)].concat()
    }
}

/// Whether the project has ClojureScript tests, and none that the JVM could run.
pub(crate) fn stands_alone(folder: &Folder) -> bool {
    CljsTest.detect(folder) && !sources::has_jvm_tests(&folder.path)
}
