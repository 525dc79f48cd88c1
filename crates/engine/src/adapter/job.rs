//! What an adapter is told of a run, and what it may ask of the engine.

use super::{Suite, Work};
use crate::context::Context;
use crate::process::{Heard, Process, command_line};
use crate::spare::Request;
use anyhow::{Result, bail, ensure};
use host::os;
use protocol::clip::{self, Capture};
use protocol::{Body, Explanation, Note, Output, SourceEnd, Stream, SuiteError};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// `verdikt-runner --worker FRAMEWORK ARG…` calls [`super::Adapter::worker`].
pub const WORKER_FLAG: &str = "--worker";

/// The most that a command which runs no tests may print on stdout, in bytes.
const LONGEST_REPLY: usize = 256 << 20;

/// One run of one suite.
pub struct Job<'a> {
    pub suite: &'a Suite,
    pub scope: Scope<'a>,
    /// The project's folder, and the one that the user is in.
    pub project: &'a Path,
    pub cwd: &'a Path,
    /// Those of `--arg`. [`Self::args`] adds the suite's own.
    pub given_args: &'a [String],
    /// The tests are only being listed. A probe offers them as usual, and none is picked.
    pub list: bool,
    /// The tool should stop at its first failure.
    pub fail_fast: bool,
    /// Seconds for each test. The engine enforces it.
    pub timeout: Option<f64>,
    /// `-j`.
    pub jobs: Option<u32>,
    pub seed: Option<u64>,
    /// `-s`: the tool should let the tests' output through as it comes.
    pub no_capture: bool,
    /// `--interactive`: and should leave them stdin, and run them in its own process.
    pub interactive: bool,
    /// `-v`: the tool should tell what passing tests print.
    pub verbose: bool,
    /// The probe or the decoder is to tell what tests have [`super::Used`].
    pub records: bool,
    pub(crate) context: &'a Context,
    pub(crate) emit: &'a (dyn Fn(Body) + Sync),
    pub(crate) claim_module: &'a (dyn Fn(&str) + Sync),
}

/// Where the selected tests may be, and what it takes to tell them. An adapter needs this only to save
/// time or to override a default of its project: the engine still picks every test.
#[derive(Debug, Default)]
pub struct Scope<'a> {
    /// The path arguments within the suite. Empty if they select all of it.
    pub paths: Vec<&'a Path>,
    /// Those of them that have a line. Their tests should be offered with their last lines.
    pub files_with_lines: Vec<&'a Path>,
    /// Where namespaces are files: those that are named or outstanding. The tool may not find them itself.
    pub named_files: Vec<PathBuf>,
    /// Nothing is selected but what is named.
    pub is_by_name: bool,
    /// Every namespace under `paths` is wanted, or without any paths every one.
    pub is_by_path: bool,
    /// Single tests are picked, and not only whole namespaces, so offers need their tags and docs.
    pub picks_tests: bool,
    /// `--include` and `--exclude`.
    pub included_tags: &'a [String],
    pub excluded_tags: &'a [String],
    /// `--module`. See [`Job::claim_module`].
    pub modules: &'a [String],
    /// The roots of the run's other suites of this framework below this one, which run their own files.
    pub inner_roots: Vec<&'a Path>,
    /// Under `--changed`: the lower a namespace's rank, the likelier it is to fail. One without is new, and
    /// counts as 0. The parts of [`super::Work`] are already in this order.
    pub ranks: HashMap<String, u8>,
    /// Under `--changed`, by namespace: tests that will not be picked, and can be offered by their names alone.
    pub unchanged_tests: HashMap<String, HashSet<String>>,
}

/// What a command that runs no tests has printed.
pub struct Reply {
    pub stdout: String,
    /// Cut in the middle if long.
    pub stderr: String,
    pub end: SourceEnd,
}

/// Ends a dry run at a command that would take long, which is then shown.
#[derive(Debug)]
pub(crate) struct DryRun(pub Command);

impl std::error::Error for DryRun {}

impl std::fmt::Display for DryRun {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "a dry run does not start {}", self.0.get_program().display())
    }
}

