//! Follows `go test -json`. The formats crate gives the results, and this says how each package ended.

use crate::progress::Progress;
use crate::source::Declaration;
use crate::subtests::{self, Index};
use crate::tool::Tool;
use anyhow::Result;
use engine::{Crash, Decoder, Message};
use formats::GoEvent;
use protocol::clip::Capture;
use protocol::{
    Assertion, Body, Cached, NsEnd, NsStart, Outcome, Prevented, Printed, Problem, Seed, SuiteError, TestEnd,
    test_id,
};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

pub struct Events<'a> {
    tool: &'a Tool<'a>,
    results: Box<dyn formats::Decoder>,
    running: HashMap<String, Package>,
    /// The ids of parents that may have left out subtests after one failed.
    cut_short: HashSet<String>,
    has_events: bool,
    has_failed_package: bool,
    shows_full_paths: bool,
    /// What `go` said outside its events.
    complaint: Capture,
}

struct Package {
    progress: Progress,
    /// Its binary has printed its closing `PASS` or `FAIL`.
    has_concluded: bool,
    /// It has printed more since, which is the work of its `TestMain`.
    has_epilogue: bool,
    /// A test has failed with a panic, and none has started since.
    has_panicked: bool,
    /// Read when a subtest fails.
    code: Option<Vec<Declaration>>,
}

impl Decoder for Events<'_> {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        let Some(event) = GoEvent::parse(line) else {
            [line, "\n"].into_iter().for_each(|text| self.complaint.push(text));
            out.extend(self.decode(line).into_iter().map(Message::Event));
            return Some(line.into());
        };
        self.has_events = true;
        let mut text = String::new();
        match event.framing() {
            Some(marker) => {
                // Go prints a test's outcome at once, but holds back its event until some test says more.
                let package = self.running.get(&*event.package).filter(|_| self.tool.job.timeout.is_some());
                let returned = package.filter(|_| marker.starts_with("---"));
                out.extend(returned.map(|package| package.progress.timing(&event.test, false)));
                return matches!(marker, "--- FAIL: " | "--- SKIP: ").then(|| shown(event.text()))?;
            }
            None if event.action.ends_with("output") => text = event.text(),
            None => {}
        }
        out.extend(event.test.is_empty().then(|| remark(&event.package, &text)).into_iter().flatten());
        let bodies = self.decode(line);
        if event.test.is_empty() && matches!(event.action, "pass" | "fail" | "skip") {
            self.end_package(&event, bodies, out);
        } else {
            self.follow(&event, &text, &bodies, out);
            self.send(bodies, out);
        }
        if !self.shows_full_paths {
            drop_folders(&mut text);
        }
        shown(text)
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        let mut bodies = Vec::new();
        self.results.finish(&mut bodies);
        match std::mem::take(&mut self.complaint).finish().filter(|_| !self.has_events) {
            Some(said) if said.ends_with("no packages to test\n") => out.push(Message::Explained),
            Some(said) => out.push(refusal(said).into()),
            // If `go` was killed, the engine knows which of the unfinished tests to blame.
            None => self.send(bodies.into_iter().filter(|body| !is_unfinished(body)), out),
        }
        if self.has_failed_package && self.running.is_empty() && self.tool.stops_at_failure() {
            out.push(Message::Done { resume: false, stopped: true });
        }
    }
}

impl<'a> Events<'a> {
    pub fn new(tool: &'a Tool<'a>) -> Result<Self> {
        Ok(Self {
            tool,
            results: formats::live_decoder("go-json")?,
            running: HashMap::new(),
            cut_short: HashSet::new(),
            has_events: false,
            has_failed_package: false,
            shows_full_paths: tool.shows_full_paths(),
            complaint: Capture::default(),
        })
    }

    fn decode(&mut self, line: &str) -> Vec<Body> {
        let mut bodies = Vec::new();
        [line, "\n"].into_iter().for_each(|text| self.results.feed(text, &mut bodies));
        bodies
    }

    /// A parent has no result beside its failed subtest, so nothing else would keep it outstanding.
    fn send(&mut self, bodies: impl IntoIterator<Item = Body>, out: &mut Vec<Message>) {
        for mut body in bodies {
            if let Body::TestEnd(test) = &mut body
                && !self.shows_full_paths
            {
                test.output.iter_mut().for_each(drop_folders);
            }
            if let Body::TestEnd(test) = &body
                && test.outcome.is_failure()
            {
                let parents = test.lineage().filter(|id| self.cut_short.remove(id));
                let vars = parents.map(|id| Some(id[test.ns.len() + 1..].into()));
                out.extend(vars.map(|var| Prevented { ns: Some(test.ns.clone()), var }.into()));
            }
            out.push(Message::Event(body));
        }
    }

