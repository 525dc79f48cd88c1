//! Gives each spec a result, and leaves the rest of `go test -json` to Go's own decoder.

use super::probe::{Failure, Hosts, Line, Reader, Said, Spec};
use engine::{Decoder, Message, Work};
use formats::{GoEvent, failure};
use protocol::clip::Capture;
use protocol::{Assertion, AssertionKind, Body, Outcome, Prevented, TestEnd};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

const FOCUSED: &str = "a spec or its container is focused, as with `FIt` or `FDescribe`, so Ginkgo skips the \
    other specs and fails the run; `ginkgo unfocus` removes the focus";

/// Lists a package's specs.
type List<'a> = Box<dyn Fn(&str) -> Vec<Spec> + 'a>;

pub struct Follower<'a> {
    events: Box<dyn Decoder + 'a>,
    list: List<'a>,
    hosts: &'a Hosts,
    is_timed: bool,
    packages: HashMap<String, Package>,
}

#[derive(Default)]
struct Package {
    ns: String,
    /// The vars to report, unless all are.
    wanted: Option<HashSet<String>>,
    reader: Reader,
    running: Option<Spec>,
    output: Capture,
    /// Ginkgo skips alike what a filter leaves out and what an early stop prevents. Its end tells which.
    passed_over: Vec<TestEnd>,
    has_begun_specs: bool,
    /// The node, such as `BeforeSuite`, whose failure has kept all specs from running.
    failed_set_up: Option<String>,
    /// The file and line of the first spec that passed.
    first_pass: Option<(String, u32)>,
    is_focused: bool,
    has_failure: bool,
    is_done: bool,
}

impl Decoder for Follower<'_> {
    fn line<'a>(&mut self, line: &'a str, out: &mut Vec<Message>) -> Option<Cow<'a, str>> {
        if let Some(event) = GoEvent::parse(line)
            && let Some(package) = self.packages.get_mut(&*event.package)
        {
            match package.reader.read(&event, &self.hosts[&package.ns]) {
                // Ginkgo's marks for a pass and a skip, and the probe's own line breaks.
                Line::Other(text) if matches!(&*text, "\n" | "•\n" | "S\n") && package.running.is_none() => {
                    return None;
                }
                Line::Other(text) if package.running.is_some() => package.output.push(&text),
                Line::Other(_) => {}
                Line::Partial => return None,
                Line::Probe(said) => {
                    package.hear(said, self.is_timed, out);
                    return None;
                }
            }
        }
        let mut messages = Vec::new();
        let shown = self.events.line(line, &mut messages);
        self.pass_on(messages, out);
        shown
    }

    fn finish(&mut self, out: &mut Vec<Message>) {
        let mut messages = Vec::new();
        self.events.finish(&mut messages);
        self.pass_on(messages, out);
        for package in self.packages.values_mut() {
            // Ginkgo then says nothing of the specs.
            if let Some(node) = package.failed_set_up.take() {
                package.report_not_run(&(self.list)(&package.ns), &node, out);
            }
        }
    }
}

impl<'a> Follower<'a> {
    pub fn new(
        events: Box<dyn Decoder + 'a>,
        list: List<'a>,
        hosts: &'a Hosts,
        work: &Work,
        is_timed: bool,
    ) -> Self {
        let package = |ns: &String| {
            let tests = work.parts.iter().find(|part| part.ns == *ns).and_then(|part| part.tests.as_ref());
            let wanted = tests.map(|tests| tests.iter().map(|test| test.var.clone()).collect());
            (ns.clone(), Package { ns: ns.clone(), wanted, ..Package::default() })
        };
        Self { events, list, hosts, is_timed, packages: hosts.keys().map(package).collect() }
    }

    /// The host keeps its result only where its specs do not account for it.
    fn pass_on(&mut self, messages: Vec<Message>, out: &mut Vec<Message>) {
        for mut message in messages {
            if let Message::Event(Body::TestEnd(end)) = &mut message
                && let Some(package) = self.packages.get_mut(&end.ns).filter(|it| it.reader.host == end.var)
            {
                out.push(package.timing(None, false));
                if let Some(spec) = package.running.take() {
                    // It has ended the process.
                    let assertions = std::mem::take(&mut end.assertions);
                    *end = TestEnd { assertions, ..package.result(&spec, Outcome::Errored) };
                } else if package.is_done
                    && (end.outcome == Outcome::Passed
                        || end.outcome == Outcome::Failed && package.has_failure)
                {
                    continue;
                } else if package.is_focused && end.outcome == Outcome::Errored && !package.has_failure {
                    // Ginkgo has ended the process.
                    let (file, line) = package.first_pass.take().unzip();
                    let failure =
                        Assertion { message: Some(FOCUSED.into()), file, line, ..Assertion::default() };
                    end.assertions = vec![Assertion { kind: AssertionKind::Fail, ..failure }];
                    end.outcome = Outcome::Failed;
                }
            } else if let Message::Crashed(crash) = &message
                && let Some(package) = crash.error.ns.as_ref().and_then(|ns| self.packages.get_mut(ns))
            {
                out.extend(package.running.take().map(|spec| package.timing(Some(&spec), false)));
            }
            out.push(message);
        }
    }
}

