//! One way to start a JVM, of which the plainest is that of the project's own tool.

use super::build::Build;
use crate::probe::{self, Settings};
use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::spare::{Spare, Warmup};
use engine::stamp::digest;
use std::process::Command;

#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub jvm: &'a Jvm,
    pub build: Option<&'a Build>,
    /// With the flags that suit short tests.
    pub is_quick: bool,
}

impl Recipe<'_> {
    pub fn command(&self) -> Result<Command> {
        match self.build {
            Some(build) => Ok(build.command(self.jvm, &[self.flags(), build.archive_flags()].concat())),
            None => probe::command(self.jvm, &self.flags(), &self.jvm.classpath),
        }
    }

    /// A JVM that starts on the plan under the agent's watch, as a `spare` or to `train`.
    pub fn watched(&self, build: &Build, role: &str, plan: &Settings) -> Result<Command> {
        let flags = [self.flags(), build.archive_flags(), vec![build.agent_flag()]].concat();
        let mut command = build.command(self.jvm, &flags);
        command.arg(role).arg(Settings { cache: Some(build.folder.clone()), ..plan.clone() }.save()?);
        Ok(command)
    }

    /// Without a build nothing can watch it, so it loads nothing.
    pub fn spare(&self, plan: &Settings) -> Result<Spare> {
        let command = match self.build {
            Some(build) => self.watched(build, "spare", plan)?,
            None => {
                let mut command = self.command()?;
                command.arg("spare");
                command
            }
        };
        Ok(Spare { command, warmup: self.warmup(&inputs(self.jvm), plan), one_pipe: false })
    }

    /// A run can do without the build and without the flags for short tests, but not the reverse.
    pub fn suitable_warmups(&self, settings: &Settings) -> Vec<Warmup> {
        let inputs = inputs(self.jvm);
        let choices =
            [(self.build, self.is_quick), (self.build, false), (None, self.is_quick), (None, false)];
        // Only with a build does a spare have the agent.
        let choices = choices.into_iter().filter(|(build, _)| build.is_some() || settings.usage.is_none());
        choices.map(|(build, is_quick)| Self { build, is_quick, ..*self }.warmup(&inputs, settings)).collect()
    }

    fn flags(&self) -> Vec<String> {
        if self.is_quick { self.jvm.flags_for_a_short_run() } else { self.jvm.flags_for_any_run() }
    }

    fn warmup(&self, inputs: &str, settings: &Settings) -> Warmup {
        let build = self.build.map(|build| (&build.folder, build.is_ordered));
        let first = (&settings.prelude, &settings.selector, settings.kaocha.is_some());
        let is_loading = self.build.is_some() && !settings.avoids_project;
        let steps = if is_loading { steps(settings) } else { Vec::new() };
        Warmup { key: digest((inputs, build, self.is_quick, first)), steps }
    }
}

/// What the probe loads by these settings. Kaocha finds its namespaces itself.
fn steps(settings: &Settings) -> Vec<String> {
    let Settings { kaocha, exec_aliases, whole, skipped, namespaces, named, selector, .. } = settings;
    if kaocha.is_some() {
        return vec![digest((kaocha, exec_aliases, whole, skipped))];
    }
    // A selector that is a pair may keep a namespace from being loaded, unless that is named.
    let is_pair = selector.as_ref().is_some_and(|selector| selector.starts_with('['));
    namespaces.iter().map(|ns| digest((ns, is_pair && named.contains(ns)))).collect()
}

/// A digest of what any JVM of the project reads as it starts, before it takes notes.
fn inputs(jvm: &Jvm) -> String {
    // It follows the links in its classpath only once.
    let places: Vec<_> = jvm.classpath.iter().map(|entry| entry.canonicalize().ok()).collect();
    digest((jvm.identity(), probe::FILES, places, jvm.user_file(), jvm.has_own_clojure()))
}
