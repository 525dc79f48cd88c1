//! `dart test --reporter json` and `flutter test --machine`: one event a line.

use crate::failure::{parse_failure, suite_error};
use crate::ledger::add_failure;
use crate::log::{Claim, Format};
use crate::scan::{Block, filled, number};
use crate::sink::Sink;
use indexmap::IndexMap;
use protocol::{Assertion, AssertionKind, Outcome, Problem, TestEnd};
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub struct Dart(Option<Run>);

#[derive(Default)]
struct Run {
    /// The path of each suite, by its id.
    suites: HashMap<u64, String>,
    /// By id, until the run ends: an error may come after its test is done.
    tests: IndexMap<u64, Test>,
}

struct Test {
    end: TestEnd,
    started_ms: f64,
    output: Block,
    /// It stands for the loading of a file, or for a `setUpAll` or `tearDownAll` that passed.
    is_hidden: bool,
}

impl Format for Dart {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let is_object = line.starts_with('{');
        if is_object && line.contains("\"protocolVersion\":") && line.contains("\"runnerVersion\":") {
            self.finish(out);
            self.0 = Some(Run::default());
        }
        let Some(run) = &mut self.0 else { return Claim::No };
        match serde_json::from_str::<Value>(line) {
            Ok(event) if event["type"] == "done" => {
                self.0.take().into_iter().for_each(|run| run.close(event["success"] == true, out));
                return Claim::Line;
            }
            Ok(event) => _ = run.event(&event),
            Err(_) => {}
        }
        Claim::Run
    }

    fn finish(&mut self, out: &mut Sink) {
        if let Some(run) = self.0.take() {
            out.cut("Dart", "its `done` event");
            run.close(true, out);
        }
    }
}

impl Run {
    fn event(&mut self, event: &Value) -> Option<()> {
        let text = |key: &str| event[key].as_str().unwrap_or_default();
        let now = event["time"].as_f64().unwrap_or_default();
        match (text("type"), event["testID"].as_u64().and_then(|id| self.tests.get_mut(&id))) {
            ("suite", _) => {
                let suite = &event["suite"];
                self.suites.insert(suite["id"].as_u64()?, suite["path"].as_str()?.replace('\\', "/"));
            }
            ("testStart", _) => self.start(&event["test"], now)?,
            ("print", Some(test)) if text("messageType") == "skip" => {
                test.end.reason = filled(text("message").trim_start_matches("Skip:"));
            }
            ("print", Some(test)) => test.output.line(text("message")),
            ("error", Some(test)) => {
                let kind =
                    if event["isFailure"] == true { AssertionKind::Fail } else { AssertionKind::Error };
                let mut failure = Assertion { kind, ..parse_failure(text("error")) };
                if let Some((file, line)) = text("stackTrace").lines().find_map(own_frame) {
                    (failure.file, failure.line) = (Some(file), Some(line));
                }
                add_failure(&mut test.end, failure);
            }
            ("testDone", Some(test)) => {
                test.is_hidden |= event["hidden"] == true;
                test.end.ms = Some(now - test.started_ms);
                test.end.outcome = match text("result") {
                    "success" if event["skipped"] == true => Outcome::Skipped,
                    "success" => Outcome::Passed,
                    "failure" => Outcome::Failed,
                    _ => Outcome::Errored,
                };
                // Errors before a success belong to tries that `retry` repeated.
                if !test.end.outcome.is_failure() {
                    test.end.flaky = !std::mem::take(&mut test.end.assertions).is_empty();
                }
            }
            _ => {}
        }
        Some(())
    }

    fn start(&mut self, test: &Value, started_ms: f64) -> Option<()> {
        let path = test["suiteID"].as_u64().and_then(|id| self.suites.get(&id)).cloned().unwrap_or_default();
        let name = test["name"].as_str().unwrap_or_default();
        // Where a wrapper such as `testWidgets` declared the test, `line` is the wrapper's.
        let line = test["root_line"].as_u64().or(test["line"].as_u64()).and_then(|line| line.try_into().ok());
        let end = TestEnd { file: filled(&path), line, ..TestEnd::new(path, name, Outcome::NotRun) };
        let is_hidden = name.starts_with("loading ") && test["groupIDs"][0].is_null();
        self.tests
            .insert(test["id"].as_u64()?, Test { end, started_ms, output: Block::default(), is_hidden });
        Some(())
    }

    fn close(self, succeeded: bool, out: &mut Sink) {
        if !succeeded && !self.tests.values().any(|test| test.end.outcome.is_failure()) {
            out.error(
                Problem::Other,
                "Dart says that the run failed or was stopped, although no test failed",
            );
        }
        for Test { mut end, mut output, is_hidden, .. } in self.tests.into_values() {
            end.output = filled(&output.take());
            if !is_hidden {
                out.end_or_count(end);
            } else if end.outcome.is_failure() {
                let problem = if end.var.starts_with("loading ") { Problem::Load } else { Problem::Other };
                let cause = end.assertions.pop().unwrap_or_default();
                out.push(suite_error(problem, Some(&end.ns), &format!("{} failed", end.var), cause));
            }
        }
        out.ran();
    }
}

/// The place in `test/cart_test.dart 13:9  main.<fn>`, unless that is in a package or in Dart itself.
fn own_frame(frame: &str) -> Option<(String, u32)> {
    let (stem, rest) = frame.split_once(".dart ")?;
    let is_library = stem.starts_with("package:") || stem.starts_with("dart:");
    Some((stem.replace('\\', "/") + ".dart", number(rest)?.0)).filter(|_| !is_library)
}