impl Package {
    fn hear(&mut self, said: serde_json::Result<Box<Said>>, is_timed: bool, out: &mut Vec<Message>) {
        let prevented = || Prevented { ns: Some(self.ns.clone()), var: None }.into();
        match said.map(|said| *said) {
            Ok(Said::Start(spec)) => {
                out.extend([self.timing(None, false), self.timing(Some(&spec), true)]);
                (self.running, self.has_begun_specs) = (Some(spec), true);
            }
            Ok(Said::End(spec)) => {
                let reason = spec.failure.as_ref().map_or("", |failure| &failure.message);
                // In an `Ordered` container, a failure has kept it from running.
                out.extend((reason.starts_with("Spec skipped because") && self.has_failure).then(prevented));
                self.end(&spec, out);
                // What runs between specs, such as `AfterSuite`, is the host's.
                out.extend(is_timed.then(|| self.timing(None, true)));
            }
            Ok(Said::Found(spec)) => {
                let end = self.result(&spec, Outcome::Skipped);
                out.push(TestEnd { reason: Some("dry run".into()), ..end }.into());
            }
            Ok(Said::Done { has_stopped, is_focused }) => {
                out.extend(has_stopped.then(prevented));
                out.extend(self.passed_over.drain(..).filter(|_| !has_stopped).map(Message::from));
                (self.is_done, self.is_focused) = (true, is_focused);
            }
            Err(error) => {
                out.push(Message::error(format!("cannot read the result of a spec in {}: {error}", self.ns)));
            }
        }
    }

    fn end(&mut self, spec: &Spec, out: &mut Vec<Message>) {
        self.running = None;
        self.output.push(&spec.output);
        let outcome = match spec.state.as_str() {
            "passed" => Outcome::Passed,
            "pending" | "skipped" => Outcome::Skipped,
            "failed" | "aborted" => Outcome::Failed,
            _ => Outcome::Errored,
        };
        let mut end = TestEnd { ms: Some(spec.ms), ..self.result(spec, outcome) };
        let is_wanted = self.wants(&end.var);
        if outcome == Outcome::Passed {
            self.first_pass.get_or_insert_with(|| (spec.file.clone(), spec.line));
        }
        match &spec.failure {
            Some(failure) if outcome.is_failure() => end.assertions.push(assertion(failure, outcome)),
            // The engine would take `a/b` for a subtest of a wanted `a`.
            _ if !is_wanted && !outcome.is_failure() => return out.push(self.timing(Some(spec), false)),
            Some(skip) => end.reason = Some(skip.message.clone()),
            None if spec.state == "skipped" => {
                out.push(self.timing(Some(spec), false));
                return self.passed_over.push(end);
            }
            None => end.flaky = spec.is_retried && outcome == Outcome::Passed,
        }
        if spec.node != "It" {
            end.var = format!("({})", spec.node);
            if !self.has_begun_specs && spec.node.ends_with("BeforeSuite") {
                self.failed_set_up = Some(spec.node.clone());
            }
        }
        self.has_failure |= outcome.is_failure();
        out.push(end.into());
    }

    fn wants(&self, var: &str) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains(var))
    }

    /// `specs` are those of a dry run, in which all pass that would run.
    fn report_not_run(&mut self, specs: &[Spec], node: &str, out: &mut Vec<Message>) {
        for spec in specs {
            let would_run = spec.state == "passed";
            let end = self.result(spec, if would_run { Outcome::NotRun } else { Outcome::Skipped });
            let end = TestEnd { reason: would_run.then(|| format!("{node} failed")), ..end };
            out.extend(self.wants(&end.var).then(|| end.into()));
        }
    }

    fn result(&mut self, spec: &Spec, outcome: Outcome) -> TestEnd {
        TestEnd {
            file: Some(spec.file.clone()),
            line: Some(spec.line),
            output: std::mem::take(&mut self.output).finish().filter(|text| !text.trim().is_empty()),
            ..TestEnd::new(&self.ns, spec.var(&self.reader.host), outcome)
        }
    }

    /// Starts or stops the clock of a spec, or of the host.
    fn timing(&self, spec: Option<&Spec>, is_running: bool) -> Message {
        let var = spec.map_or_else(|| self.reader.host.clone(), |spec| spec.var(&self.reader.host));
        Message::running(&self.ns, &var, is_running)
    }
}

fn assertion(failure: &Failure, outcome: Outcome) -> Assertion {
    let Failure { message, panic, node, file, line, stack } = failure.clone();
    let assertion = if !panic.is_empty() {
        // As Go itself would have printed it.
        formats::go_failure(&format!("panic: {}\n\ngoroutine 1:\n{stack}", panic.replace('\n', " ")))
    } else if outcome == Outcome::Failed {
        failure::parse_failure(&message)
    } else {
        Assertion::fault(message)
    };
    Assertion { file: Some(file), line: Some(line), context: (node != "It").then_some(node), ..assertion }
}
