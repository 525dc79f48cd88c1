//! From what one of CTest's tests prints, and CTest's verdict on it, to results.

use crate::listing::{Entry, Kind};
use engine::{Crash, Message};
use formats::{CtestResult, failure};
use protocol::clip::Capture;
use protocol::{Assertion, AssertionKind, NsEnd, Outcome, Problem, SuiteError, Test, TestEnd, TestStart};
use std::collections::HashMap;

/// The result of a GoogleTest program that fails although none of its cases does.
const PROGRAM: &str = "(program)";

pub struct Progress<'a> {
    pub entry: &'a Entry,
    /// Those of the entry's tests that are in the work. CTest also runs the fixtures that they need.
    wanted: HashMap<&'a str, &'a Test>,
    /// The results so far. With `--repeat`, a test has several.
    outcomes: HashMap<String, Vec<Outcome>>,
    /// CTest has printed its own lines about the test, and the rest is the test's.
    has_started: bool,
    has_failed_case: bool,
    /// GoogleTest has begun, and has not come to its summary.
    is_within_run: bool,
    /// The case of GoogleTest that is running.
    case: Option<String>,
    printed: Capture,
    /// What a program printed outside its cases.
    printed_between: Capture,
}

impl<'a> Progress<'a> {
    pub fn new(entry: &'a Entry, wanted: Vec<&'a Test>) -> Self {
        Self {
            entry,
            wanted: wanted.into_iter().map(|test| (&*test.var, test)).collect(),
            outcomes: HashMap::new(),
            has_started: false,
            has_failed_case: false,
            is_within_run: false,
            case: None,
            printed: Capture::default(),
            printed_between: Capture::default(),
        }
    }

    /// Returns whether the line is the test's own.
    pub fn line(&mut self, line: &str, out: &mut Vec<Message>) -> bool {
        let (ns, kind) = (self.entry.ns(), self.entry.kind);
        if !self.has_started {
            self.has_started = line.starts_with("Test timeout computed to be");
            out.extend(self.has_started.then(|| match kind {
                Kind::Program => Message::Loading { ns: ns.into(), timed: true },
                _ => started(ns, &self.entry.tests[0].var),
            }));
            return false;
        }
        match formats::gtest_mark(line, true).filter(|_| kind != Kind::Plain) {
            Some((_, "RUN", case)) if self.case.is_none() => {
                self.case = Some(case.into());
                out.extend((kind == Kind::Program).then(|| started(ns, case)));
            }
            Some((before, mark @ ("OK" | "SKIPPED" | "FAILED"), title)) if self.is_running(title) => {
                self.printed.push(before);
                self.end_case(mark, title, out);
            }
            Some((_, "----------", "Global test environment tear-down"))
                if kind == Kind::Program && self.case.is_none() =>
            {
                out.push(Message::Exiting { ns: Some(ns.into()) });
            }
            Some((_, "==========", text)) if self.case.is_none() => {
                self.is_within_run = text.starts_with("Running ")
            }
            Some(_) if self.case.is_none() => {}
            _ if self.case.is_none() && kind == Kind::Program => {
                self.printed_between.push(&format!("{line}\n"))
            }
            _ if self.case.is_none() && line.starts_with("Note: Google Test filter") => {}
            _ => self.printed.push(&format!("{line}\n")),
        }
        true
    }

    /// `title` is such as `All/Rate.IsLow/1, where GetParam() = 2 (0 ms)`.
    fn is_running(&self, title: &str) -> bool {
        self.case.is_some() && self.case.as_deref() == title.split([' ', ',']).next()
    }

    /// A case that is one of CTest's tests waits for CTest's verdict.
    fn end_case(&mut self, mark: &str, title: &str, out: &mut Vec<Message>) {
        let case = self.case.take().unwrap_or_default();
        self.has_failed_case |= mark == "FAILED";
        if self.entry.kind == Kind::Program {
            let ms = title.strip_suffix(" ms)").and_then(|text| text.rsplit('(').next()?.parse().ok());
            let outcome = match mark {
                "OK" => Outcome::Passed,
                "SKIPPED" => Outcome::Skipped,
                _ => Outcome::Failed,
            };
            self.report(&case, outcome, "failed", ms, out);
        }
    }

