//! Kaocha, with the probe as one of its plugins.

mod config;
mod way;

use super::jvm::{self, Jvm};
use super::namespaces::{self, Namespace};
use super::project::Project;
use super::settings::Settings;
use super::source::resource_name;
use super::speed::{Load, Starter};
use super::stamp::Memo;
use crate::adapter::{Adapter, Graph, Description};
use crate::engine::{Job, Progress, Step};
use crate::suite::{Folder, Suite, text_of};
use anyhow::Result;
use config::{claim_suites, is_plain, plugins};
use std::path::{Path, PathBuf};
use std::process::Command;
use way::Way;

/// What every run of Kaocha loads.
const OWN_NAMESPACES: &[&str] = &[
    "kaocha.runner",
    "kaocha.plugin.randomize",
    "kaocha.plugin.filter",
    "kaocha.plugin.capture-output",
    "kaocha.report",
    "kaocha.type.clojure.test",
    "kaocha.type.var",
];

pub struct Kaocha;

impl Adapter for Kaocha {
    fn describe(&self) -> Description {
        Description { name: "kaocha", extensions: &["clj", "cljc"], replaces: &["clojure"], ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has("tests.edn")
    }

    fn run(&self, job: &Job) -> Result<()> {
        let Some(way) = way::find(job)? else { return Ok(()) };
        let config = text_of(&job.suite.root.join("tests.edn"));
        let all = namespaces::anywhere(&job.suite.root);
        let suites = claim_suites(job, &config, &all)?;
        let wanted = all.iter().filter(|one| job.selector.wants_namespace(&one.name, Some(&one.file)));
        let (tests, others): (Vec<_>, Vec<_>) = wanted.partition(|one| one.is_default);
        // Where we see no namespace at all, Kaocha may still know of tests.
        if tests.is_empty() && others.is_empty() && !all.is_empty() {
            return Ok(());
        }
        let mut groups = job.deal(tests, |one| &one.name);
        groups.resize(groups.len().max(1), Vec::new());
        groups[0].extend(others);
        let arguments = arguments(job, suites);
        job.in_parallel(groups.into_iter().enumerate().collect(), |(at, group)| {
            let run =
                Run { job, config: &config, arguments: &arguments, all: &all, group, is_first: at == 0 };
            match &way {
                Way::Direct(project, fixed) => run.direct(project, fixed),
                Way::Launcher => job.run_to_the_end(|progress| run.launched(progress).map(Some)),
            }
        })
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        super::ClojureTest.graph(suite, files)
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        super::ClojureTest.outside_inputs(suite)
    }
}

/// One series of processes.
struct Run<'a> {
    job: &'a Job<'a>,
    config: &'a str,
    arguments: &'a [String],
    all: &'a [Namespace],
    group: Vec<&'a Namespace>,
    /// Under `-j`, the first series also runs the tests that are in no namespace that we know.
    is_first: bool,
}

impl Run<'_> {
    fn settings(&self, progress: &Progress) -> Settings {
        let mine: std::collections::HashSet<_> = self.group.iter().map(|one| &one.name).collect();
        let names = self.all.iter().map(|one| &one.name);
        let skipped = names.filter(|name| !mine.contains(name) || progress.is_done_with(name));
        let only = (!self.is_first).then(|| mine.iter().map(|&name| name.clone()).collect());
        Settings { skipped: skipped.cloned().collect(), only, ..Settings::default() }
    }

    fn launched(&self, progress: &Progress) -> Result<Step> {
        let suite = self.job.suite;
        let mut command: Command = self.job.launcher()?.unwrap_or_else(|| suite.command("bin/kaocha"));
        command.args(self.arguments);
        jvm::offer_probe(&mut command, suite)?;
        let greeting = Some(self.settings(progress).line());
        Ok(Step { greeting, decode: Some("kaocha".into()), ..Step::probed(command) })
    }

    /// Which namespaces Kaocha loads, and in what order, is known from the last run like this one.
    fn direct(&self, project: &Project, fixed: &[String]) -> Result<()> {
        let jvm = Jvm::new(self.job.suite, project)?;
        let arguments = [fixed, self.arguments].concat();
        let files: Vec<&Path> = self.group.iter().map(|one| one.file.as_path()).collect();
        let journal = Memo::new("order", (&jvm.root, self.config, &arguments, files, &jvm.environment))?;
        let is_plain = is_plain(self.config) && fixed.is_empty() && self.job.args().next().is_none();
        let mut framework: Vec<String> = OWN_NAMESPACES.iter().map(|&name| name.into()).collect();
        framework.extend(plugins(self.config).into_iter().filter(|_| is_plain));
        let load = |namespaces: Vec<String>| Load {
            prelude: project.prelude.clone(),
            framework: framework.clone(),
            namespaces,
            more_folders: self
                .all
                .iter()
                .filter_map(source_root)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect(),
            is_certain: false,
        };
        let as_last_time = || match journal.read().filter(|_| is_plain) {
            Some(namespaces) => Load { is_certain: true, ..load(namespaces) },
            None => load(self.group.iter().map(|one| one.name.clone()).collect()),
        };
        let starter = Starter::new(self.job, jvm);
        let mut is_first = true;
        let result = self.job.run_to_the_end(|progress| {
            let is_first = std::mem::take(&mut is_first);
            let settings = Settings {
                kaocha: Some(arguments.clone()),
                prelude: project.prelude.clone(),
                journal: is_first.then(|| journal.0.clone()),
                ..self.settings(progress)
            };
            let load = as_last_time();
            starter.step(&Load { is_certain: load.is_certain && is_first, ..load }, settings).map(Some)
        });
        let every = self.all.iter().filter(|one| one.is_default).map(|one| one.name.clone());
        starter.finish(as_last_time(), every.collect());
        result
    }
}

/// The folder that the namespace's name starts from.
fn source_root(namespace: &Namespace) -> Option<PathBuf> {
    let (stem, name) = (namespace.file.with_extension(""), resource_name(&namespace.name));
    stem.ancestors().nth(name.split('/').count()).filter(|_| stem.ends_with(&name)).map(PathBuf::from)
}

fn arguments(job: &Job, suites: Vec<String>) -> Vec<String> {
    let mut words = suites;
    words.extend(job.args().cloned());
    words.extend(["--plugin", "verdikt/kaocha", "--no-color"].map(String::from));
    words.extend(job.fails_fast().then(|| "--fail-fast".into()));
    words.extend(
        job.query.seed.into_iter().flat_map(|seed| ["--seed".into(), (seed % (1 << 31)).to_string()]),
    );
    words
}
