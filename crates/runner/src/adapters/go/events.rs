//! Follows `go test -json`. The decoder gives the results; this keeps track of what is under way.

use super::module::Module;
use super::seen::{Seen, TestRun};
use super::source;
use crate::adapters::command::LineDecoder;
use crate::suite::{Folder, text_of};
use anyhow::Result;
use formats::{Decoder, GoEvent};
use protocol::clip::Capture;
use protocol::{Body, NsEnd, NsStart, Outcome, Problem, SourceEnd, SuiteError, Test, TestStart};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

pub struct Events {
    decoder: Box<dyn Decoder>,
    module: Module,
    /// The ids of tests whose passes mean nothing.
    parents: HashSet<String>,
    is_timed: bool,
    is_finishing: bool,
    seen: Arc<Mutex<Seen>>,
    /// What `go` said outside its events.
    complaint: Capture,
    /// The tests of each package that had a failure, by name.
    places: HashMap<String, HashMap<String, Test>>,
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
            module,
            parents,
            is_timed,
            is_finishing: false,
            seen,
            complaint: Capture::default(),
            places: HashMap::new(),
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
                test.has_ended = true;
                if test.is_parent || event.action == "fail" {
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

    fn pass_on(&mut self, bodies: Vec<Body>, out: &mut Vec<Body>) {
        for mut body in bodies {
            match &mut body {
                Body::TestEnd(test) if test.outcome == Outcome::NotRun => {
                    self.seen.lock().unwrap().package(&test.ns).held.push(test.clone());
                    continue;
                }
                Body::TestEnd(test) if test.outcome.is_failure() => {
                    if test.outcome == Outcome::Errored {
                        self.seen.lock().unwrap().package(&test.ns).errored.push(test.var.clone());
                    }
                    let top = test.var.split('/').next().unwrap_or_default();
                    if let Some(found) = self.tests_of(&test.ns).get(top) {
                        (test.file, test.line) = (found.file.clone(), found.line);
                    }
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

    fn tests_of(&mut self, ns: &str) -> &HashMap<String, Test> {
        self.places.entry(ns.into()).or_insert_with(|| {
            let folder = Folder::read(self.module.folder_of(ns).unwrap_or_default());
            let files = folder
                .names
                .iter()
                .filter(|name| name.ends_with("_test.go"))
                .map(|name| folder.path.join(name));
            files
                .flat_map(|file| source::tests(ns, &file, &text_of(&file)))
                .map(|test| (test.var.clone(), test))
                .collect()
        })
    }
}

impl LineDecoder for Events {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Body>) -> Option<Cow<'a, str>> {
        let event = GoEvent::parse(line);
        // Half of all lines are these, which neither the decoder nor a reader needs.
        if event.as_ref().and_then(GoEvent::framing).is_some_and(|word| !matches!(word, "FAIL:" | "SKIP:")) {
            return None;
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
