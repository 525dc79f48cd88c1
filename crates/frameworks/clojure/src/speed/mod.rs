//! Starting a JVM sooner than the project's own tool can, with the same answer. docs/spare-jvm.md
//! gives the rules.
//!
//! After a run, the [`preparation`] compiles the libraries into a [`build`] and asks the engine for
//! spare JVMs. The next run works out from its [`plan`] which of those would suit it.

mod build;
mod history;
mod inert;
mod plan;
mod preparation;
mod recipe;
mod training;

pub use plan::Load;
pub use preparation::prepare;

use crate::namespaces::Namespace;
use crate::probe::Settings;
use anyhow::Result;
use build::Build;
use clojure_tools::jvm::{Jvm, joined};
use clojure_tools::project::Project;
use engine::{Job, Launch};
use history::History;
use preparation::LastRun;
use recipe::Recipe;
use std::time::Duration;

/// Options with which a JVM does something of its own as it starts: it must start with the run.
const EAGER_OPTIONS: &[&str] = &[
    "@",
    "-agent",
    "-javaagent",
    "-Xrun",
    "-Xlog",
    "-Xshare",
    "-Xbootclasspath",
    "-XX:Flags",
    "-XX:VMOptionsFile",
    "-XX:SharedArchiveFile",
    "-XX:AOT",
    "-XX:StartFlightRecording",
    "-XX:+AlwaysPreTouch",
    "-Dclojure.server.",
    "-Dcom.sun.management.",
    "-Djava.system.class.loader",
];

/// Launches a suite's JVMs.
pub struct Starter<'a> {
    job: &'a Job<'a>,
    pub jvm: Jvm,
    may_start_early: bool,
    may_precompile: bool,
}

impl<'a> Starter<'a> {
    pub fn new(job: &'a Job<'a>, project: &Project) -> Result<Self> {
        let jvm = Jvm::new(job.suite, project)?;
        let is_eager =
            jvm.all_options().any(|option| EAGER_OPTIONS.iter().any(|start| option.starts_with(start)));
        let may_start_early = !is_eager && !jvm.has_own_clojure();
        let may_precompile = may_start_early && !job.suite.is_off("VERDIKT_PRECOMPILE");
        Ok(Self { job, jvm, may_start_early, may_precompile })
    }

    pub fn launch(&self, load: &Load, settings: Settings) -> Result<Launch<'a>> {
        let jvm = &self.jvm;
        let build = self.may_precompile.then(|| Build::find(jvm)).flatten();
        let recipe = Recipe::best(jvm, load, build.as_ref());
        let classpath = Some(joined(&jvm.classpath).to_string_lossy().into());
        let greeting = Settings { classpath, ..settings }.line();
        Ok(Launch { warmups: recipe.suitable_warmups(jvm), ..Launch::probed(recipe.command(jvm)?, greeting) })
    }

    /// Gets ready for another run like the one that took this time.
    pub fn finish(&self, load: Load, all: &[Namespace], time: Duration) {
        let Self { job, ref jvm, may_start_early, may_precompile } = *self;
        if let (Ok(history), false) = (History::of(jvm), job.list) {
            history.record(&load.namespaces, time, !job.scope.picks_tests && !job.is_stopped());
        }
        if may_precompile || may_start_early && job.keeps_spares() {
            let every = all.iter().filter(|one| one.is_default).map(|one| one.name.clone()).collect();
            let environment = jvm.environment.clone().into_iter().collect();
            job.prepare_next_run(&LastRun { jvm: jvm.clone(), environment, load, every, may_precompile });
        }
    }
}