    fn follow(&mut self, event: &GoEvent, text: &str, bodies: &[Body], out: &mut Vec<Message>) {
        let (ns, test) = (&*event.package, &*event.test);
        if event.action == "start" {
            let progress = Progress::new(ns);
            let package = Package {
                progress,
                has_concluded: false,
                has_epilogue: false,
                has_panicked: false,
                code: None,
            };
            self.running.insert(ns.into(), package);
            return out.push(NsStart { ns: ns.into() }.into());
        }
        let Some(package) = self.running.get_mut(ns) else { return };
        match event.action {
            "run" => {
                (package.has_concluded, package.has_epilogue, package.has_panicked) = (false, false, false);
                package.progress.start(test, out);
            }
            "pause" => package.progress.pause(test, out),
            "cont" => package.progress.resume(out),
            "output" if !test.is_empty() => package.progress.note_output(test, text),
            "output" if matches!(text.trim_end(), "PASS" | "FAIL") => {
                package.has_concluded = true;
                package.progress.finish_failed_parents(out);
                out.push(Message::Exiting { ns: Some(ns.into()) });
            }
            "output" => {
                let is_from_go =
                    ["FAIL\t", "ok ", "coverage: ", "exit status "].iter().any(|it| text.starts_with(it));
                package.has_epilogue |= package.has_concluded && !is_from_go;
            }
            "pass" | "fail" | "skip" => {
                package.has_panicked |= bodies.iter().any(is_errored);
                let open = package.progress.end(test, event.action == "fail", out);
                let mut reacts = || {
                    let code = package.code.get_or_insert_with(|| self.tool.module.test_code(ns));
                    let top = code.iter().find(|one| test.split('/').next() == Some(one.name()));
                    let used = top.map(|top| Index::of(&*code).usage(top).all).unwrap_or_default();
                    used.iter().any(|one| subtests::reacts_to_failure(&one.text))
                };
                if open.has_failed_subtest && (open.has_last_word || reacts()) {
                    self.cut_short.insert(test_id(ns, test));
                }
            }
            _ => {}
        }
    }

    fn end_package(&mut self, event: &GoEvent, mut bodies: Vec<Body>, out: &mut Vec<Message>) {
        let ns = event.package.to_string();
        let Some(package) = self.running.remove(&ns) else {
            return self.send(bodies, out);
        };
        let is_error = |body: &mut Body| matches!(body, Body::SuiteError(it) if it.problem != Problem::Load);
        let error = match bodies.extract_if(.., is_error).next() {
            Some(Body::SuiteError(error)) => Some(error),
            _ => None,
        };
        self.has_failed_package |= event.action == "fail";
        match error {
            Some(error) if !package.has_concluded || bodies.iter().any(is_unfinished) => {
                return self.crash(&package, error, bodies, out);
            }
            Some(error) => bodies.push(failure(&error, "(TestMain)", Outcome::Failed).into()),
            // Beside a failed test, the exit status cannot tell whether `TestMain` has failed too.
            None if event.action == "fail" && package.has_epilogue => {
                bodies.push(Prevented { ns: Some(ns.clone()), var: None }.into());
            }
            None => {}
        }
        self.send(bodies, out);
        package.progress.close(out);
        out.push(NsEnd { ns, ms: event.elapsed.map(|seconds| seconds * 1000.0) }.into());
    }

    /// A panic names its test. Otherwise all that were running are blamed. The rest have no result.
    fn crash(&mut self, package: &Package, error: SuiteError, mut bodies: Vec<Body>, out: &mut Vec<Message>) {
        bodies.extend(
            package.progress.running_parents().map(|var| failure(&error, var, Outcome::Errored).into()),
        );
        bodies.retain(|body| !is_unfinished(body) || is_errored(body) && !package.has_panicked);
        // Go's own `-timeout` is for the whole package, so no test is at fault and none may follow.
        let has_culprit =
            error.problem != Problem::Timeout && (package.has_panicked || bodies.iter().any(is_errored));
        self.send(bodies, out);
        package.progress.close(out);
        out.push(Message::Crashed(Crash { error, has_culprit, ..Crash::default() }));
    }
}

/// What a line about a whole package says besides its outcome.
fn remark(package: &str, line: &str) -> Vec<Message> {
    let (ns, mut said) = (|| package.to_owned(), Vec::new());
    // Go's seeds are signed, and `--seed` takes the same bits.
    if let Some(Ok(seed)) = line.strip_prefix("-test.shuffle ").map(|seed| seed.trim().parse::<i64>()) {
        said.push(Seed { seed: seed as u64, ns: Some(ns()) }.into());
    }
    let Some(summary) = line.trim_start_matches("ok  ").strip_prefix(&format!("\t{package}\t")) else {
        return said;
    };
    said.extend(summary.starts_with("(cached)").then(|| Cached { ns: ns() }.into()));
    if let Some((_, share)) = summary.split_once("\tcoverage: ") {
        said.push(Printed { text: format!("{package}: coverage: {share}") }.into());
    }
    said
}

fn failure(error: &SuiteError, var: &str, outcome: Outcome) -> TestEnd {
    let SuiteError { ns, message, file, line, causes, .. } = error.clone();
    let fault = outcome == Outcome::Errored;
    let assertion = Assertion { fault, file, line, causes, ..Assertion::fault(message) };
    TestEnd { assertions: vec![assertion], ..TestEnd::new(ns.unwrap_or_default(), var, outcome) }
}

fn is_errored(body: &Body) -> bool {
    matches!(body, Body::TestEnd(test) if test.outcome == Outcome::Errored)
}

/// The outcomes that the decoder gives to tests which were open when their binary ended.
fn is_unfinished(body: &Body) -> bool {
    matches!(body, Body::TestEnd(test) if matches!(test.outcome, Outcome::Errored | Outcome::NotRun))
}

/// Gives the entries of `t.Log` the bare file names that they have without our `-fullpath`.
fn drop_folders(output: &mut String) {
    fn short(line: &str) -> Option<String> {
        let entry = line.strip_prefix("    ")?.trim_start_matches(' ');
        let (path, rest) = entry.strip_prefix('/')?.split_once(".go:")?;
        rest.split_once(':')?.0.parse::<u32>().ok()?;
        let indent = &line[..line.len() - entry.len()];
        Some(format!("{indent}{}.go:{rest}", path.rsplit_once('/')?.1))
    }
    if output.contains("    /") {
        let lines = output.split_inclusive('\n');
        *output = lines.map(|line| short(line).map_or(Cow::Borrowed(line), Cow::Owned)).collect();
    }
}

fn shown<'a>(mut text: String) -> Option<Cow<'a, str>> {
    text.truncate(text.trim_end_matches('\n').len());
    (!text.is_empty()).then(|| text.into())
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
