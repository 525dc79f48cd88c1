//! Kaocha, with the probe as one of its plugins.

mod config;
mod start;

use crate::clojure_test::ClojureTest;
use crate::namespaces::{self, Namespace};
use crate::polylith;
use crate::probe::{self, Settings};
use crate::speed::{self, Starter};
use anyhow::{Result, ensure};
use engine::spare::Spares;
use engine::{
    Adapter, Description, Discovery, Driver, Drivers, Folder, Graph, Job, Launch, Outline, Output, Role,
    Suite, Work, text_of,
};
use start::Start;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Kaocha;

impl Adapter for Kaocha {
    fn describe(&self) -> Description {
        Description {
            name: "kaocha",
            replaces: &["clojure"],
            printing_flags: &["--plugin", "--reporter", "--no-capture-output"],
            ..ClojureTest.describe()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has("tests.edn") || start::is_usual_runner(folder)
    }

    /// A brick of a Polylith workspace, if tests.edn names a folder of it.
    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        let folder = format!("{}/", host::project::relative(inner, outer));
        polylith::workspace_of(inner) == Some(outer) && text_of(&outer.join("tests.edn")).contains(&folder)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        if job.repl().is_some() {
            return in_repl(job);
        }
        let direct = match start::find(job)? {
            Some(start) => Some((Starter::new(job, &start.project)?, start)),
            None => None,
        };
        let config = text_of(&job.suite.root.join("tests.edn"));
        let mut all = namespaces::anywhere(&job.suite.root);
        let mut arguments = direct.as_ref().map_or(Vec::new(), |(_, start)| start.arguments.clone());
        arguments.extend(config::claim_suites(job, &config, &all)?);
        arguments.extend(job.args().cloned());
        arguments.extend(["--plugin", "verdikt/kaocha", "--no-color"].map(String::from));
        arguments.extend(job.fail_fast.then(|| "--fail-fast".into()));
        arguments.extend(job.seed.iter().flat_map(|seed| ["--seed".into(), (seed % (1 << 31)).to_string()]));
        // A threshold is for the whole run. With no namespaces to share out, `-j` starts one process.
        let has_threshold = arguments.iter().chain([&config]).any(|text| text.contains("fail-threshold"));
        if has_threshold
            && job.jobs.is_some_and(|jobs| jobs > 1)
            && job.scope.paths.is_empty()
            && !job.scope.is_by_name
        {
            all.clear();
        }
        Ok(vec![Box::new(Tests { job, all, arguments, direct })])
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        ClojureTest.graph(suite, files)
    }

    fn outline(&self, suite: &Suite, file: &Path, text: &str) -> Option<Outline> {
        ClojureTest.outline(suite, file, text)
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        ClojureTest.outside_inputs(suite)
    }

    fn prepare(&self, data: &str, spares: &mut Spares) -> Result<()> {
        speed::prepare(data, spares)
    }
}

/// Kaocha would load the namespaces anew, so clojure.test runs them, as it does for an editor.
fn in_repl<'a>(job: &'a Job) -> Result<Drivers<'a>> {
    ensure!(
        job.args().next().is_none(),
        "Kaocha takes no part in a REPL's run, so its arguments have no use"
    );
    let all = namespaces::anywhere(&job.suite.root);
    let folders = BTreeSet::from_iter(all.iter().filter_map(Namespace::source_root));
    let selector = "(complement (some-fn :kaocha/skip :kaocha/pending))";
    crate::live::drivers(job, all, Vec::from_iter(folders), Some(selector.into()))
}

struct Tests<'a> {
    job: &'a Job<'a>,
    all: Vec<Namespace>,
    arguments: Vec<String>,
    /// `None` where a launcher starts the JVM.
    direct: Option<(Starter<'a>, Start)>,
}

impl Driver for Tests<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Probe
    }

    fn namespaces(&self) -> Result<Vec<engine::Namespace>> {
        Ok(self.all.iter().map(|one| one.listed(Role::Possible)).collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        if work.parts.is_empty() && !work.is_open {
            return Ok(None);
        }
        let settings = self.settings(work);
        let Some((starter, _)) = &self.direct else {
            let mut command = self.job.launcher().unwrap_or_else(|| self.job.suite.command("bin/kaocha"));
            probe::add_to_launcher(command.args(&self.arguments), self.job.suite)?;
            let output = Output::Parsed("kaocha".into());
            return Ok(Some(Launch { output, ..Launch::probed(command, settings.line()) }));
        };
        starter.launch(settings, work).map(Some)
    }

    fn after(&self, work: &Work, time: Duration) {
        if let Some((starter, _)) = &self.direct {
            starter.finish(self.settings(work), &self.all, time);
        }
    }
}

impl Tests<'_> {
    fn settings(&self, work: &Work) -> Settings {
        let wanted: HashSet<&str> = work.namespaces().collect();
        let skipped = self.all.iter().map(|one| one.name.clone()).filter(|name| !wanted.contains(&**name));
        let settings = Settings { skipped: skipped.collect(), whole: work.is_whole, ..Settings::default() };
        let Some((_, start)) = &self.direct else { return settings };
        Settings {
            namespaces: work.namespaces().map(String::from).collect(),
            kaocha: Some(self.arguments.clone()),
            prelude: start.project.prelude.clone(),
            exec_aliases: start.exec_aliases.clone(),
            ..settings
        }
    }
}