impl Job<'_> {
    /// The arguments for the framework: the suite's, then those of `--arg`.
    pub fn args(&self) -> impl Iterator<Item = &String> {
        // What follows a `--` among the others may not be for the tool.
        let for_debugger = self.context.query.debugger_args.iter().filter(|_| !self.list);
        self.suite.config.args.iter().chain(for_debugger).chain(self.given_args)
    }

    /// Whether every namespace and test that a probe names will be picked, so that it need not wait for replies.
    pub fn picks_all(&self, work: &Work) -> bool {
        work.is_whole && self.scope.inner_roots.is_empty()
    }

    /// The value of a flag that the framework's conventions add.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.context.query.flags.0.get(name).map(String::as_str)
    }

    /// Tells that the tool selects this `--module` itself, so the engine is not to look for its folder.
    pub fn claim_module(&self, name: &str) {
        (self.claim_module)(name);
    }

    /// The suite's configured `command`, with `%s` as the `--module`, or as nothing without one.
    pub fn launcher(&self) -> Option<Command> {
        let (program, words) = self.suite.config.command.split_first()?;
        let mut command = self.suite.command(program);
        for word in words {
            match self.scope.modules {
                _ if !word.contains("%s") => _ = command.arg(word),
                [] if word == "%s" => {}
                [] => _ = command.arg(word.replace("%s", "")),
                modules => _ = command.args(modules.iter().map(|name| word.replace("%s", name))),
            }
        }
        Some(command)
    }

    /// A command that calls this adapter's `worker` in a new process.
    pub fn worker(&self) -> Result<Command> {
        let mut command = self.suite.command(std::env::current_exe()?);
        command.args([WORKER_FLAG, self.suite.description().name]);
        Ok(command)
    }

    /// The user's own runtime, if the tests are to run there.
    pub fn repl(&self) -> Option<&protocol::Repl> {
        self.context.query.repl.as_ref()
    }

    /// Whether spares are used and left. They are not under `--cold`, or in CI.
    pub fn keeps_spares(&self) -> bool {
        self.suite.keeps_spares(&self.context.query)
    }

    /// Has a process that outlives the run call this adapter's `prepare` with the data, as JSON.
    /// A failure only makes the next run slower, so none is reported.
    pub fn prepare_next_run(&self, data: &impl serde::Serialize) {
        let Suite { id, root, .. } = self.suite;
        let suite = format!("{}:{}:{}", root.display(), id.framework, id.ordinal);
        if let Ok(data) = serde_json::to_string(data) {
            let (framework, keeps_spares) = (id.framework.clone(), self.keeps_spares());
            _ = Request { framework, data, suite, keeps_spares }.start();
        }
    }

    /// Whether the run has been interrupted, or stopped by `--fail-fast`.
    pub fn is_stopped(&self) -> bool {
        self.context.stop.is_set()
    }

    /// Tells the user something that does not change the status.
    pub fn note(&self, text: impl Into<String>) {
        (self.emit)(Note::new(text).into());
    }

    /// Whether `--explain` was given. Ask only where an explanation takes time to work out.
    pub fn explains(&self) -> bool {
        self.context.query.explain
    }

    /// Adds a line to what `--explain` reports.
    pub fn explain(&self, line: Explanation) {
        (self.emit)(line.into());
    }

    /// Shows what a compiler or a build tool printed.
    pub fn show(&self, text: &str) {
        if !text.trim().is_empty() {
            (self.emit)(Output { stream: Stream::Stderr, text: text.into(), ..Output::default() }.into());
        }
    }

    /// Reports that something does not build or load, where the rest can still run.
    pub fn report(&self, error: SuiteError) {
        (self.emit)(error.into());
    }

    /// Returns the command unless this is a dry run, which ends here by showing it. For one that
    /// builds or downloads: `job.ask(job.unless_dry(command)?)`.
    pub fn unless_dry(&self, command: Command) -> Result<Command> {
        if self.context.query.dry_run { Err(DryRun(command).into()) } else { Ok(command) }
    }

    /// Runs a command that runs no tests: one that builds, lists, or gives a classpath.
    pub fn ask(&self, command: Command) -> Result<Reply> {
        self.wait_for(command, false)
    }

    /// The same, with stderr joined to stdout in the order in which they were written.
    pub fn ask_joined(&self, command: Command) -> Result<Reply> {
        self.wait_for(command, true)
    }

    /// The stdout of [`Self::ask`]. If the command fails, its output is shown and that is an error.
    pub fn read(&self, command: Command) -> Result<String> {
        let program = command.get_program().display().to_string();
        let Reply { stdout, stderr, end } = self.ask(command)?;
        if end.succeeded() {
            return Ok(stdout);
        }
        let said = if stderr.trim().is_empty() { stdout } else { stderr };
        self.show(&said);
        bail!("{program} {}: {}", os::describe(&end), clip::one_line(&clip::plain(&said), 400))
    }

    fn wait_for(&self, mut command: Command, one_pipe: bool) -> Result<Reply> {
        let context = self.context;
        ensure!(!context.stop.is_set(), "stopped");
        context.flush();
        let started = Instant::now();
        let mut process = Process::spawn(&mut command, &context.marker, None, one_pipe)?;
        let (mut stdout, mut stderr) = (String::new(), Capture::default());
        loop {
            let ended = process.listen(Some(&context.stop.alarm), None, |heard| match heard {
                Heard::Output(Stream::Stdout, text) => stdout.push_str(text),
                Heard::Output(_, text) | Heard::ProbeLine(text) => stderr.push(text),
            })?;
            ensure!(!context.stop.is_set(), "stopped");
            let program = command.get_program().display();
            ensure!(stdout.len() <= LONGEST_REPLY, "{program} printed over {} MiB", LONGEST_REPLY >> 20);
            if let Some(end) = ended {
                self.explain(Explanation::new("prepare", command_line(&command)).timed(started.elapsed()));
                return Ok(Reply { stdout, stderr: stderr.finish().unwrap_or_default(), end });
            }
        }
    }
}
