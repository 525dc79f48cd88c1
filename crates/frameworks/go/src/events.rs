//! Follows `go test -json`. The decoder gives the results; this keeps track of what is under way.

use super::module::Module;
use super::places::Places;
use super::seen::{Seen, TestRun};
use crate::adapters::command::LineDecoder;
use anyhow::Result;
use formats::{Decoder, GoEvent};
use protocol::clip::Capture;
use protocol::{Body, NsEnd, NsStart, Outcome, Problem, SourceEnd, SuiteError, TestStart};
use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

pub struct Events {
    decoder: Box<dyn Decoder>,
    /// The ids of tests whose passes mean nothing.
    parents: HashSet<String>,
    is_timed: bool,
    is_finishing: bool,
    seen: Arc<Mutex<Seen>>,
    /// What `go` said outside its events.
    complaint: Capture,
    places: Places,
}

impl Events {
    pub fn new(
        module: Module,
        parents: HashSet<String>,
        is_timed: bool,
        seen: Arc<Mutex<Seen>>,
    ) -> Result<Self> {
        let decoder = formats::live_decoder("go-json")?;
        Ok(Self {
            decoder,
            parents,
            is_timed,
            is_finishing: false,
            seen,
            complaint: Capture::default(),
            places: Places::new(module),
        })
    }

    /// A parent has no result of its own, and is timed only while none of its subtests is open.
    fn track(&self, event: &GoEvent, out: &mut Vec<Body>) {
        let (ns, name) = (&*event.package, &*event.test);
        let mut seen = self.seen.lock().unwrap();
        let run = seen.package(ns);
        let mut time =
            |name: &str, paused| out.push(TestStart { ns: ns.into(), var: name.into(), paused }.into());
        let parent = name
            .rmatch_indices('/')
            .map(|(at, _)| &name[..at])
            .find(|it| run.tests.get(*it).is_some_and(|it| !it.has_ended));
        match event.action {
            "start" => out.push(NsStart { ns: ns.into() }.into()),
            "output" => run.is_over = true,
            "pass" | "fail" | "skip" if name.is_empty() => {
                run.is_over |= event.action != "fail";
                run.tests
                    .iter()
                    .filter(|(_, test)| test.is_parent && !test.has_ended)
                    .for_each(|(name, _)| time(name, true));
                out.extend(
                    run.is_over
                        .then(|| NsEnd { ns: ns.into(), ms: event.elapsed.map(|it| it * 1000.0) }.into()),
                );
            }
            "run" => {
                run.tests.insert(name.into(), TestRun::default());
                if let Some((name, parent)) = parent.and_then(|name| Some((name, run.tests.get_mut(name)?))) {
                    parent.open_subtests += 1;
                    if !std::mem::replace(&mut parent.is_parent, true) || self.is_timed {
                        time(name, true);
                    }
                }
            }
            "pass" | "fail" | "skip" => {
                let test = run.tests.entry(name.into()).or_default();
                (test.has_ended, test.has_failed) = (true, event.action == "fail");
                if test.is_parent || test.has_failed {
                    time(name, true);
                }
                if let Some((name, parent)) = parent.and_then(|name| Some((name, run.tests.get_mut(name)?))) {
                    parent.open_subtests = parent.open_subtests.saturating_sub(1);
                    if parent.open_subtests == 0 && self.is_timed {
                        time(name, false);
                    }
                }
            }
            _ => {}
        }
    }

    /// Go prints a test's outcome at once, but holds back its event until some test says more.
    fn stop_timing(&self, event: &GoEvent, out: &mut Vec<Body>) {
        let (ns, var) = (event.package.to_string(), event.test.to_string());
        self.seen.lock().unwrap().package(&ns).tests.entry(var.clone()).or_default().has_returned = true;
        out.push(TestStart { ns, var, paused: true }.into());
    }

