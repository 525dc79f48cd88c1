//! Follows one process that runs tests: answers its probe, times its tests, and accounts for its end.

mod conversation;
mod ending;

use super::process::{Heard, Process};
use super::{Job, Progress, Step, outgoing};
use anyhow::{Context, Result};
use protocol::clip::{self, Tail};
use protocol::{Body, Event, Output, SourceEnd, SuiteError, TestEnd, TestStart, test_id};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// Events are sent on in batches this far apart, which spares every later stage a wake-up each.
const BATCH_TIME: Duration = Duration::from_millis(30);

const NAP: Duration = Duration::from_micros(150);

#[derive(PartialEq)]
pub(super) enum Outcome {
    Over,
    /// Some tests are left for a fresh process.
    Resume,
}

/// A test that has started, or a namespace that is loading.
struct Busy {
    ns: String,
    var: Option<String>,
    since: Instant,
    is_timed: bool,
    /// Its `test-start` is yet to be passed on. One that ends within the batch needs none.
    is_news: bool,
}

/// Why we ended the process.
enum Cause {
    /// With the id of what was overdue.
    Timeout(String),
    Stop,
}

pub(super) struct Follower<'a> {
    job: &'a Job<'a>,
    source: u32,
    step: Step,
    /// Present if another process can take over from this one.
    progress: Option<&'a mut Progress>,
    busy: Vec<Busy>,
    /// How many tests of each id this process has offered, where an earlier one may have too.
    offered: HashMap<String, u32>,
    replies: Vec<String>,
    said: Tail<600>,
    probe_spoke: bool,
    done: Option<Outcome>,
    /// Whether every test that is still to run has been planned.
    plan_is_whole: bool,
    /// A test has ended since the last read.
    has_news: bool,
    has_failure: bool,
    /// The decoder has accounted for the exit status.
    is_explained: bool,
    ended_by: Option<Cause>,
}

impl<'a> Follower<'a> {
    pub fn new(job: &'a Job<'a>, source: u32, mut step: Step, progress: Option<&'a mut Progress>) -> Self {
        Self {
            job,
            source,
            replies: step.greeting.take().into_iter().collect(),
            plan_is_whole: !step.probe && job.ledger.lock().unwrap().planned > 0,
            step,
            progress,
            busy: Vec::new(),
            offered: HashMap::new(),
            said: Tail::default(),
            probe_spoke: false,
            done: None,
            has_news: false,
            has_failure: false,
            is_explained: false,
            ended_by: None,
        }
    }

    pub fn follow(mut self, process: Process) -> Outcome {
        let (end, outcome) = match self.wait(process) {
            Ok(end) => self.account_for(end),
            Err(error) => {
                self.take(SuiteError::from(error).into());
                (SourceEnd { explained: true, ..SourceEnd::default() }, Outcome::Over)
            }
        };
        self.job.emit_from(self.source, end.into());
        if self.has_failure && self.job.fails_fast() {
            self.job.engine.stop.halt();
        }
        outcome
    }

    fn wait(&mut self, mut process: Process) -> Result<SourceEnd> {
        let engine = self.job.engine;
        let mut flush_at = Some(Instant::now() + BATCH_TIME);
        loop {
            self.replies.drain(..).for_each(|reply| process.reply(&reply));
            let is_watched = self.ended_by.is_none();
            let timeout = self.next_timeout().filter(|_| is_watched).map(|(at, _)| at);
            let (mut heard_any, mut failure) = (false, Ok(()));
            let ended = process.listen(
                is_watched.then_some(&engine.stop.alarm),
                timeout.into_iter().chain(flush_at).min(),
                |heard| {
                    heard_any = true;
                    if failure.is_ok() {
                        failure = self.hear(heard);
                    }
                },
            )?;
            failure?;
            if let Some(end) = ended {
                self.decode(|decoder, out| decoder.finish(out))?;
                return Ok(end);
            }
            // Waking for each of many quick tests would take longer than they do.
            if std::mem::take(&mut self.has_news) && self.replies.is_empty() && self.done.is_none() {
                std::thread::sleep(NAP);
            }
            let now = Instant::now();
            if flush_at.take_if(|at| *at <= now).is_some() {
                self.announce_starts();
                engine.flush();
            } else if heard_any {
                flush_at.get_or_insert(now + BATCH_TIME);
            }
            if is_watched {
                // A slow reader downstream may have held us up: only time before the last read counts.
                let overdue = self.next_timeout().filter(|(at, _)| Some(*at) == timeout && *at <= now);
                let is_stopped = engine.stop.is_set()
                    || self.has_failure && self.step.ended_by_fail_fast && self.job.fails_fast();
                self.ended_by =
                    overdue.map(|(_, busy)| Cause::Timeout(busy.id())).or(is_stopped.then_some(Cause::Stop));
                if self.ended_by.is_some() {
                    process.terminate();
                }
            }
        }
    }

