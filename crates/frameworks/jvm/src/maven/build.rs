//! What is known of one build: its modules, as Maven describes them, and their test classes.

use super::classes::{self, Classes};
use super::command::Mvn;
use super::extension::{self, Notice};
use super::module::Module;
use super::{errors, pom};
use anyhow::{Result, ensure};
use engine::stamp::Input;
use engine::{Job, Remembered};
use protocol::{Problem, SuiteError};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

pub struct Build<'a> {
    pub job: &'a Job<'a>,
    pub mvn: Mvn<'a>,
    started: SystemTime,
    described: OnceLock<Vec<Module>>,
    assumed: OnceLock<Vec<Module>>,
    classes: OnceLock<Classes>,
}

impl<'a> Build<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (described, assumed, classes) = Default::default();
        Self { job, mvn: Mvn::new(job), started: SystemTime::now(), described, assumed, classes }
    }

    /// As Maven has described them, or until then as the POMs list them.
    pub fn modules(&self) -> &[Module] {
        let assumed = || pom::modules(&self.job.suite.root).into_iter().map(Module::assumed).collect();
        self.described.get().unwrap_or_else(|| self.assumed.get_or_init(assumed))
    }

    /// The classes that Surefire runs. Maven is asked for its settings unless an earlier run has told them.
    pub fn classes(&self) -> Result<&Classes> {
        if self.described.get().is_none() && self.classes.get().is_none() {
            match Remembered::new(self.job, ())?.get() {
                Some(modules) => _ = self.described.set(modules),
                None => self.ask_maven()?,
            }
        }
        Ok(self.known_classes())
    }

    /// The same without asking.
    pub fn known_classes(&self) -> &Classes {
        self.classes.get_or_init(|| classes::of(self.modules()))
    }

    /// Takes the settings that Maven has printed, and keeps them for later runs.
    pub fn learn(&self, modules: Vec<Module>) {
        let configs = self.mvn.config_files();
        let files = modules.iter().flat_map(|module| &module.inputs).chain(&configs);
        let files = std::collections::BTreeSet::<PathBuf>::from_iter(files.cloned());
        if let Ok(remembered) = Remembered::new(self.job, ()) {
            let inputs = remembered.inputs(files.into_iter().map(Input::Stamp));
            if !inputs.changed_since(self.started) {
                remembered.keep(inputs, &modules);
            }
        }
        // A profile may depend on something that is not among the inputs, such as a file's existence.
        let known = self.described.get_or_init(|| modules.clone());
        if known.len() != modules.len() || !modules.iter().all(|module| known.contains(module)) {
            let message = "Maven's settings have changed since the tests were listed; run this again";
            self.job.report(SuiteError::new(Problem::Other, message));
        }
    }

    fn ask_maven(&self) -> Result<()> {
        let Some(command) = self.mvn.describe() else { return Ok(()) };
        let reply = self.job.ask_joined(self.job.unless_dry(command)?)?;
        match reply.stdout.lines().find_map(extension::notice) {
            Some((_, Notice::Modules(modules))) => self.learn(modules),
            _ => ensure!(
                reply.end.succeeded(),
                "Maven cannot read the build: {}",
                errors::summary(&reply.stdout)
            ),
        }
        Ok(())
    }
}
