//! Starting a JVM sooner than the project's own tool can, with the same answer. docs/spare-jvm.md
//! gives the rules.
//!
//! After a run, the [`tender`] compiles the libraries into a [`build`] and starts [`spare`] JVMs.
//! The next run works out from its [`plan`] which of those it can use.

mod build;
mod history;
mod inert;
mod keeper;
mod plan;
mod recipe;
mod spare;
mod tender;
mod training;

pub use plan::Load;
pub use spare::stop_all;

use super::jvm::{Jvm, joined};
use super::settings::Settings;
use crate::engine::{Job, Step};
use anyhow::{Result, bail};
use build::Build;
use history::History;
use recipe::Recipe;
use std::process::ExitCode;
use std::time::Instant;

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

/// Gives the steps of one series of processes.
pub struct Starter<'a> {
    job: &'a Job<'a>,
    jvm: Jvm,
    started: Instant,
    may_keep_spares: bool,
    may_precompile: bool,
}

impl<'a> Starter<'a> {
    pub fn new(job: &'a Job<'a>, jvm: Jvm) -> Self {
        let value = |name| job.suite.variable(name).unwrap_or_default();
        let is_off = |name| ["0", "false", "off"].iter().any(|word| value(name).eq_ignore_ascii_case(word));
        let is_eager =
            jvm.all_options().any(|option| EAGER_OPTIONS.iter().any(|start| option.starts_with(start)));
        let may_start_early = !job.query.dry_run && !is_eager && !jvm.has_own_clojure();
        Self {
            may_keep_spares: may_start_early && !job.query.cold && (value("CI").is_empty() || is_off("CI")),
            may_precompile: may_start_early && !is_off("VERDIKT_PRECOMPILE"),
            started: Instant::now(),
            job,
            jvm,
        }
    }

    pub fn step(&self, load: &Load, settings: Settings) -> Result<Step> {
        let jvm = &self.jvm;
        let build = self.may_precompile.then(|| Build::find(jvm)).flatten();
        let recipe = Recipe::best(jvm, load, build.as_ref());
        let process = self.may_keep_spares.then(|| spare::claim(jvm, &recipe)).flatten();
        let classpath = Some(joined(&jvm.classpath).to_string_lossy().into());
        Ok(Step {
            greeting: Some(Settings { classpath, ..settings }.line()),
            startup: Some(if process.is_some() { "spare" } else { "cold" }),
            process,
            ..Step::probed(recipe.command(jvm))
        })
    }

    /// Gets ready for another run like this one. `every` lists all the namespaces of the suite.
    /// Whatever fails here only makes that run slower.
    pub fn finish(self, load: Load, every: Vec<String>) {
        let Self { job, jvm, may_keep_spares, may_precompile, .. } = self;
        if let (Ok(history), false) = (History::of(&jvm), job.query.list || job.query.dry_run) {
            let is_whole = job.selector.wants_whole_namespaces() && !job.is_stopped();
            history.record(&load.namespaces, self.started.elapsed(), is_whole);
        }
        if may_keep_spares || may_precompile {
            _ = tender::start(&tender::Order { jvm, load, every, may_keep_spares, may_precompile });
        }
    }
}

pub fn worker(args: &[String]) -> Result<ExitCode> {
    match args {
        [role] if role == tender::ROLE => tender::main()?,
        [role] if role == keeper::ROLE => keeper::main()?,
        _ => bail!("unknown worker {args:?}"),
    }
    Ok(ExitCode::SUCCESS)
}
