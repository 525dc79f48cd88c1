//! Passes events on, decoding raw output, and checks plan against results and results against
//! exit status. A stream that has been through once goes through again unchanged.

use crate::awaited::Awaited;
use crate::source::Source;
use anyhow::Result;
use indexmap::IndexMap;
use protocol::stream::Writer;
use protocol::*;
use std::collections::{HashMap, HashSet};

pub struct Audit {
    output: Writer,
    failure: std::io::Result<()>,
    count_passes: bool,
    start: RunStart,
    is_open: bool,
    sources: IndexMap<u32, Source>,
    awaited: IndexMap<Option<SuiteId>, Awaited>,
    /// Suites that have said why tests are missing. `None` speaks for all.
    excused: HashSet<Option<SuiteId>>,
    was_any_red: bool,
    /// A log that only sums up failed tests, which another log must show.
    red_summary: Option<String>,
    /// The suites of sources that have ended, which may still be named by a later event.
    ended: HashMap<u32, Option<SuiteId>>,
}

impl Audit {
    pub fn new(output: Writer, count_passes: bool) -> Self {
        Self {
            output,
            failure: Ok(()),
            count_passes,
            start: RunStart::default(),
            is_open: false,
            sources: IndexMap::new(),
            awaited: IndexMap::new(),
            excused: HashSet::new(),
            was_any_red: false,
            red_summary: None,
            ended: HashMap::new(),
        }
    }

    pub fn take(&mut self, mut event: Event) {
        let from = event.source;
        match &mut event.body {
            Body::RunStart(start) => (self.start, self.is_open) = (start.clone(), true),
            Body::RunEnd(end) => self.end_run(end.stopped),
            Body::SourceStart(start) => {
                let decoder = self.start_source(from, start);
                self.send(&event);
                return decoder.unwrap_or_else(|error| self.take(Event::new(from, SuiteError::from(error))));
            }
            Body::SourceEnd(end) => self.end_source(from, end),
            Body::Output(output) => {
                self.source(from).capture(output);
                let length = self.take_output(from, &output.text);
                output.text.truncate(length);
                if length == 0 {
                    return;
                }
            }
            Body::Plan(_) | Body::TestEnd(_) => {
                // A source that reports for itself needs no decoding.
                self.source(from).decoder = None;
                return self.track(event);
            }
            _ => return self.track(event),
        }
        self.send(&event);
    }

