//! One way to start a JVM, of which the plainest is that of the project's own tool.

use super::build::Build;
use super::history::History;
use super::plan::{Load, Plan};
use crate::probe;
use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::spare::{Spare, Warmup};
use engine::stamp::digest;
use std::process::Command;

pub struct Recipe<'a> {
    pub build: Option<&'a Build>,
    /// With the flags that suit a short run.
    pub is_quick: bool,
    /// What a spare may load ahead of the run.
    pub preload: Vec<String>,
}

impl<'a> Recipe<'a> {
    /// The fastest that cannot change what the run finds.
    pub fn best(jvm: &Jvm, load: &Load, build: Option<&'a Build>) -> Self {
        let plan = build.map(|build| Plan::of(jvm, load, build)).filter(|plan| !plan.needs_sources);
        Self {
            build: build.filter(|_| plan.is_some()),
            is_quick: History::of(jvm).is_ok_and(|history| history.is_short(&load.namespaces)),
            preload: plan.map(|plan| plan.preload).unwrap_or_default(),
        }
    }

    pub fn command(&self, jvm: &Jvm) -> Result<Command> {
        let flags = if self.is_quick { jvm.flags_for_a_short_run() } else { jvm.flags_for_any_run() };
        match self.build {
            Some(build) => Ok(build.command(jvm, &flags)),
            None => probe::command(jvm, &flags, &jvm.classpath),
        }
    }

    pub fn spare(&self, jvm: &Jvm) -> Result<Spare> {
        let mut command = self.command(jvm)?;
        command.arg("spare").args(&self.preload);
        Ok(Spare { command, warmup: self.warmup(&inputs(jvm)), one_pipe: false })
    }

    /// A run can do without the build and without the flags for a short run, but not the reverse.
    pub fn suitable_warmups(&self, jvm: &Jvm) -> Vec<Warmup> {
        let inputs = inputs(jvm);
        let choices =
            [(self.build, self.is_quick), (self.build, false), (None, self.is_quick), (None, false)];
        let warmup =
            |(build, is_quick)| Self { build, is_quick, preload: self.preload.clone() }.warmup(&inputs);
        choices.map(warmup).into()
    }

    fn warmup(&self, inputs: &str) -> Warmup {
        let build = self.build.map(|build| (&build.folder, build.is_ordered));
        Warmup { key: digest((inputs, build, self.is_quick)), steps: self.preload.clone() }
    }
}

/// A digest of what any JVM of the project reads as it starts.
fn inputs(jvm: &Jvm) -> String {
    // It follows the links in its classpath only once.
    let places: Vec<_> = jvm.classpath.iter().map(|entry| entry.canonicalize().ok()).collect();
    digest((jvm.identity(), probe::FILES, places, jvm.user_file(), jvm.has_own_clojure()))
}
