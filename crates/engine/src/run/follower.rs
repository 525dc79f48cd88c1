//! Follows one process that runs tests: reads its probe and its output, and times its tests.

use super::ending::{Ending, KillReason};
use super::expected::Expected;
use super::names;
use super::output::Transcript;
use super::pass::Pass;
use super::progress::Progress;
use super::stopwatch::Stopwatch;
use crate::adapter::{Driver, Launch, Message, Output, Work, stands_for_namespace};
use crate::process::{Channel, Heard, Process, command_line};
use crate::{spare, stamp};
use anyhow::{Context, Result};
use formats::{Lines, Piece};
use protocol::clip::{self, Tail};
use protocol::{
    Assertion, Body, Explanation, Outcome, Prevented, SourceEnd, SourceStart, Stream, SuiteError, Test,
    TestEnd, TestStart, test_id,
};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// Events are sent on in batches this far apart, which spares every later stage a wake-up each.
const BATCH_TIME: Duration = Duration::from_millis(30);
/// The pause after a probe's result. Waking for each of many quick tests would take longer than they do.
const SHORTEST_PAUSE: Duration = Duration::from_micros(150);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);
/// No test is quicker, so a probe with tests left has no question for this long each.
const QUICKEST_TEST: Duration = Duration::from_micros(4);

/// A test that has started, or a namespace that is loading.
pub struct Running {
    pub ns: String,
    pub var: Option<String>,
    pub since: Instant,
    pub is_timed: bool,
    /// Its `test-start` has been passed on. One that ends within the batch needs none.
    pub is_announced: bool,
}

pub struct Follower<'a> {
    pub pass: &'a Pass<'a>,
    pub source: u32,
    pub launch: Launch<'a>,
    pub work: &'a Work,
    pub driver: &'a dyn Driver,
    pub progress: &'a mut Progress,
    pub running: Vec<Running>,
    /// The namespaces whose processes should be ending, and since when. `None` is the tool itself.
    pub exiting: Vec<(Option<String>, Instant)>,
    /// How often it has asked about each namespace.
    pub asked: HashMap<String, u32>,
    pub replies: Vec<String>,
    pub last_output: Tail<600>,
    pub has_probe_spoken: bool,
    pub is_done: bool,
    /// How often the probe has said `done`, and whether the tool then exited with a failure.
    pub runs_done: usize,
    pub has_tool_failed: bool,
    pub has_failure: bool,
    /// The exit status needs no checking against the results.
    pub is_explained: bool,
    /// Why we ended the process, if we did.
    pub ended_by: Option<KillReason>,
    pub ending: Ending,
    /// Those of subtests that ran although they were not selected.
    pub stray_failures: Vec<TestEnd>,
    /// The ids of parents that may have left subtests out.
    pub cut_short: Vec<String>,
    /// Under `--explain`.
    pub stopwatch: Option<Stopwatch>,
    pub printed: Transcript,
    /// The failed tries of the tests that the tool is retrying, by id.
    pub tries: HashMap<String, Vec<TestEnd>>,
    expected: Expected<'a>,
    lines: Lines,
    has_new_result: bool,
}

/// Starts the process, and returns when it has ended.
pub fn follow<'a>(
    pass: &'a Pass<'a>,
    mut launch: Launch<'a>,
    work: &'a Work,
    driver: &'a dyn Driver,
    progress: &'a mut Progress,
) -> Result<Ending> {
    let stopwatch = pass.query.explain.then(Stopwatch::start);
    let mut account = Vec::new();
    let (process, startup) = start(pass, &mut launch, &mut account)?;
    let start = SourceStart {
        decode: if let Output::Parsed(format) = &launch.output { Some(format.clone()) } else { None },
        startup: startup.map(String::from),
        ..pass.source_for(&launch.command)
    };
    progress.tests.values_mut().for_each(|counts| counts.offered = 0);
    let mut follower = Follower {
        pass,
        source: pass.context.open_source(start),
        asked: HashMap::new(),
        replies: launch.greeting.take().into_iter().collect(),
        launch,
        work,
        driver,
        progress,
        running: Vec::new(),
        exiting: Vec::new(),
        last_output: Tail::default(),
        has_probe_spoken: false,
        is_done: false,
        runs_done: 0,
        has_tool_failed: false,
        has_failure: false,
        is_explained: false,
        ended_by: None,
        ending: Ending::default(),
        stray_failures: Vec::new(),
        cut_short: Vec::new(),
        stopwatch,
        printed: Transcript::new(pass),
        tries: HashMap::new(),
        expected: Expected::of(work),
        lines: Lines::default(),
        has_new_result: false,
    };
    if pass.query.explain {
        follower.take(Explanation::new("command", command_line(&follower.launch.command)).into());
        account.into_iter().for_each(|line| follower.take(line.into()));
    }
    if let Some(Test { ns, var, .. }) = follower.launch.only_test.take() {
        follower.receive(TestStart { ns, var, paused: false }.into());
    }
    let end = follower.wait(process);
    for line in follower.stopwatch.take().into_iter().flat_map(Stopwatch::finish) {
        follower.take(line.into());
    }
    Ok(follower.account_for(end))
}