    pub fn end(&mut self, result: &CtestResult, out: &mut Vec<Message>) {
        let (entry, unfinished) = (self.entry, self.case.take());
        let outcome = match result.status {
            "Skipped" | "Not Run (Disabled)" if self.has_failed_case && entry.kind == Kind::Case => {
                Outcome::Failed
            }
            "Skipped" | "Not Run (Disabled)" => Outcome::Skipped,
            _ if unfinished.is_some() => Outcome::Errored,
            "Passed" if self.is_within_run => Outcome::Errored,
            "Passed" if !self.has_failed_case => Outcome::Passed,
            "Passed" | "Failed" => Outcome::Failed,
            status if status.starts_with("Failed") => Outcome::Failed,
            _ => Outcome::Errored,
        };
        let status = match self.is_within_run && outcome == Outcome::Errored {
            true => format!("the program ended before GoogleTest had finished (CTest: {})", result.status),
            false => format!("CTest: {}", result.status),
        };
        match entry.kind {
            Kind::Program => self.end_program(unfinished, outcome, &status, out),
            _ => self.report(&entry.tests[0].var, outcome, &status, result.ms, out),
        }
        (self.has_started, self.has_failed_case, self.is_within_run) = (false, false, false);
    }

    fn end_program(
        &mut self,
        unfinished: Option<String>,
        outcome: Outcome,
        status: &str,
        out: &mut Vec<Message>,
    ) {
        let (entry, between) = (self.entry, std::mem::take(&mut self.printed_between));
        if let Some(case) = unfinished {
            self.report(&case, outcome, status, None, out);
            let error = SuiteError { ns: Some(entry.ns().into()), ..SuiteError::new(Problem::Other, status) };
            out.extend(
                outcome
                    .is_failure()
                    .then(|| Message::Crashed(Crash { error, has_culprit: true, ..Crash::default() })),
            );
        } else if outcome.is_failure() && !self.has_failed_case {
            self.printed = between;
            self.report(PROGRAM, outcome, status, None, out);
        }
        for Test { var, .. } in &entry.tests {
            let is_disabled = var.split(['.', '/']).any(|name| name.starts_with("DISABLED_"));
            if (is_disabled || outcome == Outcome::Skipped) && !self.outcomes.contains_key(var) {
                self.report(var, Outcome::Skipped, if is_disabled { "disabled" } else { status }, None, out);
            }
        }
        out.push(NsEnd { ns: entry.ns().into(), ..NsEnd::default() }.into());
    }

    /// `status` explains the outcome if the output does not.
    fn report(&mut self, var: &str, outcome: Outcome, status: &str, ms: Option<f64>, out: &mut Vec<Message>) {
        let (ns, output) = (self.entry.ns(), std::mem::take(&mut self.printed).finish());
        let (test, earlier) = (self.wanted.get(var), self.outcomes.entry(var.into()).or_default());
        let is_repeated = earlier.last().is_some_and(|last| !last.is_failure());
        if !outcome.is_failure() && (test.is_none() || is_repeated) {
            return out.push(Message::Finished { ns: ns.into(), var: var.into() });
        }
        let (file, line) = test.map_or((None, None), |test| (test.file.clone(), test.line));
        let attempt = earlier.iter().filter(|one| one.is_failure()).count() as u32;
        let mut end = TestEnd { file, line, ms, attempt, output, ..TestEnd::new(ns, var, outcome) };
        earlier.push(outcome);
        explain(&mut end, status);
        out.push(end.into());
    }
}

fn started(ns: &str, var: &str) -> Message {
    TestStart { ns: ns.into(), var: var.into(), paused: false }.into()
}

fn explain(end: &mut TestEnd, status: &str) {
    let printed = end.output.as_deref().unwrap_or_default();
    if end.outcome == Outcome::Skipped {
        let reason = printed.split_once(": Skipped\n").map(|(_, reason)| reason.trim());
        end.reason = Some(reason.filter(|reason| !reason.is_empty()).unwrap_or(status).into());
    } else if end.outcome.is_failure() {
        end.assertions = formats::gtest_failures(printed);
        if end.outcome == Outcome::Errored {
            end.assertions.push(Assertion::fault(status));
        } else if end.assertions.is_empty() {
            let Assertion { file, line, .. } = failure::parse_failure(printed);
            let message = Some(status.into());
            end.assertions.push(Assertion {
                kind: AssertionKind::Fail,
                message,
                file,
                line,
                ..Assertion::default()
            });
        }
        if end.assertions.iter().any(|one| one.kind == AssertionKind::Error) {
            end.outcome = Outcome::Errored;
        }
    }
}
