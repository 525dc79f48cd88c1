//! Clojure, with clojure.test.
//!
//! The build tool gives the [`project`], the runner picks among its [`namespaces`], and a probe in
//! the project's [`jvm`] loads and runs them.

mod graph;
pub(crate) mod jvm;
mod namespaces;
pub(crate) mod project;
mod settings;
pub(crate) mod source;
mod stamp;
pub(crate) mod syntax;

use crate::adapter::{Adapter, Graph, Traits};
use crate::engine::{Job, Step};
use crate::suite::{Folder, Suite};
use anyhow::{Result, ensure};
use jvm::Jvm;
use namespaces::Namespace;
use project::Project;
use settings::Settings;
use std::path::PathBuf;

pub const ADAPTERS: &[&dyn Adapter] = &[&ClojureTest];

struct ClojureTest;

impl Adapter for ClojureTest {
    fn traits(&self) -> Traits {
        Traits { name: "clojure", ..Traits::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has("deps.edn") || folder.has("project.clj")
    }

    fn run(&self, job: &Job) -> Result<()> {
        let suite = job.suite;
        ensure!(
            job.args().next().is_none(),
            "clojure.test takes no arguments, so `--arg` and `args` have no use"
        );
        let has_launcher = job.launcher()?.is_some();
        let project = if has_launcher { Some(Project::configured(suite)?) } else { Project::for_tests(job)? };
        let Some(mut project) = project else { return Ok(()) };
        namespaces::place_tests(&mut project, suite)?;
        let mut wanted = namespaces::find(&project, &suite.root)?;
        wanted.retain(|namespace| namespace.is_wanted(job));
        job.in_parallel(job.deal(wanted, |namespace| &namespace.name), |group| {
            job.run_to_the_end(|progress| {
                let left: Vec<_> = group.iter().filter(|one| !progress.is_done_with(&one.name)).collect();
                (!left.is_empty()).then(|| step(job, &project, &left)).transpose()
            })
        })
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        Some(graph::of(&suite.root, files))
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        project::local_dependencies(suite)
    }
}

fn step(job: &Job, project: &Project, namespaces: &[&Namespace]) -> Result<Step> {
    let mut settings = Settings {
        namespaces: namespaces.iter().map(|one| one.name.clone()).collect(),
        named: namespaces.iter().filter(|one| one.is_named(job)).map(|one| one.name.clone()).collect(),
        fail_fast: job.fails_fast(),
        prelude: project.prelude.clone(),
        selector: project.selector.clone(),
        classpath: None,
    };
    let command = if let Some(mut launcher) = job.launcher()? {
        jvm::offer_probe(&mut launcher, job.suite)?;
        launcher.arg("@verdikt/boot.clj");
        launcher
    } else {
        settings.classpath = Some(jvm::joined(&project.classpath).to_string_lossy().into());
        Jvm::new(job.suite, project)?.probed(&[])
    };
    Ok(Step { greeting: Some(settings.line()), startup: Some("cold"), ..Step::probed(command) })
}