    /// Like [`Self::take`] for an `output` event, without a copy of text that is not passed on.
    pub fn take_text(&mut self, from: u32, text: &str) {
        let length = self.take_output(from, text);
        if length > 0 {
            self.send(&Event::new(from, Output { text: text[..length].into(), ..Output::default() }));
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        std::mem::replace(&mut self.failure, Ok(()))?;
        Ok(self.output.flush()?)
    }

    /// Closes a stream that was cut.
    pub fn finish(mut self) -> Result<()> {
        if self.is_open {
            self.take(Event::new(
                0,
                SuiteError::new(Problem::Other, "the event stream was cut before run-end"),
            ));
            self.take(Event::new(0, RunEnd::default()));
        }
        self.flush()
    }

    fn start_source(&mut self, from: u32, start: &mut SourceStart) -> Result<()> {
        let new_decoder = if self.count_passes { formats::counting_decoder } else { formats::decoder };
        let source = self.source(from);
        (source.suite, source.log) = (start.suite.clone(), start.log.clone());
        // A shell only starts the framework.
        let framework = start.suite.as_ref().map(|suite| &suite.framework).filter(|name| *name != "command");
        let program = start.command.first();
        source.program = framework.filter(|_| program.is_some_and(|name| name == "sh")).or(program).cloned();
        source.decoder = start.decode.take().as_deref().map(new_decoder).transpose()?;
        Ok(())
    }

    /// Decodes a piece of output, and returns how many of its bytes to pass on.
    fn take_output(&mut self, from: u32, text: &str) -> usize {
        self.decode(from, |decoder, out| decoder.feed(text, out));
        self.source(from).admit(text).len()
    }

    fn decode(&mut self, from: u32, action: impl FnOnce(&mut dyn formats::Decoder, &mut Vec<Body>)) {
        let source = self.source(from);
        let Some(decoder) = &mut source.decoder else { return };
        let mut bodies = Vec::new();
        action(decoder.as_mut(), &mut bodies);
        for mut body in bodies {
            if let (Body::SuiteError(error), Some(log)) = (&mut body, &self.source(from).log) {
                error.message = format!("{log}: {}", error.message);
            }
            self.track(Event::new(from, body));
        }
    }

    /// Keeps track of a plan, a result or an error, and passes it on.
    fn track(&mut self, mut event: Event) {
        let from = event.source;
        match &mut event.body {
            Body::Plan(plan) if !self.start.list => {
                let suite = self.source(from).suite.clone();
                self.awaited.entry(suite).or_default().plan(from, &plan.tests);
            }
            Body::TestStart(test) if test.paused => {
                _ = self.source(from).running.remove(&(test.ns.clone(), test.var.clone()))
            }
            Body::TestStart(test) => {
                _ = self.source(from).running.insert((test.ns.clone(), test.var.clone()))
            }
            Body::TestEnd(test) => self.end_test(from, test),
            Body::Counts(counts) => self.source(from).count_failures(counts.failed),
            Body::SuiteError(_) => {
                let source = self.source(from);
                source.has_error = true;
                let suite = source.suite.clone();
                self.excused.insert(suite);
            }
            _ => {}
        }
        self.send(&event);
    }

    fn end_test(&mut self, from: u32, test: &mut TestEnd) {
        self.source(from).end_test(test);
        if let Some(awaited) = self.awaited.get_mut(&self.sources[&from].suite).filter(|_| test.attempt == 0)
        {
            awaited.settle(test);
        }
    }

    fn end_source(&mut self, from: u32, end: &mut SourceEnd) {
        self.decode(from, |decoder, out| decoder.finish(out));
        if let Some(output) = self.source(from).last_output() {
            self.send(&Event::new(from, output));
        }
        // Source 0 ends for all: its exit status is that of whatever wrote the logs.
        let is_red = from == 0 && self.was_any_red || self.source(from).is_red();
        let source = self.source(from);
        if source.decoder.as_ref().is_some_and(|decoder| decoder.expects_failure()) {
            self.red_summary = Some(source.log.as_deref().unwrap_or("a summary").into());
        }
        let source = self.source(from);
        let ending =
            format!("{} {}", source.program.as_deref().unwrap_or("the command"), host::os::describe(end));
        let unfinished = source.running.iter().min().map(|(ns, var)| test_id(ns, var));
        let mismatch = match unfinished {
            _ if end.explained || source.has_error => None,
            Some(id) => Some(format!("{id} started and never ended")),
            None if end.signal.is_some() => Some(ending),
            None => (!end.succeeded() && !is_red).then(|| format!("{ending}, although no test failed")),
        };
        if let Some(message) = mismatch {
            self.track(Event::new(from, SuiteError::new(Problem::Other, message)));
        }
        end.explained = true;
        if let Some(source) = self.sources.shift_remove(&from) {
            self.was_any_red |= source.is_red();
            self.ended.insert(from, source.suite);
        }
    }

    /// Gives a result to each planned test that has none.
    fn end_run(&mut self, is_stopped: bool) {
        for from in self.sources.keys().copied().collect::<Vec<_>>() {
            self.end_source(from, &mut SourceEnd::default());
        }
        if let Some(summary) = self.red_summary.take().filter(|_| !self.was_any_red) {
            let message = format!("{summary} says that tests failed, but no report shows them");
            self.send(&Event::new(0, SuiteError::new(Problem::Other, message)));
        }
        let was_stopped = (is_stopped || self.start.fail_fast) && self.was_any_red;
        for (suite, awaited) in std::mem::take(&mut self.awaited) {
            let missing = awaited.into_missing();
            let is_excused = was_stopped || self.excused.contains(&suite) || self.excused.contains(&None);
            if let Some((from, test)) = missing.first().filter(|_| !is_excused) {
                let message = match missing.len() - 1 {
                    0 => format!("{} was planned and never ran", test.id()),
                    others => format!("{} and {others} more were planned and never ran", test.id()),
                };
                let (ns, var) = (Some(test.ns.clone()), Some(test.var.clone()));
                self.send(&Event::new(
                    *from,
                    SuiteError { ns, var, ..SuiteError::new(Problem::Other, message) },
                ));
            }
            for (from, Test { ns, var, file, line, .. }) in missing {
                self.send(&Event::new(
                    from,
                    TestEnd { file, line, ..TestEnd::new(ns, var, Outcome::NotRun) },
                ));
            }
        }
        self.is_open = false;
    }

    fn source(&mut self, from: u32) -> &mut Source {
        self.sources.entry(from).or_insert_with(|| {
            let mut source = Source::default();
            source.suite = self.ended.get(&from).cloned().flatten();
            source
        })
    }

    fn send(&mut self, event: &Event) {
        if self.failure.is_ok() {
            self.failure = self.output.send(event);
        }
    }
}
