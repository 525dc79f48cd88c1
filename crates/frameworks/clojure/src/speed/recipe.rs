//! One way to start a JVM, of which the plainest is that of the project's own tool.

use super::super::jvm::Jvm;
use super::build::Build;
use super::history::History;
use super::plan::{Load, Plan};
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

    pub fn command(&self, jvm: &Jvm) -> Command {
        let flags = if self.is_quick { jvm.flags_for_a_short_run() } else { jvm.flags_for_any_run() };
        self.build.map_or_else(|| jvm.probed(&flags), |build| build.command(jvm, &flags))
    }
}
