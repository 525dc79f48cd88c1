//! One process that runs tests, and how to follow it.

use super::Decoder;
use crate::process::{Link, Relay};
use crate::spare::Warmup;
use anyhow::Result;
use protocol::{Test, TestEnd};
use std::process::Command;
use std::time::Duration;

pub struct Launch<'a> {
    pub command: Command,
    pub output: Output<'a>,
    /// A probe in the process writes events and [messages](super::Message) to its channel.
    pub has_probe: bool,
    /// The first line that the probe reads: its settings, say.
    pub greeting: Option<String>,
    /// How long past `--timeout` to wait, for a probe that times its own tests.
    pub grace: Duration,
    /// The tool cannot stop at its first failure, so `--fail-fast` ends the process.
    pub lacks_fail_fast: bool,
    /// For a script: how often at least it runs the tool, whose probe says `done` each time.
    pub tool_runs: usize,
    /// It is the project's own command, with every [step](super::Step). See [`super::Work::is_plain`].
    pub is_own_command: bool,
    /// The command goes on after the tool, so it does not linger if it outlives the probe's `done`.
    pub has_later_steps: bool,
    /// The one test that the process runs, where nothing will say that it starts. It is timed from the launch.
    pub only_test: Option<Test>,
    /// Gives a file and a line to a failed test that has none.
    pub locate: Option<Locate<'a>>,
    /// Exit codes that mean nothing worse than "no tests here".
    pub benign_exits: &'static [i32],
    /// The process can be started early: a spare with one of these can stand in for the command. The
    /// best come first. See [`crate::spare`].
    pub warmups: Vec<Warmup>,
    /// See [`Self::in_repl`].
    pub relay: Option<Relay>,
}

pub type Locate<'a> = Box<dyn FnMut(&mut TestEnd) + 'a>;

/// What becomes of the process's stdout and stderr. To be read, they are joined in one pipe.
pub enum Output<'a> {
    /// They are only shown, so the probe must say that it is done.
    Shown,
    /// They are shown, and the parser stage reads them in this format unless a probe speaks.
    Parsed(String),
    /// They are shown, and given to a decoder of the formats crate or to [`super::Reports`].
    Format(Box<dyn formats::Decoder>),
    /// The adapter's own decoder reads each line, and says what to show of it.
    Lines(Box<dyn Decoder + 'a>),
}

impl<'a> Launch<'a> {
    pub fn new(command: Command, output: Output<'a>) -> Self {
        Self {
            command,
            output,
            has_probe: false,
            greeting: None,
            grace: Duration::ZERO,
            lacks_fail_fast: false,
            tool_runs: 0,
            is_own_command: false,
            has_later_steps: false,
            only_test: None,
            locate: None,
            benign_exits: &[],
            warmups: Vec::new(),
            relay: None,
        }
    }

    pub fn probed(command: Command, greeting: String) -> Self {
        Self { has_probe: true, greeting: Some(greeting), ..Self::new(command, Output::Shown) }
    }

    /// No process is started: `relay` speaks for a probe in the REPL at this address.
    pub fn in_repl(address: &str, relay: impl FnOnce(&mut Link) -> Result<()> + Send + 'static) -> Self {
        let mut shown = Command::new("repl");
        shown.arg(address);
        Self { has_probe: true, relay: Some(Box::new(relay)), ..Self::new(shown, Output::Shown) }
    }

    pub fn decoded(command: Command, decoder: impl Decoder + 'a) -> Self {
        Self::new(command, Output::Lines(Box::new(decoder)))
    }
}
