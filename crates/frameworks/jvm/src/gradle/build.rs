//! One build: the commands that start Gradle, and what is known of its test tasks.

use super::console::Console;
use super::task::{self, Task};
use super::{TASKS, errors, test_files, top_of};
use crate::catalog::Catalog;
use crate::source::{self, Class};
use crate::{probe, tool};
use anyhow::{Context, Result};
use engine::stamp::Input;
use engine::{
    Discovery, Driver, Job, LIMITS, Launch, Listing, Message, Namespace, Remembered, Work, install_probe,
};
use host::project;
use protocol::TestEnd;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};

const SCRIPT: &[(&str, &str)] = engine::probe_files!("gradle/verdikt.gradle");
/// Starts each line that the init script prints.
pub const MARKER: &str = "[verdikt]";

pub struct Build<'a> {
    pub job: &'a Job<'a>,
    tasks: OnceLock<Vec<Arc<Task>>>,
    catalog: OnceLock<Catalog<Arc<Task>>>,
    /// For placing failures without asking Gradle.
    likely_classes: OnceLock<Vec<Class>>,
    /// Their folder, unless they cannot be compiled.
    listeners: OnceLock<Option<PathBuf>>,
}

impl Driver for Build<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::TestsOnDemand
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.catalog()?.namespaces())
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        Ok(self.catalog()?.listings(namespaces))
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (job, folder) = (self.job, tempfile::tempdir()?);
        let selection = if work.is_open { None } else { Some(task::select(self.catalog()?, &work.parts)) };
        let forks = job.jobs.filter(|&jobs| jobs > 0);
        let mut properties = BTreeMap::from([("verdikt.run", folder.path().display().to_string())]);
        properties.extend(job.timeout.map(|seconds| ("verdikt.timeout", seconds.to_string())));
        let settings = json!({
            "selection": selection,
            "systemProperties": properties,
            "failFast": job.fail_fast,
            "noCapture": job.no_capture,
            "forks": forks,
            "longestOutput": LIMITS.text,
        });
        std::fs::write(folder.path().join("settings.json"), settings.to_string())?;

        let mut command = self.gradle()?;
        command.env("VERDIKT_GRADLE_RUN", folder.path());
        command.args(self.listeners().map(|folder| format!("-Dverdikt.listeners={}", folder.display())));
        command.args((!job.fail_fast).then_some("--continue"));
        command
            .args(job.jobs.map(|_| "--parallel"))
            .args(forks.map(|count| format!("--max-workers={count}")));
        // `--tests` applies to the one task before it.
        match selection.filter(|_| !job.args().any(|word| word.starts_with("--tests"))) {
            Some(selection) if selection.is_empty() => return Ok(None),
            Some(selection) => command.args(selection.keys()),
            None => command.args(self.task_names()),
        };
        command.args(job.args());
        Ok(Some(Launch {
            has_probe: true,
            locate: Some(Box::new(|test| self.locate(test))),
            ..Launch::decoded(command, Console::new(self, folder)?)
        }))
    }
}

impl<'a> Build<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (tasks, catalog, likely_classes, listeners) = Default::default();
        Self { job, tasks, catalog, likely_classes, listeners }
    }

    /// A build script may read anything, so the settings behind a selection are checked as each task starts.
    pub fn check(&self, task: Task) -> Option<Message> {
        self.tasks.get().filter(|known| !known.contains(&Arc::new(task)))?;
        self.remembered().iter().for_each(Remembered::forget);
        Some(Message::error("Gradle's settings have changed since the tests were listed; run this again"))
    }

    fn catalog(&self) -> Result<&Catalog<Arc<Task>>> {
        if self.tasks.get().is_none() {
            _ = self.tasks.set(self.describe()?.into_iter().map(Arc::new).collect());
        }
        Ok(self.catalog.get_or_init(|| task::catalog(self.tasks.wait())))
    }

    /// Asks Gradle, unless an earlier run has and no build script has changed since.
    fn describe(&self) -> Result<Vec<Task>> {
        let (job, remembered) = (self.job, self.remembered()?);
        if let Some(tasks) = remembered.get() {
            return Ok(tasks);
        }
        let is_script = |file: &PathBuf| {
            [".gradle", ".gradle.kts", "gradle.properties"]
                .iter()
                .any(|end| file.to_string_lossy().ends_with(end))
        };
        let scripts = project::files(top_of(&job.suite.root), None, Vec::new()).filter(is_script);
        let inputs = remembered.inputs(scripts.map(Input::Stamp));
        let mut command = self.gradle()?;
        command.args(["-Dverdikt.describe", "--dry-run", "--no-configuration-cache"]);
        command.args(self.task_names()).args(job.args());
        let output = job.ask_joined(job.unless_dry(command)?)?.stdout;
        let tasks = output.lines().find_map(|line| serde_json::from_str(line.split_once(MARKER)?.1).ok());
        let tasks =
            tasks.with_context(|| format!("Gradle cannot read the build: {}", errors::summary(&output)))?;
        remembered.keep(inputs, &tasks);
        Ok(tasks)
    }

    fn remembered(&self) -> Result<Remembered> {
        Remembered::new(self.job, self.task_names())
    }

    fn task_names(&self) -> Vec<String> {
        self.job.suite.setting(TASKS).map_or(vec!["test".into()], Vec::from)
    }

    fn gradle(&self) -> Result<Command> {
        let script = install_probe(SCRIPT)?.join(SCRIPT[0].0);
        let mut command = tool::launcher(self.job, "gradlew", "gradle", "GRADLE_OPTS");
        command.args(["--console=plain", "--init-script"]).arg(script);
        Ok(command)
    }

    fn listeners(&self) -> Option<PathBuf> {
        let note = |error| self.job.note(format!("the tests run without verdikt's listeners: {error:#}"));
        let compile = || probe::compiled(self.job, probe::LISTENERS).map_err(note).ok();
        Some(self.listeners.get_or_init(compile).as_ref()?.join("listeners"))
    }

    fn locate(&self, test: &mut TestEnd) {
        let classes =
            self.likely_classes.get_or_init(|| source::classes_in(test_files(&self.job.suite.root)));
        classes.iter().find(|class| class.name == test.ns).inspect(|class| class.locate(test));
    }
}
