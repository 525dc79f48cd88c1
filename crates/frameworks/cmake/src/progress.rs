//! From what one of CTest's tests prints, and CTest's verdict on it, to results.

use crate::listing::{Entry, Kind};
use engine::{Crash, Message};
use formats::{CtestResult, failure, gtest};
use indexmap::IndexMap;
use protocol::clip::Capture;
use protocol::{Assertion, AssertionKind, NsEnd, Outcome, Problem, SuiteError, Test, TestEnd};
use std::collections::HashMap;

/// The result of a GoogleTest program that fails although none of its cases does.
const PROGRAM: &str = "(program)";

pub struct Progress<'a> {
    pub entry: &'a Entry,
    /// Those of the entry's tests that are in the work. CTest also runs the fixtures that they need.
    wanted: HashMap<&'a str, &'a Test>,
    /// The results so far. With `--repeat`, a test has several.
    outcomes: HashMap<String, Vec<Outcome>>,
    /// Under `--repeat`, passes and skips wait for the end of the run, as a failure may yet follow.
    held: Option<IndexMap<String, TestEnd>>,
    run: Run,
}

/// One start of the test's command.
#[derive(Default)]
struct Run {
    /// CTest has printed its own lines about the test, and the rest is the test's.
    has_started: bool,
    has_failed_case: bool,
    /// GoogleTest has begun, and has not come to its summary.
    is_unfinished: bool,
    /// GoogleTest has come to its summary.
    is_summing_up: bool,
    /// The case of GoogleTest that is running.
    case: Option<String>,
    printed: Capture,
    /// What a program printed outside its cases.
    printed_between: Capture,
}

impl<'a> Progress<'a> {
    pub fn new(entry: &'a Entry, wanted: Vec<&'a Test>, repeats: bool) -> Self {
        let wanted = wanted.into_iter().map(|test| (&*test.var, test)).collect();
        Self {
            entry,
            wanted,
            outcomes: HashMap::new(),
            held: repeats.then(IndexMap::new),
            run: Run::default(),
        }
    }

    /// Returns whether the line is the test's own.
    pub fn line(&mut self, line: &str, out: &mut Vec<Message>) -> bool {
        let (ns, kind, run) = (self.entry.ns(), self.entry.kind, &mut self.run);
        if !run.has_started {
            run.has_started = line.starts_with("Test timeout computed to be");
            out.extend(run.has_started.then(|| match kind {
                Kind::Program => Message::Loading { ns: ns.into(), timed: true },
                _ => Message::running(ns, &self.entry.tests[0].var, true),
            }));
            return false;
        }
        match (&run.case, gtest::marked(line, true).filter(|_| kind != Kind::Plain)) {
            (Some(case), Some((before, mark @ ("OK" | "SKIPPED" | "FAILED"), text)))
                if gtest::title(text).0 == case =>
            {
                if !before.is_empty() {
                    run.printed.push(&format!("{before}\n"));
                }
                self.end_case(mark, text, out);
            }
            (None, Some((_, "RUN", case))) => {
                run.case = Some(case.into());
                out.extend((kind == Kind::Program).then(|| Message::running(ns, case, true)));
            }
            (None, Some((_, "----------", "Global test environment tear-down"))) if kind == Kind::Program => {
                out.push(Message::Exiting { ns: Some(ns.into()) });
            }
            (None, Some((_, "==========", text))) => {
                run.is_unfinished = text.starts_with("Running ");
                run.is_summing_up = !run.is_unfinished;
            }
            (None, Some(_)) => {}
            (None, None) if run.is_summing_up && is_tally(line) => {}
            (None, None) if kind == Kind::Program => run.printed_between.push(&format!("{line}\n")),
            (None, None) if line.starts_with("Note: Google Test filter") => {}
            _ => run.printed.push(&format!("{line}\n")),
        }
        true
    }

