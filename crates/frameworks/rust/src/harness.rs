//! Follows the output of one test binary.

use super::clock::Clock;
use super::source::{Doctest, Locator};
use super::target::Target;
use crate::adapters::command::LineDecoder;
use anyhow::Result;
use formats::Decoder;
use protocol::{Assertion, Body, NsEnd, NsStart, Outcome, Output, SourceEnd, SuiteError, TestEnd, TestStart};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// What has become of a binary's tests so far, by the harness's names for them.
#[derive(Default)]
pub struct Tally {
    pub ended: HashSet<String>,
    /// Why it did not finish. Held back, as running the rest may show the test that is at fault.
    pub trouble: Option<SuiteError>,
    /// The engine has errored a test for ending a process.
    pub was_blamed: bool,
    pub in_flight: Vec<String>,
    /// Failures whose messages died with the process. They stand even if the test passes next time.
    unexplained: HashMap<String, TestEnd>,
}

pub struct Harness {
    /// Without it, every result is reported.
    pub wanted: Option<HashSet<String>>,
    pub clock: Option<Clock>,
    /// The process runs one test, whose output is all that it prints.
    pub is_alone: bool,
    pub has_begun: bool,
    ns: String,
    locator: Locator,
    decoder: Box<dyn Decoder>,
    tally: Arc<Mutex<Tally>>,
    started: Instant,
}

impl Harness {
    pub fn new(target: &Target, base: &Path, tally: Arc<Mutex<Tally>>) -> Result<Self> {
        Ok(Self {
            wanted: None,
            clock: None,
            is_alone: false,
            has_begun: false,
            ns: target.ns(),
            locator: Locator::new(target, base),
            decoder: formats::live_decoder("libtest")?,
            tally,
            started: Instant::now(),
        })
    }

    fn is_wanted(&self, name: &str) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains(name))
    }

    fn time(&self, name: &str, paused: bool, out: &mut Vec<Body>) {
        if self.is_wanted(name) {
            out.push(TestStart { ns: self.ns.clone(), var: Doctest::var(name), paused }.into());
        }
    }

    /// A failure is reported only with the summary, but its thread is free as soon as it is printed.
    fn keep_time(&mut self, line: &str, bodies: &[Body], out: &mut Vec<Body>) {
        let Some(mut clock) = self.clock.take() else { return };
        let failed = match line.strip_suffix(" ... FAILED").and_then(|line| line.split_once("test ")) {
            Some((_, name)) => Some(Doctest::without_mode(name).to_owned()),
            None => clock.only().filter(|_| line == "FAILED").map(String::from),
        };
        let ended = bodies
            .iter()
            .filter_map(|body| if let Body::TestEnd(test) = body { Some(&test.var) } else { None });
        for name in ended.chain(&failed) {
            clock.end(name);
            self.time(name, true, out);
        }
        announced(line).into_iter().for_each(|tests| clock.announce(tests));
        std::iter::from_fn(|| clock.start()).for_each(|name| self.time(&name, false, out));
        self.clock = Some(clock);
    }

    fn pass_on(&mut self, bodies: Vec<Body>, out: &mut Vec<Body>) {
        let tally = self.tally.clone();
        let mut tally = tally.lock().unwrap();
        for body in bodies {
            match body {
                Body::SuiteError(error) => {
                    tally.trouble.get_or_insert(SuiteError { ns: Some(self.ns.clone()), ..error });
                    out.push(explained());
                }
                Body::TestEnd(test) if !self.is_wanted(&test.var) => {
                    out.extend(test.outcome.is_failure().then(explained))
                }
                Body::TestEnd(test)
                    if tally.trouble.is_some() && test.outcome.is_failure() && lacks_message(&test) =>
                {
                    tally.unexplained.insert(test.var.clone(), test);
                }
                Body::TestEnd(test) => {
                    tally.ended.insert(test.var.clone());
                    let earlier = tally.unexplained.remove(&test.var).filter(|_| !test.outcome.is_failure());
                    out.push(self.completed(earlier.map_or(test, failed_before)).into());
                }
                // Planned tests whose lines were garbled are run again, one at a time.
                Body::Counts(counts) if self.wanted.is_some() && counts.failed == 0 => {}
                Body::Counts(counts) => {
                    out.push(protocol::Counts { ns: Some(self.ns.clone()), ..counts }.into())
                }
                other => out.push(other),
            }
        }
    }

    fn completed(&mut self, mut test: TestEnd) -> TestEnd {
        if test.outcome.is_failure() {
            let found = self.locator.test(&test.var);
            (test.file, test.line) = (found.file, found.line);
        }
        test.assertions.iter_mut().for_each(|failure| self.locator.place(failure, &test.var));
        TestEnd { ns: self.ns.clone(), var: Doctest::var(&test.var), ..test }
    }
}

impl LineDecoder for Harness {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Body>) -> Option<Cow<'a, str>> {
        if !self.has_begun && announced(line).is_some() {
            self.has_begun = true;
            out.push(NsStart { ns: self.ns.clone() }.into());
        }
        let mut bodies = Vec::new();
        [line, "\n"].into_iter().for_each(|text| self.decoder.feed(text, &mut bodies));
        self.keep_time(line, &bodies, out);
        self.pass_on(bodies, out);
        let Some(name) =
            self.clock.as_ref().and_then(Clock::only).filter(|_| self.is_alone && announced(line).is_none())
        else {
            return Some(line.into());
        };
        let (ns, var) = (Some(self.ns.clone()), Some(Doctest::var(name)));
        out.push(Output { ns, var, text: format!("{line}\n"), ..Output::default() }.into());
        None
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        let mut bodies = Vec::new();
        self.decoder.finish(&mut bodies);
        self.pass_on(bodies, out);
        let mut tally = self.tally.lock().unwrap();
        match self.clock.take().map(Clock::stop) {
            Some((running, true)) if tally.trouble.is_some() => tally.in_flight = running,
            Some((running, _)) => running.iter().for_each(|name| self.time(name, true, out)),
            None => {}
        }
        if self.has_begun && tally.trouble.is_none() {
            out.push(
                NsEnd { ns: self.ns.clone(), ms: Some(self.started.elapsed().as_micros() as f64 / 1000.0) }
                    .into(),
            );
        }
        if self.is_alone {
            out.extend(tally.trouble.take().filter(|_| tally.in_flight.is_empty()).map(Body::from));
        }
    }
}

/// The count in `running 3 tests`.
fn announced(line: &str) -> Option<usize> {
    line.strip_prefix("running ")?.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}

fn explained() -> Body {
    SourceEnd { explained: true, ..SourceEnd::default() }.into()
}

fn failed_before(test: TestEnd) -> TestEnd {
    let message = "it failed in a process that then died, and passed when run by itself";
    TestEnd { assertions: vec![Assertion::fault(message)], ..test }
}

fn lacks_message(test: &TestEnd) -> bool {
    test.assertions.is_empty() || test.outcome == Outcome::Errored
}
