//! Clojure, with clojure.test or [`kaocha`].
//!
//! The build tool gives the [`project`], the runner picks among its [`namespaces`], and a probe in
//! the project's [`jvm`] loads and runs them. [`speed`] has that JVM start sooner.

mod graph;
pub(crate) mod jvm;
mod kaocha;
mod namespaces;
pub(crate) mod project;
mod settings;
pub(crate) mod source;
mod speed;
pub(crate) mod stamp;
pub(crate) mod syntax;

use crate::adapter::{Adapter, Graph, Description};
use crate::engine::{Job, Progress, Step};
use crate::suite::{Folder, Suite};
use anyhow::{Result, ensure};
use jvm::Jvm;
use namespaces::Namespace;
use project::Project;
use settings::Settings;
use speed::{Load, Starter};
use std::path::PathBuf;
use std::process::ExitCode;

pub const ADAPTERS: &[&dyn Adapter] = &[&ClojureTest, &kaocha::Kaocha];

struct ClojureTest;

impl Adapter for ClojureTest {
    fn describe(&self) -> Description {
        Description { name: "clojure", extensions: &["clj", "cljc"], ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        (folder.has("deps.edn") || folder.has("project.clj")) && !super::cljs::stands_alone(folder)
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
        let every = namespaces::find(&project, &suite.root)?;
        let wanted = every.iter().filter(|namespace| namespace.is_wanted(job)).collect();
        job.in_parallel(job.deal(wanted, |one| &one.name), |group| run_group(job, &project, &group, &every))
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        Some(graph::of(&suite.root, files))
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        project::local_dependencies(suite)
    }

    fn worker(&self, args: &[String]) -> Result<ExitCode> {
        speed::worker(args)
    }

    fn stop(&self) -> Result<()> {
        speed::stop_all()
    }
}

/// Runs the namespaces in one JVM, and in another whenever that one ends early.
fn run_group(job: &Job, project: &Project, group: &[&Namespace], every: &[Namespace]) -> Result<()> {
    let settings = |progress: &Progress| {
        let left = || group.iter().filter(|one| !progress.is_done_with(&one.name));
        let settings = Settings {
            namespaces: left().map(|one| one.name.clone()).collect(),
            named: left().filter(|one| one.is_named(job)).map(|one| one.name.clone()).collect(),
            fail_fast: job.fails_fast(),
            prelude: project.prelude.clone(),
            selector: project.selector.clone(),
            ..Settings::default()
        };
        Some(settings).filter(|settings| !settings.namespaces.is_empty())
    };
    if !job.suite.config.command.is_empty() {
        return job.run_to_the_end(|progress| {
            let (Some(settings), Some(mut launcher)) = (settings(progress), job.launcher()?) else {
                return Ok(None);
            };
            jvm::offer_probe(launcher.arg("@verdikt/boot.clj"), job.suite)?;
            Ok(Some(Step { greeting: Some(settings.line()), ..Step::probed(launcher) }))
        });
    }
    let load = |namespaces| Load {
        prelude: project.prelude.clone(),
        namespaces,
        // A selector that is a pair may keep a namespace from being loaded.
        is_certain: project.selector.as_ref().is_none_or(|selector| !selector.starts_with('[')),
        ..Load::default()
    };
    let starter = Starter::new(job, Jvm::new(job.suite, project)?);
    let result = job.run_to_the_end(|progress| {
        settings(progress)
            .map(|settings| starter.step(&load(settings.namespaces.clone()), settings))
            .transpose()
    });
    let every = every.iter().filter(|one| one.is_default).map(|one| one.name.clone());
    starter.finish(load(group.iter().map(|one| one.name.clone()).collect()), every.collect());
    result
}