/// Claims a spare, or else starts the command. The report says which, where there can be spares.
fn start(
    pass: &Pass,
    launch: &mut Launch,
    account: &mut Vec<Explanation>,
) -> Result<(Process, Option<&'static str>)> {
    if let Some(relay) = launch.relay.take() {
        return Ok((Process::relay(relay)?, Some("repl")));
    }
    let one_pipe = !matches!(launch.output, Output::Shown);
    let can_start_early = !launch.warmups.is_empty();
    if can_start_early {
        // A spare lacks these, and a test must not be able to tell the two apart.
        stamp::VOLATILE_VARIABLES.iter().for_each(|name| _ = launch.command.env_remove(name));
        if !pass.suite.keeps_spares(pass.query) {
            account.push(Explanation::new("spare", "none is used under --cold or in CI"));
        } else if let Some(process) = spare::claim(&launch.command, one_pipe, &launch.warmups, account) {
            return Ok((process, Some("spare")));
        }
    }
    let channel = launch.has_probe.then(Channel::new).transpose()?;
    let spawn = if pass.query.interactive { Process::spawn_interactive } else { Process::spawn };
    let process = spawn(&mut launch.command, &pass.context.marker, channel, one_pipe)?;
    if pass.query.interactive {
        pass.context.stop.lend_ctrl_c();
    }
    Ok((process, can_start_early.then_some("cold")))
}