    fn announce_starts(&mut self) {
        for busy in self.busy.iter_mut().filter(|busy| busy.is_news) {
            let start =
                TestStart { ns: busy.ns.clone(), var: busy.var.clone().unwrap_or_default(), paused: false };
            self.job.emit_from(self.source, start.into());
            busy.is_news = false;
        }
    }

    fn next_timeout(&self) -> Option<(Instant, &Busy)> {
        let allowed = Duration::try_from_secs_f64(self.job.query.timeout?).ok()? + self.step.grace;
        let oldest = self.busy.iter().filter(|busy| busy.is_timed).min_by_key(|busy| busy.since)?;
        Some((oldest.since.checked_add(allowed)?, oldest))
    }

    fn hear(&mut self, heard: Heard) -> Result<()> {
        match heard {
            Heard::Output(stream, text) => {
                self.said.push(text);
                if self.step.echo {
                    self.job.emit_from(
                        self.source,
                        Output { stream, text: text.into(), ..Output::default() }.into(),
                    );
                }
                self.decode(|decoder, out| decoder.feed(text, out))?;
            }
            Heard::ProbeLine("") => {}
            Heard::ProbeLine(line) => {
                self.probe_spoke = true;
                let nonsense = || format!("the probe wrote {:?}", clip::one_line(line, 200));
                // An offer can be large, and is worth reading only once.
                if line.starts_with(r#"{"event":"offer""#) {
                    self.receive(serde_json::from_str(line).with_context(nonsense)?);
                } else {
                    self.obey(Event::from_json(line).with_context(nonsense)?.body).with_context(nonsense)?;
                }
            }
        }
        Ok(())
    }

    fn decode(&mut self, action: impl FnOnce(&mut dyn formats::Decoder, &mut Vec<Body>)) -> Result<()> {
        let Some(decoder) = &mut self.step.decoder else { return Ok(()) };
        let mut bodies = Vec::new();
        action(decoder.as_mut(), &mut bodies);
        bodies.into_iter().try_for_each(|body| self.obey(body))
    }

    /// Acts on what a probe or a decoder says.
    fn obey(&mut self, body: Body) -> Result<()> {
        match body {
            Body::Unknown(json) => self.receive(serde_json::from_str(&json)?),
            Body::SourceEnd(end) => self.is_explained |= end.explained,
            event => self.take(event),
        }
        Ok(())
    }

    /// Keeps track of an event, and passes it on.
    fn take(&mut self, mut body: Body) {
        outgoing::each_namespace(&mut body, |ns| outgoing::localise(ns, self.job.suite));
        match &mut body {
            Body::TestStart(start) => {
                self.busy.retain(|busy| busy.var.is_some() && !busy.is(&start.ns, &start.var));
                let (ns, var) = (start.ns.clone(), Some(start.var.clone()));
                if !start.paused {
                    return self.busy.push(Busy {
                        ns,
                        var,
                        since: Instant::now(),
                        is_timed: true,
                        is_news: true,
                    });
                }
            }
            // What a tool says of a test or of itself while we end it is our doing.
            Body::TestEnd(end) if self.was_ended_by_us(end) => return,
            Body::SuiteError(_) if self.ended_by.is_some() => return,
            Body::TestEnd(end) => {
                self.busy.retain(|busy| !busy.is(&end.ns, &end.var));
                self.has_news = self.step.probe;
                self.has_failure |= end.outcome.is_failure();
                end.start_ms = end.start_ms.or(end
                    .ms
                    .map(|ms| ((self.job.engine.elapsed_ms() - ms).max(0.0) * 10.0).round() / 10.0));
                if let Some(progress) = &mut self.progress {
                    progress.end(end);
                }
            }
            Body::NsEnd(protocol::NsEnd { ns, .. })
            | Body::SuiteError(SuiteError { ns: Some(ns), var: None, .. }) => {
                self.busy.retain(|busy| busy.var.is_some() || busy.ns != *ns);
                if let Some(progress) = &mut self.progress {
                    progress.finished_namespaces.insert(ns.clone());
                }
            }
            _ => {}
        }
        self.job.emit_from(self.source, body);
    }

    fn was_ended_by_us(&self, end: &TestEnd) -> bool {
        let is_running = || self.busy.iter().any(|busy| busy.is(&end.ns, &end.var));
        match &self.ended_by {
            Some(Cause::Timeout(id)) if *id == end.id() => true,
            Some(_) => end.outcome == protocol::Outcome::Errored && is_running(),
            None => false,
        }
    }
}

impl Busy {
    fn id(&self) -> String {
        test_id(&self.ns, self.var.as_deref().unwrap_or(""))
    }

    fn is(&self, ns: &str, var: &str) -> bool {
        self.var.as_deref() == Some(var) && self.ns == ns
    }
}
