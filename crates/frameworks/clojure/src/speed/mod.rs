//! Starting a JVM sooner than the project's own tool can, with the same answer. docs/spare-jvm.md
//! gives the rules.
//!
//! After a run, the [`preparation`] asks the engine for spare JVMs that wait where the next [`edits`] are
//! expected, and the [`training`] compiles what was loaded into a [`build`].

mod build;
mod edits;
mod history;
mod preparation;
mod recipe;
mod training;

pub use preparation::prepare;

use crate::namespaces::Namespace;
use crate::probe::Settings;
use crate::usage::{self, Shared};
use anyhow::Result;
use build::Build;
use clojure_tools::jvm::{Jvm, joined};
use clojure_tools::project::Project;
use engine::stamp::Memo;
use engine::{Job, Launch, Work};
use history::History;
use preparation::LastRun;
use protocol::Explanation;
use recipe::Recipe;
use std::collections::BTreeSet;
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
    jvm: Jvm,
    may_start_early: bool,
    may_precompile: bool,
}

impl<'a> Starter<'a> {
    pub fn new(job: &'a Job<'a>, project: &Project) -> Result<Self> {
        let jvm = Jvm::new(job.suite, project)?;
        let eager =
            jvm.all_options().find(|option| EAGER_OPTIONS.iter().any(|start| option.starts_with(start)));
        let obstacle = eager
            .map(|option| format!("the JVM has the option {option}"))
            .or_else(|| jvm.has_own_clojure().then(|| "the project's code runs as Clojure starts".into()));
        if let Some(why) = &obstacle {
            job.explain(Explanation::new("spare", format!("none is started, as {why}")));
        }
        let may_start_early = obstacle.is_none();
        let may_precompile =
            may_start_early && !jvm.has_clojure(&["7", "8", "9"]) && !job.suite.is_off("VERDIKT_PRECOMPILE");
        Ok(Self { job, jvm, may_start_early, may_precompile })
    }

    pub fn launch(&self, settings: Settings, work: &Work) -> Result<Launch<'a>> {
        let jvm = &self.jvm;
        let build = self.may_precompile.then(|| Build::find(jvm)).flatten();
        let is_quick = History::of(jvm).is_ok_and(|history| history.is_short(&settings.namespaces));
        let recipe = Recipe { jvm, build: build.as_ref(), is_quick };
        let settings = Settings {
            cache: build.as_ref().map(|build| build.folder.clone()),
            time_file: self.time_of(&settings).map(|memo| memo.0),
            ..self.complete(settings)
        };
        // A restart would tell of only a part of a namespace's tests.
        let agent = (self.job.records && !work.is_restart).then(|| match &build {
            Some(build) => Some(vec![build.agent_flag()]),
            None => usage::agent_options(self.job, jvm).ok(),
        });
        let agent = agent.flatten().unwrap_or_default();
        let settings = Settings { usage: (!agent.is_empty()).then(|| Shared::of(jvm)), ..settings };
        let warmups = recipe.suitable_warmups(&settings);
        let jvm = &Jvm { options: [agent, jvm.options.clone()].concat(), ..jvm.clone() };
        Ok(Launch { warmups, ..Launch::probed(Recipe { jvm, ..recipe }.command()?, settings.line()) })
    }

    /// Gets ready for another run like the one that took this time in all.
    pub fn finish(&self, settings: Settings, all: &[Namespace], time: Duration) {
        let Self { job, ref jvm, may_start_early, may_precompile } = *self;
        let tests_ms = self.time_of(&settings).and_then(|memo| {
            let ms = memo.read::<f64>();
            _ = std::fs::remove_file(memo.0);
            ms
        });
        if let (Ok(history), false) = (History::of(jvm), job.list) {
            let time = tests_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok()).unwrap_or(time);
            history.record(&settings.namespaces, time, !job.scope.picks_tests && !job.is_stopped());
        }
        if may_precompile || may_start_early && job.keeps_spares() {
            let own = jvm.folders().filter(|folder| !folder.iter().any(|part| part == ".gitlibs")).cloned();
            // Kaocha adds its test folders to the classpath itself.
            let folders: BTreeSet<_> = own.chain(all.iter().filter_map(Namespace::source_root)).collect();
            job.prepare_next_run(&LastRun {
                jvm: jvm.clone(),
                environment: jvm.environment.clone().into_iter().collect(),
                settings: self.complete(settings),
                every: all.iter().filter(|one| one.is_default).map(|one| one.name.clone()).collect(),
                folders: folders.into_iter().collect(),
                may_precompile,
            });
        }
    }

    fn complete(&self, settings: Settings) -> Settings {
        let classpath = Some(joined(&self.jvm.classpath).to_string_lossy().into());
        Settings { classpath, explain: self.job.explains(), ..settings }
    }

    /// Where the probe writes how many milliseconds the tests took, without their loading.
    fn time_of(&self, settings: &Settings) -> Option<Memo> {
        Memo::new("time", (std::process::id(), &self.jvm.root, &settings.namespaces)).ok()
    }
}
