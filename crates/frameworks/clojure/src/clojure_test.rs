//! clojure.test, run by the probe itself.

use crate::namespaces::{self, Namespace};
use crate::probe::{self, Settings};
use crate::speed::{self, Starter};
use crate::{cognitect, live, other_runner, polylith};
use anyhow::{Result, ensure};
use clojure_tools::cljs_sources::is_clojurescript_only;
use clojure_tools::project::{self, Project};
use engine::spare::Spares;
use engine::{
    Adapter, Description, Discovery, Driver, Drivers, Folder, Graph, Job, Launch, Observation, Outline, Role,
    Step, Suite, Work,
};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub struct ClojureTest;

impl Adapter for ClojureTest {
    fn describe(&self) -> Description {
        Description {
            name: "clojure",
            extensions: &["clj", "cljc"],
            runs_in_repl: true,
            observation: Observation::OrEverything,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        (folder.has("deps.edn") || folder.has("project.clj")) && !is_clojurescript_only(folder)
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        polylith::runs(outer, inner)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        let suite = job.suite;
        ensure!(
            job.args().next().is_none(),
            "clojure.test takes no arguments, so `--arg` and `args` have no use"
        );
        let has_launcher = job.launcher().is_some();
        let mut project = if has_launcher { Project::configured(suite)? } else { Project::for_tests(job)? };
        let patterns = cognitect::is_runner_of(&project).then(|| cognitect::apply(&mut project, &suite.root));
        if !has_launcher && suite.setting("classpath").is_none() {
            polylith::complete(&mut project, job)?;
        }
        namespaces::place_tests(&mut project, suite)?;
        let patterns = patterns.flatten().filter(|_| suite.config.test_paths.is_empty());
        let all = namespaces::find(&project, &suite.root, patterns.as_ref());
        if job.repl().is_some() {
            return live::drivers(job, all, project.folders(), project.selector);
        }
        let starter = (!has_launcher).then(|| Starter::new(job, &project)).transpose()?;
        Ok(vec![Box::new(Tests { job, project, all, starter })])
    }

    fn step(&self, suite: &Suite, step: Step) -> Option<Command> {
        (step == Step::After).then(|| other_runner::command(suite))?
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        Some(crate::graph::of(&suite.root, files))
    }

    fn outline(&self, _suite: &Suite, _file: &Path, text: &str) -> Option<Outline> {
        Some(crate::effects::outline(text))
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        let mut places = project::local_dependencies(suite);
        places.extend(
            polylith::workspace_of(&suite.root).into_iter().flat_map(|_| engine::files::neighbours(suite)),
        );
        places
    }

    fn prepare(&self, data: &str, spares: &mut Spares) -> Result<()> {
        speed::prepare(data, spares)
    }
}

struct Tests<'a> {
    job: &'a Job<'a>,
    project: Project,
    all: Vec<Namespace>,
    /// `None` where the suite's own `command` starts the JVM.
    starter: Option<Starter<'a>>,
}

impl Driver for Tests<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Namespaces
    }

    fn namespaces(&self) -> Result<Vec<engine::Namespace>> {
        Ok(self.all.iter().map(|one| one.listed(Role::OnlyIfNamed)).collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let settings = self.settings(work);
        if let Some(starter) = &self.starter {
            return starter.launch(settings, work).map(Some);
        }
        let Some(mut launcher) = self.job.launcher() else { return Ok(None) };
        probe::add_to_launcher(launcher.arg(probe::SCRIPT), self.job.suite)?;
        Ok(Some(Launch::probed(launcher, settings.line())))
    }

    fn after(&self, work: &Work, time: Duration) {
        if let Some(starter) = &self.starter {
            starter.finish(self.settings(work), &self.all, time);
        }
    }
}

impl Tests<'_> {
    fn settings(&self, work: &Work) -> Settings {
        Settings {
            namespaces: work.namespaces().map(String::from).collect(),
            named: work.parts.iter().filter(|part| part.is_named).map(|part| part.ns.clone()).collect(),
            fail_fast: self.job.fail_fast,
            prelude: self.project.prelude.clone(),
            selector: self.project.selector.clone(),
            ..Settings::default()
        }
    }
}
