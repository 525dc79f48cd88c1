//! Follows the output of one test binary.

use crate::doctest::Doctest;
use crate::locator::Locator;
use crate::schedule::Schedule;
use crate::target::Target;
use anyhow::Result;
use engine::{Crash, Decoder, Message};
use protocol::{Body, Counts, NsEnd, NsStart, Outcome, Output, SuiteError, TestEnd, TestStart};
use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

pub struct HarnessDecoder {
    /// The tests to report, by the harness's names, and whether each has been reported. `None` means all.
    pub wanted: Option<HashMap<String, bool>>,
    /// With it, the engine is told when each test starts.
    pub schedule: Option<Schedule>,
    /// The process runs one test, whose output is all that it prints.
    pub is_isolated: bool,
    pub has_begun: bool,
    ns: String,
    locator: Locator,
    libtest: Box<dyn formats::Decoder>,
    crash: Option<Crash>,
    started: Instant,
}

impl HarnessDecoder {
    pub fn new(target: &Target, base: &Path) -> Result<Self> {
        Ok(Self {
            wanted: None,
            schedule: None,
            is_isolated: false,
            has_begun: false,
            ns: target.ns(),
            locator: Locator::new(target, base),
            libtest: formats::live_decoder("libtest")?,
            crash: None,
            started: Instant::now(),
        })
    }

    fn is_wanted(&self, name: &str) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains_key(name))
    }

    /// Tells which tests this line ends, and which it lets start. `ended` are those that it gave a result.
    fn follow_schedule(&mut self, line: &str, mut ended: Vec<String>, out: &mut Vec<Message>) {
        let Some(mut schedule) = self.schedule.take() else { return };
        // A failure gets its result only with the summary, but its thread is free as soon as it is printed.
        ended.extend(match line.strip_suffix(" ... FAILED").and_then(|line| line.split_once("test ")) {
            Some((_, name)) => Some(Doctest::without_mode(name).into()),
            None => schedule.only().filter(|_| line == "FAILED").map(String::from),
        });
        let finished = schedule.running.extract_if(.., |name| ended.contains(name));
        let vars: Vec<String> = finished.map(|name| Doctest::var(&name)).collect();
        out.extend(vars.iter().map(|var| Message::Finished { ns: self.ns.clone(), var: var.clone() }));
        schedule.announced = announced(line).unwrap_or(schedule.announced);
        // The examples of one item share an id, so the end of one has stopped the timing of the others.
        let mut started = schedule.running.clone();
        started.retain(|name| vars.contains(&Doctest::var(name)));
        started.extend(std::iter::from_fn(|| schedule.start()));
        for name in &started {
            out.push(TestStart { ns: self.ns.clone(), var: Doctest::var(name), paused: false }.into());
        }
        if !vars.is_empty() && schedule.running.is_empty() && !schedule.has_waiting() {
            out.push(Message::Exiting { ns: Some(self.ns.clone()) });
        }
        self.schedule = Some(schedule);
    }

    /// Gives a name to the passes that the summary counts and that uncaptured output has hidden.
    fn name_hidden_passes(&self, events: &mut Vec<Body>) {
        let (Some(wanted), Some(Body::Counts(Counts { passed, failed: 0, skipped: 0, .. }))) =
            (&self.wanted, events.last())
        else {
            return;
        };
        let named: Vec<String> = names_in(events);
        let hidden = wanted.iter().filter(|(name, is_reported)| !**is_reported && !named.contains(name));
        let passes: Vec<Body> =
            hidden.map(|(name, _)| TestEnd::new("", name, Outcome::Passed).into()).collect();
        if passes.len() == *passed as usize {
            events.extend(passes);
        }
    }

    fn pass_on(&mut self, event: Body, out: &mut Vec<Message>) {
        match (event, self.crash.is_some()) {
            (Body::SuiteError(error), _) => {
                let error = SuiteError { ns: Some(self.ns.clone()), ..error };
                self.crash.get_or_insert(Crash { error, ..Crash::default() });
            }
            (Body::TestEnd(test), _) if !self.is_wanted(&test.var) => {
                out.extend(test.outcome.is_failure().then_some(Message::Explained))
            }
            // It was cut off, and the engine will find out whether it was at fault.
            (Body::TestEnd(test), true) if test.outcome == Outcome::Errored => {}
            (Body::TestEnd(test), true) if test.outcome == Outcome::Failed && test.assertions.is_empty() => {
                if let Some(crash) = &mut self.crash {
                    crash.lost_failures.push(Doctest::var(&test.var));
                }
            }
            (Body::TestEnd(test), _) => out.push(self.completed(test).into()),
            // The engine runs each wanted test that still has no result by itself.
            (Body::Counts(counts), _) if self.wanted.is_some() && counts.failed == 0 => {}
            (Body::Counts(counts), _) => out.push(Counts { ns: Some(self.ns.clone()), ..counts }.into()),
            (other, _) => out.push(other.into()),
        }
    }

    fn completed(&mut self, mut test: TestEnd) -> TestEnd {
        if let Some(wanted) = &mut self.wanted {
            wanted.insert(test.var.clone(), true);
        }
        if test.outcome.is_failure() {
            let found = self.locator.test(&test.var);
            (test.file, test.line) = (found.file, found.line);
        }
        test.assertions.iter_mut().for_each(|failure| self.locator.place(failure, &test.var));
        TestEnd { ns: self.ns.clone(), var: Doctest::var(&test.var), ..test }
    }
}

impl Decoder for HarnessDecoder {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        if !self.has_begun && announced(line).is_some() {
            self.has_begun = true;
            out.push(NsStart { ns: self.ns.clone() }.into());
        }
        let mut events = Vec::new();
        self.libtest.feed(line, &mut events);
        self.libtest.feed("\n", &mut events);
        self.name_hidden_passes(&mut events);
        let ended = if self.schedule.is_some() { names_in(&events) } else { Vec::new() };
        events.into_iter().for_each(|event| self.pass_on(event, out));
        self.follow_schedule(line, ended, out);
        let is_output = self.is_isolated && announced(line).is_none();
        let Some(name) = self.schedule.as_ref().and_then(Schedule::only).filter(|_| is_output) else {
            return Some(line.into());
        };
        let (ns, var) = (Some(self.ns.clone()), Some(Doctest::var(name)));
        out.push(Output { ns, var, text: format!("{line}\n"), ..Output::default() }.into());
        None
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        let mut events = Vec::new();
        self.libtest.finish(&mut events);
        events.into_iter().for_each(|event| self.pass_on(event, out));
        if let Some(crash) = self.crash.take() {
            return out.push(Message::Crashed(crash));
        }
        // Whatever still seems to be running had its result hidden by uncaptured output.
        let unseen = self.schedule.iter().flat_map(|schedule| &schedule.running);
        out.extend(unseen.map(|name| Message::Finished { ns: self.ns.clone(), var: Doctest::var(name) }));
        let ms = Some(self.started.elapsed().as_micros() as f64 / 1000.0);
        out.extend(self.has_begun.then(|| NsEnd { ns: self.ns.clone(), ms }.into()));
    }
}

/// The harness's names for the tests that these events end.
fn names_in(events: &[Body]) -> Vec<String> {
    let name = |event: &Body| if let Body::TestEnd(test) = event { Some(test.var.clone()) } else { None };
    events.iter().filter_map(name).collect()
}

/// The count in `running 3 tests`.
fn announced(line: &str) -> Option<usize> {
    line.strip_prefix("running ")?.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}
