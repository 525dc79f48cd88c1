//! What an adapter works with: one pass over one suite.

use super::follow::{Follower, Outcome};
use super::process::{Heard, Process, cannot_start};
use super::{Channel, Engine, Progress, Step, outgoing};
use crate::adapter::WORKER_FLAG;
use crate::select::{self, Selector};
use crate::suite::Suite;
use anyhow::{Result, bail, ensure};
use protocol::clip::{Capture, one_line};
use protocol::{Body, Output, Plan, Query, SourceEnd, SourceStart, Stream, Test};
use std::collections::HashSet;
use std::process::Command;
use std::sync::Mutex;

/// How many tests one `plan` event lists, which keeps it far below the limit on frames.
const TESTS_PER_PLAN: usize = 2000;

/// The most that a command which runs no tests may print on stdout, in bytes.
const LONGEST_REPLY: usize = 256 << 20;

pub struct Job<'a> {
    pub suite: &'a Suite,
    pub query: &'a Query,
    pub selector: Selector<'a>,
    pub(super) engine: &'a Engine,
    /// 0 for the first pass, and counting up for retries.
    attempt: u32,
    /// The source of the events that belong to no process.
    source: u32,
    pub(crate) ledger: Mutex<Ledger>,
}

/// What a pass has come to so far, in the suite's own names.
#[derive(Default)]
pub(crate) struct Ledger {
    pub planned: usize,
    pub ended: usize,
    /// Those with a result.
    pub namespaces: HashSet<String>,
    /// Those whose tests were offered or listed, or that ran to their end.
    pub reached: HashSet<String>,
    pub failed: Vec<String>,
    /// In a retest, the ids of all results, and of the tests that hold them as subtests or cases.
    pub retested: HashSet<String>,
    pub has_errors: bool,
    pub has_given_up: bool,
}

/// What a command that runs no tests has printed.
pub struct Reply {
    pub stdout: String,
    /// Cut in the middle if long.
    pub stderr: String,
    pub end: SourceEnd,
}

impl<'a> Job<'a> {
    pub(crate) fn new(engine: &'a Engine, suite: &'a Suite, selector: Selector<'a>, attempt: u32) -> Self {
        let mut job = Self {
            suite,
            query: &engine.query,
            selector,
            engine,
            attempt,
            source: 0,
            ledger: Mutex::default(),
        };
        job.source = engine.open_source(job.new_source());
        job
    }

    /// Whether the framework should stop at its first failure. One that may be retried is none yet.
    pub fn fails_fast(&self) -> bool {
        self.query.fail_fast && self.query.retries == 0
    }

    /// Whether the run has been interrupted, or stopped by `--fail-fast`.
    pub fn is_stopped(&self) -> bool {
        self.engine.stop.is_set()
    }

    pub fn is_retry(&self) -> bool {
        self.attempt > 0
    }

    /// Whether nothing has gone wrong in this pass so far.
    pub fn is_green(&self) -> bool {
        let ledger = self.ledger.lock().unwrap();
        ledger.failed.is_empty() && !ledger.has_errors && !self.is_stopped()
    }

    /// Tells that the framework has stopped at a failure, as the project has set it to. Other suites go on.
    pub fn give_up(&self) {
        self.ledger.lock().unwrap().has_given_up = true;
    }

    /// The arguments for the framework: the suite's, then those of `--arg`.
    pub fn args(&self) -> impl Iterator<Item = &String> {
        self.suite.config.args.iter().chain(self.given_args())
    }

