//! CTest's progress lines and summary.

use super::{Run, Tool};
use crate::failure::locate;
use crate::ledger::Tally;
use crate::scan::{Block, counted, filled, millis, number};
use crate::sink::Sink;
use indexmap::IndexMap;
use protocol::{Assertion, AssertionKind, Outcome, TestEnd};

#[derive(Default)]
pub struct Ctest {
    /// By number. With `--repeat`, a test has several results and the last one counts.
    tests: IndexMap<u32, Test>,
    /// The test that has just failed, whose output follows under `--output-on-failure`.
    failing: Option<u32>,
}

struct Test {
    name: String,
    status: String,
    ms: Option<f64>,
    has_failed_before: bool,
    output: Block,
}

const DISABLED: &str = "Not Run (Disabled)";

impl Tool for Ctest {
    const NAME: &str = "CTest";

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        if let Some(ResultLine { number, name, status, ms }) = result(line) {
            let earlier = self.tests.get(&number);
            let has_failed_before = earlier.is_some_and(|it| it.has_failed_before || it.status != "Passed");
            self.failing = Some(number).filter(|_| status != "Passed");
            let test = Test {
                name: name.into(),
                status: status.into(),
                ms,
                has_failed_before,
                output: Block::default(),
            };
            self.tests.insert(number, test);
            run.is_open = true;
        } else if line.strip_prefix("Test project ").is_some_and(|folder| folder.contains('/')) {
            if run.is_open && self.failing.is_none() {
                self.finish(run, out);
                run.cut(Self::NAME, out);
            }
            run.is_open = true;
        } else if let Some((total, failed)) = summary(line) {
            let disabled = self.tests.values().filter(|test| test.status == DISABLED).count() as u32;
            self.finish(run, out);
            // The total has the skipped tests in it, but not the disabled ones.
            let skipped = run.ledger.seen().skipped;
            let passed = total.saturating_sub(failed).saturating_sub(skipped - disabled);
            run.settle(Tally { passed, failed, skipped }, out);
            return true;
        } else if line == "No tests were found!!!" || run.is_open && line.starts_with("Total Tests: ") {
            self.finish(run, out);
            run.settle(run.ledger.seen(), out);
            return true;
        } else if run.is_open && line.trim_start().starts_with("Start ") {
            self.failing = None;
        } else if let Some(test) = self.failing.and_then(|number| self.tests.get_mut(&number)) {
            test.output.line(line);
        }
        false
    }

    /// Enters the tests in the ledger.
    fn finish(&mut self, run: &mut Run, out: &mut Sink) {
        for Test { name, status, ms, has_failed_before, mut output } in
            std::mem::take(self).tests.into_values()
        {
            let test: Option<&mut TestEnd> = match status.as_str() {
                "Passed" if has_failed_before => {
                    run.ledger.record_flaky("", &name, out);
                    None
                }
                "Passed" => run.ledger.record("", &name, Outcome::Passed, out),
                "Skipped" | DISABLED => run.ledger.record("", &name, Outcome::Skipped, out),
                _ => {
                    let printed = output.take();
                    let kind = if status == "Failed" { AssertionKind::Fail } else { AssertionKind::Error };
                    let (file, line) = locate(&printed);
                    let failure =
                        Assertion { kind, message: Some(status), file, line, ..Assertion::default() };
                    let test = run.ledger.add("", &name, failure);
                    test.output = filled(&printed);
                    Some(test)
                }
            };
            test.into_iter().for_each(|test| test.ms = ms);
        }
    }
}

/// A line such as ` 3/11 Test  #3: totals ......***Failed    0.01 sec`.
pub struct ResultLine<'a> {
    pub number: u32,
    pub name: &'a str,
    /// As CTest words it: `Passed`, `Timeout`, `Not Run`.
    pub status: &'a str,
    pub ms: Option<f64>,
}

pub fn result(line: &str) -> Option<ResultLine<'_>> {
    let (text, seconds) = line.strip_suffix(" sec")?.rsplit_once(' ')?;
    let text = text.trim_start_matches(|it: char| it.is_ascii_digit() || it == ' ' || it == '/');
    let (number, rest) = number(text.strip_prefix("Test ")?.trim_start().strip_prefix('#')?)?;
    let rest = rest.strip_prefix(": ")?.trim_end();
    let (name, status) =
        rest.strip_suffix("   Passed").map(|name| (name, "Passed")).or(rest.rsplit_once("***"))?;
    Some(ResultLine { number, name: name.trim_end_matches('.').trim_end(), status, ms: millis(seconds) })
}

/// The total and the failures in `40% tests passed, 6 tests failed out of 10`.
fn summary(line: &str) -> Option<(u32, u32)> {
    let (failed, total) = number(line)?.1.strip_prefix("% tests passed")?.split_once(" out of ")?;
    Some((number(total)?.0, counted(failed, &["tests", "test"])))
}
