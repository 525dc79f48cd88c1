//! Go: one suite for each module, one namespace for each package.

mod driver;
mod events;
mod ginkgo;
mod graph;
mod module;
mod patterns;
mod programs;
mod progress;
mod source;
mod subtests;
mod tool;

use anyhow::Result;
use engine::{Adapter, Conventions, Description, Drivers, Folder, Graph, Job, Suite, Unit};
use module::Module;
use std::path::PathBuf;

pub const ADAPTERS: &[&dyn Adapter] = &[&Go];

pub const CONVENTIONS: Conventions = Conventions { markers: &["go.mod", "go.work"], ..Conventions::NONE };

struct Go;

impl Adapter for Go {
    fn describe(&self) -> Description {
        Description {
            name: "go",
            extensions: &["go"],
            unit: Unit::Namespace,
            has_subtests: true,
            printing_flags: &["-v", "-bench"],
            is_parallel: true,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has("go.mod")
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![ginkgo::around(driver::GoTest::new(job))?])
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        graph::of(&Module::of(suite), files)
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        let module = Module::of(suite);
        let inputs = module.inputs().into_iter().chain([module.root]);
        inputs.filter(|input| !input.starts_with(&suite.root)).collect()
    }
}
