//! An adapter's description of one process that runs tests.

use formats::Decoder;
use protocol::TestEnd;
use std::collections::{HashMap, HashSet};
use std::process::Command;
use std::time::Duration;

pub struct Step {
    pub command: Command,
    /// A process that is already running. The command is then only shown.
    pub process: Option<super::Process>,
    /// A probe in the process reports over a [`super::Channel`], and must say `done`.
    pub probe: bool,
    /// The first line that the probe reads from its channel: its settings, say.
    pub greeting: Option<String>,
    /// Follows the tool's progress in its stdout and stderr, which are then one pipe.
    /// It may also say what a probe would, or give a `source-end` that is `explained`.
    pub decoder: Option<Box<dyn Decoder>>,
    /// Whether the raw output is passed on. A decoder may pass on something more readable.
    pub echo: bool,
    /// The format in which the parser stage is to read the output, if no probe speaks.
    pub decode: Option<String>,
    /// How long past `--timeout` to wait, for a probe that times its own tests.
    pub grace: Duration,
    /// The tool cannot stop at its first failure, so `--fail-fast` ends the process.
    pub ended_by_fail_fast: bool,
    /// Gives a file and a line to a test that is blamed for the end of the process, if no plan will.
    pub locate: Box<dyn FnMut(&mut TestEnd) + Send>,
    /// Exit codes that mean nothing worse than "no tests here".
    pub benign_exits: &'static [i32],
    /// `spare` or `cold`, for the report.
    pub startup: Option<&'static str>,
}

impl Step {
    pub fn probed(command: Command) -> Self {
        Self { probe: true, ..Self::plain(command) }
    }

    pub fn decoded(command: Command, decoder: Box<dyn Decoder>) -> Self {
        Self { decoder: Some(decoder), ..Self::plain(command) }
    }

    /// A process whose output is only passed on.
    pub fn plain(command: Command) -> Self {
        Self {
            command,
            process: None,
            probe: false,
            greeting: None,
            decoder: None,
            echo: true,
            decode: None,
            grace: Duration::ZERO,
            ended_by_fail_fast: false,
            locate: Box::new(|_| ()),
            benign_exits: &[],
            startup: None,
        }
    }
}

/// What the earlier processes of [`super::Job::run_to_the_end`] got through.
#[derive(Default)]
pub struct Progress {
    /// How many tests of each id were planned, and how many ended.
    pub(super) planned: HashMap<String, u32>,
    pub(super) ended: HashMap<String, u32>,
    pub(super) finished_namespaces: HashSet<String>,
}

impl Progress {
    /// Whether the namespace ran to its `ns-end` or failed to load, and so needs no new process.
    pub fn is_done_with(&self, ns: &str) -> bool {
        self.finished_namespaces.contains(ns)
    }

    pub fn has_ended(&self, ns: &str, var: &str) -> bool {
        self.ended.contains_key(&protocol::test_id(ns, var))
    }

    /// A subtest that no probe offered answers for the offered test that it is in.
    pub(super) fn end(&mut self, test: &TestEnd) {
        let id = test.id();
        if !self.planned.contains_key(&id)
            && let Some(parent) = test.lineage().skip(1).find(|one| self.planned.contains_key(one))
        {
            self.ended.entry(parent).or_insert(1);
        }
        *self.ended.entry(id).or_default() += 1;
    }

    /// Grows whenever a process gets anything done.
    pub(super) fn amount(&self) -> usize {
        self.finished_namespaces.len() + self.ended.values().sum::<u32>() as usize
    }
}