    fn pass_on(&mut self, bodies: Vec<Body>, out: &mut Vec<Body>) {
        for mut body in bodies {
            match &mut body {
                Body::TestEnd(test) if test.outcome == Outcome::NotRun => {
                    self.seen.lock().unwrap().package(&test.ns).held.push(test.clone());
                    continue;
                }
                Body::TestEnd(test) if test.outcome.is_failure() => {
                    let mut seen = self.seen.lock().unwrap();
                    let run = seen.package(&test.ns);
                    // Its result was lost when another test's time ran out, and it will run again.
                    if self.is_finishing
                        && run.tests.get(&test.var).is_some_and(|it| it.has_returned && !it.has_ended)
                    {
                        continue;
                    }
                    if test.outcome == Outcome::Errored {
                        run.errored.push(test.var.clone());
                    }
                    self.places.locate(test);
                }
                Body::TestEnd(test)
                    if test.outcome == Outcome::Passed
                        && !self.parents.is_empty()
                        && self.parents.contains(&test.id()) =>
                {
                    body = TestStart { ns: test.ns.clone(), var: test.var.clone(), paused: true }.into();
                }
                Body::SuiteError(error @ SuiteError { ns: Some(_), .. }) => {
                    let mut seen = self.seen.lock().unwrap();
                    let run = seen.package(error.ns.as_deref().unwrap_or_default());
                    run.is_over |= error.problem == Problem::Load;
                    if error.problem != Problem::Load && !self.is_finishing {
                        run.death = Some(error.clone());
                        body = SourceEnd { explained: true, ..SourceEnd::default() }.into();
                    }
                }
                _ => {}
            }
            out.push(body);
        }
    }
}

impl LineDecoder for Events {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Body>) -> Option<Cow<'a, str>> {
        let event = GoEvent::parse(line);
        if let Some((event, marker)) = event.as_ref().and_then(|event| Some((event, event.framing()?))) {
            if self.is_timed && marker.starts_with("---") {
                self.stop_timing(event, out);
            }
            // Half of all lines are these, which neither the decoder nor a reader needs.
            if !matches!(marker, "--- FAIL: " | "--- SKIP: ") {
                return None;
            }
        }
        let mut text = event.as_ref().map(GoEvent::text).unwrap_or_default();
        text.truncate(text.trim_end_matches('\n').len());
        let is_verdict = |event: &GoEvent| event.test.is_empty() && matches!(&*text, "PASS" | "FAIL");
        match &event {
            Some(event) if event.package.is_empty() || event.action == "output" && !is_verdict(event) => {}
            Some(event) => self.track(event, out),
            None => [line, "\n"].into_iter().for_each(|text| self.complaint.push(text)),
        }
        let mut bodies = Vec::new();
        [line, "\n"].into_iter().for_each(|text| self.decoder.feed(text, &mut bodies));
        self.pass_on(bodies, out);
        if event.is_none() { Some(line.into()) } else { (!text.is_empty()).then(|| text.into()) }
    }

    fn finish(&mut self, out: &mut Vec<Body>) {
        let mut bodies = Vec::new();
        self.decoder.finish(&mut bodies);
        self.is_finishing = true;
        let has_run = !self.seen.lock().unwrap().packages.is_empty();
        match std::mem::take(&mut self.complaint).finish().filter(|_| !has_run) {
            None => self.pass_on(bodies, out),
            Some(said) if said.ends_with("no packages to test\n") => {
                out.push(SourceEnd { explained: true, ..SourceEnd::default() }.into());
            }
            Some(said) => out.push(refusal(said).into()),
        }
    }
}

/// Why `go` ran nothing, as in `go.mod:3: unknown directive`.
fn refusal(said: String) -> SuiteError {
    let place = |line: &str| {
        let (file, rest) =
            line.split_once(':').filter(|(file, _)| file.ends_with("go.mod") || file.ends_with("go.work"))?;
        Some((file.into(), rest.split(':').next()?.parse::<u32>().ok()?))
    };
    let (file, line) = said.lines().find_map(place).unzip();
    SuiteError { file, line, ..SuiteError::new(Problem::Load, said) }
}