impl Follower<'_> {
    fn wait(&mut self, mut process: Process) -> Result<SourceEnd> {
        let context = self.pass.context;
        let mut flush_at = Some(Instant::now() + BATCH_TIME);
        loop {
            self.replies.drain(..).for_each(|reply| process.reply(&reply));
            let is_watched = self.ended_by.is_none();
            let timeout = self.next_timeout().filter(|_| is_watched).map(|(at, _)| at);
            let (mut heard_any, mut failure) = (false, Ok(()));
            let alarm = is_watched.then_some(&context.stop.alarm);
            let ended = process.listen(alarm, timeout.into_iter().chain(flush_at).min(), |heard| {
                heard_any = true;
                if failure.is_ok() {
                    failure = self.hear(heard);
                }
            })?;
            failure?;
            if let Some(end) = ended {
                self.decode(None);
                return Ok(end);
            }
            if std::mem::take(&mut self.has_new_result) && self.replies.is_empty() && !self.is_done {
                let left = self.progress.left();
                std::thread::sleep((QUICKEST_TEST * left as u32).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            }
            let now = Instant::now();
            if flush_at.take_if(|at| *at <= now).is_some() {
                self.announce_starts();
                context.flush();
            } else if heard_any {
                flush_at.get_or_insert(now + BATCH_TIME);
            }
            if is_watched {
                // A slow reader downstream may have held us up: only time before the last read counts.
                let overdue = self.next_timeout().filter(|(at, _)| Some(*at) == timeout && *at <= now);
                let must_fail_fast =
                    self.has_failure && self.launch.lacks_fail_fast && self.pass.fails_fast();
                let is_stopped = context.stop.is_set() || must_fail_fast;
                self.ended_by = overdue.map(|(_, cause)| cause).or(is_stopped.then_some(KillReason::Stop));
                if self.ended_by.is_some() {
                    process.terminate();
                }
            }
        }
    }

    fn announce_starts(&mut self) {
        for test in self.running.iter_mut().filter(|test| !test.is_announced) {
            let start =
                TestStart { ns: test.ns.clone(), var: test.var.clone().unwrap_or_default(), paused: false };
            self.pass.emit_from(self.source, start.into());
            test.is_announced = true;
        }
    }

    fn next_timeout(&self) -> Option<(Instant, KillReason)> {
        let allowed = Duration::try_from_secs_f64(self.pass.query.timeout?).ok()? + self.launch.grace;
        let tests = self
            .running
            .iter()
            .filter(|test| test.is_timed)
            .map(|test| (test.since, KillReason::Timeout(test.id())));
        let exits = self.exiting.iter().map(|(ns, since)| (*since, KillReason::Lingering(ns.clone())));
        let (since, cause) = tests.chain(exits).min_by_key(|(since, _)| *since)?;
        Some((since.checked_add(allowed)?, cause))
    }

    fn hear(&mut self, heard: Heard) -> Result<()> {
        match heard {
            Heard::Output(stream, text) => {
                self.last_output.push(text);
                if !matches!(self.launch.output, Output::Lines(_)) {
                    self.show(stream, text.into());
                }
                self.decode(Some(text));
                if self.pass.query.interactive && matches!(self.launch.output, Output::Lines(_)) {
                    self.pass.echo.prompt(text);
                }
            }
            Heard::ProbeLine("") => {}
            Heard::ProbeLine(line) => {
                self.has_probe_spoken = true;
                let nonsense = || {
                    format!(
                        "the {} probe wrote {:?}",
                        self.pass.suite.id.framework,
                        clip::one_line(line, 200)
                    )
                };
                self.receive(Message::from_json(line).with_context(nonsense)?);
            }
        }
        Ok(())
    }

    fn show(&mut self, stream: Stream, text: String) {
        self.printed.push(&text);
        self.pass.emit_from(self.source, protocol::Output { stream, text, ns: None, var: None }.into());
    }

    /// Gives the decoder more output, or with `None` the end of it.
    fn decode(&mut self, text: Option<&str>) {
        let (mut messages, mut shown) = (Vec::new(), String::new());
        match &mut self.launch.output {
            Output::Shown | Output::Parsed(_) => {}
            Output::Format(decoder) => {
                let mut events = Vec::new();
                match text {
                    Some(text) => decoder.feed(text, &mut events),
                    None => decoder.finish(&mut events),
                }
                messages.extend(events.into_iter().map(Message::Event));
            }
            Output::Lines(decoder) => {
                let mut take = |piece: Piece| {
                    if let Piece::Line(line) = piece
                        && let Some(line) = decoder.line(line, &mut messages)
                    {
                        shown.extend([&line, "\n"]);
                    }
                };
                match text {
                    Some(text) => self.lines.feed(text, &mut take),
                    None => {
                        self.lines.finish(&mut take);
                        decoder.finish(&mut messages);
                    }
                }
            }
        }
        messages.into_iter().for_each(|message| self.receive(message));
        if !shown.is_empty() {
            self.show(Stream::Stdout, shown);
        }
    }

    /// Keeps track of an event, and passes it on.
    pub fn take(&mut self, mut body: Body) {
        names::each_namespace(&mut body, |ns| self.pass.suite.localise(ns));
        match &mut body {
            Body::TestStart(TestStart { ns, var, paused }) => {
                self.running.retain(|test| test.var.is_some());
                self.exiting.retain(|(own, _)| own.as_ref() != Some(ns));
                self.stop_timing(ns, var);
                let (ns, var) = (std::mem::take(ns), Some(std::mem::take(var)));
                let test = Running { ns, var, since: Instant::now(), is_timed: true, is_announced: false };
                return self.running.extend((!*paused).then_some(test));
            }
            // What a tool says of a test or of itself while we end it is our doing.
            Body::TestEnd(end) if self.was_ended_by_us(end) => return,
            Body::TestEnd(end) if end.retried => return self.hold_try(std::mem::take(end)),
            Body::SuiteError(_) if self.ended_by.is_some() => return,
            Body::TestEnd(end) if self.expected.is_stray_failure(end, self.driver) => {
                self.is_explained = true;
                self.stop_timing(&end.ns, &end.var);
                return self.stray_failures.push(std::mem::take(end));
            }
            Body::TestEnd(end) if !self.expected.is_reported(end, &self.progress.failed) => {
                self.is_explained |= end.outcome.is_failure();
                return self.stop_timing(&end.ns, &end.var);
            }
            Body::TestEnd(end) if !self.pass.admits(end) => {
                self.is_explained |= end.outcome.is_failure();
                self.progress.record(end);
                return self.stop_timing(&end.ns, &end.var);
            }
            Body::TestEnd(end) => self.end_test(end),
            Body::Prevented(Prevented { ns: Some(ns), var: Some(var) }) => {
                self.cut_short.push(test_id(ns, var))
            }
            Body::NsEnd(protocol::NsEnd { ns, .. })
            | Body::SuiteError(SuiteError { ns: Some(ns), var: None, .. }) => {
                self.running.retain(|test| test.var.is_some() || test.ns != *ns);
                self.exiting.retain(|(own, _)| own.as_ref() != Some(ns));
                self.progress.finished_namespaces.insert(ns.clone());
                self.progress.finished_runs.extend(self.asked.get(ns).map(|nth| (ns.clone(), *nth)));
            }
            _ => {}
        }
        if let Body::SuiteError(error) = &body {
            self.ending.has_errors = true;
            if self.progress.repeats_load_error(error) && self.work.is_restart {
                return self.is_explained = true;
            }
        }
        self.pass.emit_from(self.source, body);
    }

    pub fn end_test(&mut self, end: &mut TestEnd) {
        self.running.retain(|test| !test.is(&end.ns, &end.var));
        let lost_failures = &mut self.progress.lost_failures;
        if !lost_failures.is_empty() && lost_failures.remove(&end.id()) && !end.outcome.is_failure() {
            let message = "it failed in a process that then died, and passed when run by itself";
            (end.outcome, end.assertions) = (Outcome::Failed, vec![Assertion::fault(message)]);
        }
        if end.outcome.is_failure() {
            self.has_failure = true;
            if let (Some(locate), None) = (&mut self.launch.locate, end.line) {
                locate(end);
            }
        }
        self.has_new_result = self.launch.has_probe;
        self.date(end);
        self.report_tries(end);
        self.progress.record(end);
    }

    /// Works out when a test that has just ended began.
    pub fn date(&self, end: &mut TestEnd) {
        let since_start = |ms: f64| ((self.pass.context.elapsed_ms() - ms).max(0.0) * 10.0).round() / 10.0;
        end.start_ms = end.start_ms.or(end.ms.map(since_start));
    }

    /// A test without a result is no longer running. The later stages are told if they saw it start.
    pub fn stop_timing(&mut self, ns: &str, var: &str) {
        if self.running.extract_if(.., |test| test.is(ns, var)).filter(|test| test.is_announced).count() > 0 {
            self.pass
                .emit_from(self.source, TestStart { ns: ns.into(), var: var.into(), paused: true }.into());
        }
    }

    fn was_ended_by_us(&self, end: &TestEnd) -> bool {
        let is_running = || self.running.iter().any(|test| test.is(&end.ns, &end.var));
        match &self.ended_by {
            Some(KillReason::Timeout(id)) if *id == end.id() => true,
            // A decoder that sees no failure before the output ends may take that for a pass.
            Some(KillReason::Stop) => end.outcome != Outcome::Failed && is_running(),
            Some(KillReason::Lingering(Some(ns))) if *ns == end.ns && stands_for_namespace(&end.var) => true,
            Some(_) => end.outcome == Outcome::Errored && is_running(),
            None => false,
        }
    }
}

impl Running {
    pub fn id(&self) -> String {
        test_id(&self.ns, self.var.as_deref().unwrap_or(""))
    }

    fn is(&self, ns: &str, var: &str) -> bool {
        self.var.as_deref() == Some(var) && self.ns == ns
    }
}
