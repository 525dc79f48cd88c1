//! ClojureScript, with cljs.test.
//!
//! The project's sources and build files say which [`runtime`] it tests on. One probe in JavaScript
//! runs the tests on [`nbb`], or on what the [`compiler`] or [`shadow`]-cljs has built, or in a [`live`] REPL.

mod compiler;
mod graph;
mod lines;
mod live;
mod nbb;
mod runtime;
mod session;
mod shadow;

use anyhow::Result;
use clojure_tools::cljs_sources::Sources;
use clojure_tools::project::local_dependencies;
use engine::{Adapter, Conventions, Description, Drivers, Folder, Graph, Job, Suite};
use runtime::Runtime;
use session::Session;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const ADAPTERS: &[&dyn Adapter] = &[&CljsTest];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["nbb.edn", "shadow-cljs.edn"],
    generated: &[".nbb", ".shadow-cljs"],
    ..Conventions::NONE
};

struct CljsTest;

impl Adapter for CljsTest {
    fn describe(&self) -> Description {
        Description {
            name: "cljs",
            extensions: &["cljs", "cljc"],
            runs_in_repl: true,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        runtime::is_project(folder) && !Runtime::detected(folder, &Sources::below(&folder.path)).is_empty()
    }

    fn evidence(&self, folder: &Folder) -> Vec<PathBuf> {
        Runtime::evidence(folder, Sources::below(&folder.path))
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        shadow::builds_tests_of(outer, inner)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        let session = Arc::new(Session::new(job)?);
        if job.repl().is_some() {
            return Ok(vec![Box::new(live::Live::open(session)?)]);
        }
        let mut drivers: Drivers = Vec::new();
        for runtime in Runtime::of(job.suite, &session.sources) {
            match runtime {
                Runtime::Nbb => drivers.push(Box::new(nbb::Nbb(session.clone()))),
                Runtime::Shadow => drivers.extend(shadow::drivers(&session)?),
                Runtime::Compiler => drivers.push(Box::new(compiler::Compiler::new(session.clone()))),
            }
        }
        Ok(drivers)
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        // A build of shadow-cljs may load anything before its tests.
        (!shadow::has_node_tests(&suite.root)).then(|| graph::of(&Sources::below(&suite.root), files))
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        // nbb.edn, shadow-cljs.edn and npm's workspaces have their own ways to name other folders.
        [local_dependencies(suite), engine::files::neighbours(suite)].concat()
    }
}