    /// Those of `--arg`. A retest without any takes those that its tests failed with.
    pub fn given_args(&self) -> &'a [String] {
        let query = self.query;
        let first = query.outstanding.iter().find(|target| target.suite == self.suite.id);
        first.filter(|_| query.retest && query.args.is_empty()).map_or(&query.args, |target| &target.args)
    }

    /// The suite's configured `command`, with `%s` as the `--module`, or as nothing without one.
    pub fn launcher(&self) -> Result<Option<Command>> {
        let Some((program, words)) = self.suite.config.command.split_first() else { return Ok(None) };
        let mut command = self.suite.command(program);
        for word in words {
            match self.query.modules.as_slice() {
                _ if !word.contains("%s") => _ = command.arg(word),
                [] if word == "%s" => {}
                [] => _ = command.arg(word.replace("%s", "")),
                modules => {
                    // The word may be a shell script.
                    let is_plain = |name: &String| {
                        !name.starts_with('-')
                            && name.chars().all(|c| c.is_alphanumeric() || "_-./:".contains(c))
                    };
                    ensure!(
                        modules.iter().all(is_plain),
                        "a module's name may hold only letters, digits and _-./:"
                    );
                    ensure!(
                        modules.len() == 1 || word == "%s",
                        "this suite's command takes one module at a time"
                    );
                    modules.iter().for_each(|name| self.selector.claim_module(name));
                    command.args(modules.iter().map(|name| word.replace("%s", name)));
                }
            }
        }
        Ok(Some(command))
    }

    /// A command that calls this adapter's `worker` in a new process.
    pub fn worker(&self) -> Result<Command> {
        let mut command = self.suite.command(std::env::current_exe()?);
        command.args([WORKER_FLAG, self.suite.traits().name]);
        Ok(command)
    }

    /// Sends an event that belongs to no process, such as a build error or a note.
    pub fn emit(&self, body: impl Into<Body>) {
        let mut body = body.into();
        outgoing::each_namespace(&mut body, |ns| outgoing::localise(ns, self.suite));
        self.emit_from(self.source, body);
    }

    /// Selects among tests that the adapter has listed, and announces those chosen. Each of them
    /// must then get a result.
    pub fn plan(&self, mut tests: Vec<Test>) -> Vec<Test> {
        tests.iter_mut().for_each(|test| outgoing::localise(&mut test.ns, self.suite));
        self.reach(&tests);
        let mut picks = self.selector.pick(&tests).into_iter();
        tests.retain(|_| picks.next() == Some(true));
        self.announce(self.source, tests.clone());
        tests
    }

    /// Runs a command that runs no tests: one that builds, lists, or gives a classpath.
    pub fn ask(&self, mut command: Command) -> Result<Reply> {
        self.engine.flush();
        let mut process = Process::spawn(&mut command, &self.engine.marker, None, false)?;
        let (mut stdout, mut stderr) = (String::new(), Capture::default());
        loop {
            let ended = process.listen(Some(&self.engine.stop.alarm), None, |heard| match heard {
                Heard::Output(Stream::Stdout, text) => stdout.push_str(text),
                Heard::Output(_, text) | Heard::ProbeLine(text) => stderr.push(text),
            })?;
            ensure!(!self.is_stopped(), "stopped");
            let program = command.get_program().display();
            ensure!(stdout.len() <= LONGEST_REPLY, "{program} printed over {} MiB", LONGEST_REPLY >> 20);
            if let Some(end) = ended {
                return Ok(Reply { stdout, stderr: stderr.finish().unwrap_or_default(), end });
            }
        }
    }

    /// The stdout of [`Self::ask`]. If the command fails, its output is shown and that is an error.
    pub fn read(&self, command: Command) -> Result<String> {
        let program = command.get_program().display().to_string();
        let Reply { stdout, stderr, end } = self.ask(command)?;
        if end.succeeded() {
            return Ok(stdout);
        }
        let said = if stderr.trim().is_empty() { stdout } else { stderr };
        let gist = one_line(&protocol::clip::plain(&said), 400);
        self.emit(Output { stream: Stream::Stderr, text: said, ..Output::default() });
        bail!("{program} {}: {gist}", end.describe())
    }

    /// Runs a process. If it crashes or times out, the suite has not finished.
    pub fn run(&self, step: Step) -> Result<()> {
        self.run_one(step, None).map(drop)
    }

    /// Runs a process, and whenever one ends in a test or a load, errors just that and asks for the
    /// next. A probe's offers are answered so that no test runs twice. `None` ends the series.
    pub fn run_to_the_end(&self, mut next: impl FnMut(&Progress) -> Result<Option<Step>>) -> Result<()> {
        let mut progress = Progress::default();
        while let Some(step) = next(&progress)? {
            let before = progress.amount();
            if self.run_one(step, Some(&mut progress))? == Outcome::Over {
                break;
            }
            ensure!(progress.amount() > before, "the test process keeps ending before it gets anything done");
        }
        Ok(())
    }

    /// Calls `work` on each item, on up to `-j` threads.
    pub fn in_parallel<T: Send>(&self, items: Vec<T>, work: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
        self.engine.in_parallel(items, |item| if self.is_stopped() { Ok(()) } else { work(item) })
    }

    /// Deals namespaces into up to `-j` groups of about equal time, the longest first.
    /// Without `-j` there is one group, in the order given.
    pub fn deal<T>(&self, items: Vec<T>, ns: impl Fn(&T) -> &str) -> Vec<Vec<T>> {
        let hands = if self.query.list { 1 } else { self.query.jobs.unwrap_or(1) as usize };
        select::deal(items, hands, &self.query.timings, self.suite, ns)
    }

    fn new_source(&self) -> SourceStart {
        SourceStart {
            suite: Some(self.suite.id.clone()).filter(|id| !id.framework.is_empty()),
            prefix: self.suite.prefix.clone(),
            args: self.given_args().into(),
            ..SourceStart::default()
        }
    }

    fn run_one(&self, mut step: Step, progress: Option<&mut Progress>) -> Result<Outcome> {
        self.engine.with_slot(|| {
            if self.is_stopped() {
                return Ok(Outcome::Over);
            }
            let words = std::iter::once(step.command.get_program()).chain(step.command.get_args());
            let start = SourceStart {
                command: words.map(|word| word.to_string_lossy().into()).collect(),
                decode: step.decode.clone().filter(|_| !self.query.dry_run),
                startup: step.startup.map(String::from),
                ..self.new_source()
            };
            if self.query.dry_run {
                self.engine.emit(self.engine.open_source(start), SourceEnd::default());
                let missing = |_| cannot_start(&step.command, &std::io::ErrorKind::NotFound.into());
                return which::which(step.command.get_program()).map(|_| Outcome::Over).map_err(missing);
            }
            let process = match step.process.take() {
                Some(process) => process,
                None => {
                    let one_pipe = step.decoder.is_some() || step.decode.is_some();
                    let channel = step.probe.then(Channel::new).transpose()?;
                    Process::spawn(&mut step.command, &self.engine.marker, channel, one_pipe)?
                }
            };
            Ok(Follower::new(self, self.engine.open_source(start), step, progress).follow(process))
        })
    }

    pub(super) fn has_tests_left(&self) -> bool {
        let ledger = self.ledger.lock().unwrap();
        ledger.ended < ledger.planned || !self.selector.wanted().is_subset(&ledger.reached)
    }

    pub(super) fn reach(&self, tests: &[Test]) {
        let namespaces = tests.chunk_by(|a, b| a.ns == b.ns).map(|tests| tests[0].ns.clone());
        self.ledger.lock().unwrap().reached.extend(namespaces);
    }

    /// A retry announces nothing: a test that it does not reach simply stays failed.
    pub(super) fn announce(&self, source: u32, tests: Vec<Test>) {
        let mut tests = tests.into_iter().filter(|_| self.attempt == 0).peekable();
        while tests.peek().is_some() {
            self.emit_from(source, Plan { tests: tests.by_ref().take(TESTS_PER_PLAN).collect() }.into());
        }
    }

    /// The event's namespaces must be local already.
    pub(super) fn emit_from(&self, source: u32, mut body: Body) {
        let mut ledger = self.ledger.lock().unwrap();
        match &mut body {
            Body::Plan(plan) => ledger.planned += plan.tests.len(),
            Body::NsEnd(end) => _ = ledger.reached.insert(end.ns.clone()),
            Body::SuiteError(_) => ledger.has_errors = true,
            Body::TestEnd(test) => {
                self.selector.saw(&test.ns, &test.var);
                test.attempt += self.attempt;
                ledger.ended += 1;
                if self.query.retest {
                    ledger.retested.extend(test.lineage());
                }
                ledger.failed.extend(test.outcome.is_failure().then(|| test.id()));
                if !ledger.namespaces.contains(&test.ns) {
                    ledger.namespaces.insert(test.ns.clone());
                }
            }
            _ => {}
        }
        drop(ledger);
        outgoing::publish(&mut body, self.suite, self.query.project.as_ref());
        self.engine.emit(source, body);
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.engine.emit(self.source, SourceEnd::default());
    }
}