    /// A case that is one of CTest's tests waits for CTest's verdict.
    fn end_case(&mut self, mark: &str, text: &str, out: &mut Vec<Message>) {
        self.run.case = None;
        self.run.has_failed_case |= mark == "FAILED";
        if self.entry.kind == Kind::Program {
            let outcome = match mark {
                "OK" => Outcome::Passed,
                "SKIPPED" => Outcome::Skipped,
                _ => Outcome::Failed,
            };
            let (case, ms) = gtest::title(text);
            self.report(case, outcome, "failed", ms, out);
        }
    }

    pub fn end(&mut self, result: &CtestResult, out: &mut Vec<Message>) {
        let (entry, run) = (self.entry, &self.run);
        let outcome = match result.status {
            "Skipped" | "Not Run (Disabled)" if run.has_failed_case && entry.kind == Kind::Case => {
                Outcome::Failed
            }
            "Skipped" | "Not Run (Disabled)" => Outcome::Skipped,
            _ if run.case.is_some() => Outcome::Errored,
            "Passed" if run.is_unfinished => Outcome::Errored,
            "Passed" if !run.has_failed_case => Outcome::Passed,
            status if status == "Passed" || status.starts_with("Failed") => Outcome::Failed,
            _ => Outcome::Errored,
        };
        let status = match run.is_unfinished && outcome == Outcome::Errored {
            true => format!("the program ended before GoogleTest had finished (CTest: {})", result.status),
            false if run.is_summing_up && !run.has_failed_case && outcome.is_failure() => {
                format!("the program failed outside its cases (CTest: {})", result.status)
            }
            false => format!("CTest: {}", result.status),
        };
        match entry.kind {
            Kind::Program => self.end_program(outcome, &status, out),
            _ => self.report(&entry.tests[0].var, outcome, &status, result.ms, out),
        }
        self.run = Run::default();
    }

    /// CTest has ended, so no test will be repeated.
    pub fn release(&mut self, out: &mut Vec<Message>) {
        out.extend(self.held.take().into_iter().flatten().map(|(_, end)| end.into()));
    }

    fn end_program(&mut self, outcome: Outcome, status: &str, out: &mut Vec<Message>) {
        let entry = self.entry;
        if let Some(case) = self.run.case.take() {
            self.report(&case, outcome, status, None, out);
            let error = SuiteError { ns: Some(entry.ns().into()), ..SuiteError::new(Problem::Other, status) };
            let crash = Crash { error, has_culprit: true, ..Crash::default() };
            out.extend(outcome.is_failure().then_some(Message::Crashed(crash)));
        } else if outcome.is_failure() && !self.run.has_failed_case {
            self.run.printed = std::mem::take(&mut self.run.printed_between);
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
        let (ns, output) = (self.entry.ns(), std::mem::take(&mut self.run.printed).finish());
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
        match &mut self.held {
            Some(held) if !outcome.is_failure() => {
                held.insert(var.into(), end);
                out.push(Message::Finished { ns: ns.into(), var: var.into() });
            }
            held => {
                held.iter_mut().for_each(|held| _ = held.shift_remove(var));
                out.push(end.into());
            }
        }
    }
}

/// The lines of GoogleTest's summary that have no mark: ` 1 FAILED TEST`, `  YOU HAVE 2 DISABLED TESTS`.
fn is_tally(line: &str) -> bool {
    let words = line.trim().trim_start_matches("YOU HAVE ").trim_start_matches(|c: char| c.is_ascii_digit());
    line.is_empty() || words.starts_with(" FAILED TEST") || words.starts_with(" DISABLED TEST")
}

fn explain(end: &mut TestEnd, status: &str) {
    let printed = end.output.as_deref().unwrap_or_default();
    if end.outcome == Outcome::Skipped {
        end.reason = gtest::skip_reason(printed).or(Some(status.into()));
    } else if end.outcome.is_failure() {
        end.assertions = gtest::failures(printed);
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
