//! Follows one process that runs tests: answers its probe, times its tests, and accounts for its end.

use super::probe::Message;
use super::process::{Heard, Process};
use super::{Job, Progress, Step, outgoing};
use anyhow::{Context, Result};
use protocol::clip::{self, Tail};
use protocol::{Assertion, Body, Event, Output, Problem, SourceEnd, SuiteError, TestEnd, test_id};
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

/// Events are sent on in batches this far apart, which spares every later stage a wake-up each.
const BATCH_TIME: Duration = Duration::from_millis(4);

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
            let now = Instant::now();
            if flush_at.take_if(|at| *at <= now).is_some() {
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
                self.obey(Event::from_json(line).with_context(nonsense)?.body).with_context(nonsense)?;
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

    fn receive(&mut self, mut message: Message) {
        self.busy.retain(|busy| busy.var.is_some());
        match message.event.as_str() {
            "namespaces" => {
                let wants = |mut ns: String| {
                    outgoing::localise(&mut ns, self.job.suite);
                    self.job.selector.wants_namespace(&ns, None)
                        && !self.progress.as_ref().is_some_and(|progress| progress.is_done_with(&ns))
                };
                self.replies.push(reply(message.names.into_iter().map(wants)));
            }
            "offer" => self.answer(message),
            "loading" => {
                outgoing::localise(&mut message.ns, self.job.suite);
                self.busy.push(Busy {
                    ns: message.ns,
                    var: None,
                    since: Instant::now(),
                    is_timed: message.timed,
                });
            }
            "done" => self.done = Some(if message.resume { Outcome::Resume } else { Outcome::Over }),
            _ => {}
        }
    }

    fn answer(&mut self, mut offer: Message) {
        let (job, selector) = (self.job, &self.job.selector);
        offer.tests.iter_mut().for_each(|test| outgoing::localise(&mut test.ns, job.suite));
        job.reach(&offer.tests);
        let mut picks =
            if offer.together { selector.pick_together(&offer.tests) } else { selector.pick(&offer.tests) };
        for &at in offer.optional.iter().filter(|&&at| at < offer.tests.len()) {
            picks[at] &= selector.singles_out(&offer.tests[at]);
        }
        let mut plan = Vec::new();
        for (test, pick) in offer.tests.into_iter().zip(&mut picks).filter(|(_, pick)| **pick) {
            let mut is_new = true;
            if let Some(progress) = &mut self.progress {
                let id = test.id();
                let nth = *self.offered.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
                *pick = progress.ended.get(&id).is_none_or(|&ended| ended < nth);
                let planned = progress.planned.entry(id).or_default();
                (is_new, *planned) = (*planned < nth, nth.max(*planned));
            }
            *pick &= !job.query.list;
            plan.extend((is_new && (!offer.together || job.query.list)).then_some(test));
        }
        job.announce(self.source, plan);
        self.plan_is_whole = !offer.more;
        self.replies.push(reply(picks));
    }

    /// Keeps track of an event, and passes it on.
    fn take(&mut self, mut body: Body) {
        outgoing::each_namespace(&mut body, |ns| outgoing::localise(ns, self.job.suite));
        match &mut body {
            Body::TestStart(start) => {
                self.busy.retain(|busy| busy.var.is_some() && !busy.is(&start.ns, &start.var));
                let (ns, var) = (start.ns.clone(), Some(start.var.clone()));
                self.busy.extend((!start.paused).then(|| Busy {
                    ns,
                    var,
                    since: Instant::now(),
                    is_timed: true,
                }));
            }
            // What a tool says of a test or of itself while we end it is our doing.
            Body::TestEnd(end) if self.was_ended_by_us(end) => return,
            Body::SuiteError(_) if self.ended_by.is_some() => return,
            Body::TestEnd(end) => {
                self.busy.retain(|busy| !busy.is(&end.ns, &end.var));
                self.has_failure |= end.outcome.is_failure();
                end.start_ms = end.start_ms.or(end
                    .ms
                    .map(|ms| ((self.job.engine.elapsed_ms() - ms).max(0.0) * 10.0).round() / 10.0));
                if let Some(progress) = &mut self.progress {
                    *progress.ended.entry(end.id()).or_default() += 1;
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

    fn account_for(&mut self, end: SourceEnd) -> (SourceEnd, Outcome) {
        let program =
            Path::new(self.step.command.get_program()).file_name().unwrap_or_default().display().to_string();
        let program = if matches!(program.as_str(), "verdikt-runner" | "sh") {
            "the test process".into()
        } else {
            program
        };
        let is_left_to_parser = self.step.decode.is_some() && !self.probe_spoke;
        let is_cut = !self.busy.is_empty() || self.step.probe && self.done.is_none() && !is_left_to_parser;
        let outcome = match self.ended_by.take() {
            Some(Cause::Stop) => Outcome::Over,
            Some(Cause::Timeout(id)) => {
                self.busy.retain(|busy| busy.id() == id);
                self.blame(
                    Problem::Timeout,
                    format!("timed out after {} s", self.job.query.timeout.unwrap_or_default()),
                )
            }
            None if is_cut => self.blame(Problem::Other, format!("{program} {}", end.describe())),
            None => {
                let resume = self.done == Some(Outcome::Resume) && self.progress.is_some();
                let explained = resume
                    || self.is_explained
                    || end.code.is_some_and(|code| self.step.benign_exits.contains(&code));
                return (
                    SourceEnd { explained, ..end },
                    if resume { Outcome::Resume } else { Outcome::Over },
                );
            }
        };
        (SourceEnd { explained: true, ..end }, outcome)
    }

    /// Errors what was under way when the process ended, and the suite unless another can go on.
    fn blame(&mut self, problem: Problem, cause: String) -> Outcome {
        let busy = std::mem::take(&mut self.busy);
        let can_resume = self.progress.is_some() && !busy.is_empty();
        for Busy { ns, var, since, .. } in &busy {
            let ms = Some(since.elapsed().as_millis() as f64);
            match var {
                Some(var) => {
                    let test = TestEnd::new(ns, var, protocol::Outcome::Errored);
                    self.take(TestEnd { ms, assertions: vec![Assertion::fault(&cause)], ..test }.into());
                }
                None if can_resume => {
                    let error = SuiteError::new(Problem::Load, format!("{cause} while loading {ns}"));
                    self.take(SuiteError { ns: Some(ns.clone()), ..error }.into());
                }
                None => {}
            }
        }
        if can_resume {
            return Outcome::Resume;
        }
        let said = clip::one_line(&clip::plain(self.said.text()), 600);
        let message = match busy.first() {
            Some(Busy { ns, var: None, .. }) => format!("{cause} while loading {ns}"),
            Some(test) => format!("{cause} in {}, and the run ended there", test.id()),
            None if said.is_empty() => format!("{cause} before the tests had finished"),
            None => format!("{cause} before the tests had finished: {said}"),
        };
        // With tests still unplanned, only a run of the whole suite makes up for this one.
        let test = busy.into_iter().next().filter(|busy| busy.var.is_some() && self.plan_is_whole);
        let (ns, var) = test.map_or((None, None), |test| (Some(test.ns), test.var));
        self.take(SuiteError { ns, var, ..SuiteError::new(problem, message) }.into());
        Outcome::Over
    }
}

fn reply(picks: impl IntoIterator<Item = bool>) -> String {
    picks.into_iter().map(|pick| if pick { '1' } else { '0' }).collect()
}

impl Busy {
    fn id(&self) -> String {
        test_id(&self.ns, self.var.as_deref().unwrap_or(""))
    }

    fn is(&self, ns: &str, var: &str) -> bool {
        self.var.as_deref() == Some(var) && self.ns == ns
    }
}
