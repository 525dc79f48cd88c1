//! GoogleTest, also with `--gtest_brief`.

use super::{Run, Tool};
use crate::failure::{compared, place, suite_error};
use crate::ledger::Tally;
use crate::scan::{Block, filled, number};
use crate::sink::Sink;
use protocol::{Assertion, Cause, Outcome, Problem};

/// The width of `[  FAILED  ]`.
const MARK_WIDTH: usize = 12;

#[derive(Default)]
pub(crate) struct Gtest {
    running: Option<String>,
    /// What has been printed since the last mark.
    printed: Block,
    /// How many tests ran, and of those how many passed and were skipped, as the summary comes.
    total: Option<u32>,
    passed: Option<u32>,
    skipped: u32,
    /// The summary says that something failed.
    has_failed: bool,
}

impl Tool for Gtest {
    const NAME: &str = "GoogleTest";

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        let Some((before, mark, text)) = marked(line, run.is_open) else {
            self.conclude(run, out);
            // `--gtest_brief` prints nothing before the first failure.
            run.is_open |= is_failure_title(line);
            if run.is_open {
                self.printed.line(line);
            }
            let disabled = line.strip_prefix("  YOU HAVE ").and_then(number);
            let disabled = disabled.filter(|(_, rest)| rest.starts_with(" DISABLED TEST"));
            return disabled.map(|(tests, _)| out.count(Outcome::Skipped, tests)).is_some();
        };
        self.printed.push(before);
        let count = number(text).filter(|(_, rest)| rest.starts_with(" test")).map(|(count, _)| count);
        match (mark, count) {
            ("PASSED", Some(_)) if self.total.is_some() => self.passed = count,
            ("SKIPPED", Some(skipped)) if self.total.is_some() => self.skipped = skipped,
            ("FAILED" | "SKIPPED", _) if self.total.is_some() => self.has_failed |= mark == "FAILED",
            ("OK" | "SKIPPED" | "FAILED", None) if run.is_open => self.result(mark, text, run, out),
            ("==========", None) if text.starts_with("Running ") => {
                self.finish(run, out);
                if run.is_open {
                    run.cut(Self::NAME, out);
                }
                run.is_open = true;
            }
            ("==========", Some(_)) | ("RUN" | "----------", _) => {
                self.conclude(run, out);
                self.outside_tests(run, out);
                self.total = count.filter(|_| mark == "==========");
                self.running = (mark == "RUN").then(|| text.into());
                run.is_open = true;
            }
            _ => {}
        }
        false
    }

    fn finish(&mut self, run: &mut Run, out: &mut Sink) {
        self.conclude(run, out);
        if let Some(id) = self.running.take() {
            let (suite, name) = id.split_once('.').unwrap_or(("", &id));
            let test = run.ledger.add(suite, name, Assertion::fault("the test did not finish"));
            test.output = filled(&self.printed.take());
        }
    }
}

impl Gtest {
    /// Ends a run whose summary has come.
    fn conclude(&mut self, run: &mut Run, out: &mut Sink) {
        let Some((total, passed)) = self.total.zip(self.passed) else { return };
        let skipped = self.skipped.max(run.ledger.seen().skipped);
        let failed = total.saturating_sub(passed).saturating_sub(skipped);
        if self.has_failed && failed == 0 && run.errors == 0 {
            out.error(Problem::Other, "GoogleTest says that the run failed, although none of its tests did");
        }
        run.settle(Tally { passed, failed, skipped }, out);
        *self = Self::default();
    }

    fn result(&mut self, mark: &str, text: &str, run: &mut Run, out: &mut Sink) {
        let (id, ms) = title(text);
        if self.running.take_if(|running| running == id).is_none() && self.running.is_some() {
            return self.printed.line(text);
        }
        let (suite, name) = id.split_once('.').unwrap_or(("", id));
        let printed = self.printed.take();
        let test = match mark {
            "OK" => run.ledger.record(suite, name, Outcome::Passed, out),
            "SKIPPED" => run.ledger.record(suite, name, Outcome::Skipped, out),
            _ => {
                failures(&printed).into_iter().for_each(|failure| _ = run.ledger.add(suite, name, failure));
                Some(run.ledger.fail(suite, name))
            }
        };
        let Some(test) = test else { return };
        (test.ms, test.reason) = (ms, skip_reason(&printed));
        test.output = filled(&printed);
    }

    /// Reports failures in the set-up or tear-down of a suite or of the environment.
    fn outside_tests(&mut self, run: &mut Run, out: &mut Sink) {
        if let Some(cause) = failures(&self.printed.take()).into_iter().next() {
            run.errors += 1;
            out.push(suite_error(Problem::Other, None, "a check failed outside the tests", cause));
        }
    }
}

/// The text before a mark, the mark's word, and the text after it. A test's output may not end its line.
pub fn marked(line: &str, anywhere: bool) -> Option<(&str, &str, &str)> {
    const WORDS: &[&str] =
        &["RUN", "OK", "FAILED", "SKIPPED", "PASSED", "DISABLED", "==========", "----------"];
    let at = |start: usize| {
        let word = line.get(start..start + MARK_WIDTH)?.strip_prefix('[')?.strip_suffix(']')?.trim();
        WORDS.contains(&word).then(|| (&line[..start], word, line[start + MARK_WIDTH..].trim_start()))
    };
    if anywhere { memchr::memchr_iter(b'[', line.as_bytes()).find_map(at) } else { at(0) }
}

/// The case and its time, from the text after a result's mark: `All/Rate.IsLow/1, where GetParam() = 2 (0 ms)`.
pub fn title(text: &str) -> (&str, Option<f64>) {
    let (title, time) = text.rsplit_once(" (").filter(|_| text.ends_with(" ms)")).unwrap_or((text, ""));
    (title.split(", where ").next().unwrap_or(title), number(time).map(|(ms, _)| ms.into()))
}

pub fn skip_reason(printed: &str) -> Option<String> {
    filled(printed.split_once(": Skipped\n")?.1)
}

fn is_failure_title(line: &str) -> bool {
    line.strip_suffix(": Failure").is_some_and(|at| at == "unknown file" || place(at).is_some())
}

/// The failed checks in what a test printed.
pub fn failures(printed: &str) -> Vec<Assertion> {
    let lines: Vec<&str> = printed.lines().collect();
    let parts = lines.chunk_by(|_, next| !is_failure_title(next)).filter(|part| is_failure_title(part[0]));
    let failure = |part: &[&str]| {
        let (file, line) = place(part[0]).map(|(file, line)| (file.into(), line)).unzip();
        let failure = Assertion { file, line, ..compared(&part[1..]) };
        // Projects write the expected value on either side.
        match sides(&part[1..])[..] {
            [(expected, Side::Literal), (actual, Side::Computed)] | [(actual, _), (expected, _)] => {
                Assertion { expected: Some(expected.into()), actual: Some(actual.into()), ..failure }
            }
            _ => failure,
        }
    };
    parts.map(failure).map(as_thrown).collect()
}

/// GoogleTest words an exception as a failure without a place.
fn as_thrown(failure: Assertion) -> Assertion {
    let text =
        failure.message.as_deref().and_then(|text| text.strip_prefix("C++ exception with description \""));
    let Some((message, _)) = text.and_then(|text| text.rsplit_once("\" thrown in ")) else { return failure };
    let cause = Cause { class: "std::exception".into(), message: message.into(), ..Cause::default() };
    Assertion {
        fault: true,
        error: Some(format!("{}: {message}", cause.class)),
        causes: vec![cause],
        ..Assertion::default()
    }
}

#[derive(Clone, Copy)]
enum Side {
    Literal,
    Computed,
}

/// The values that `EXPECT_EQ` compared. An expression that is not a literal is followed by its value.
fn sides<'a>(lines: &[&'a str]) -> Vec<(&'a str, Side)> {
    let ["Expected equality of these values:", lines @ ..] = lines else { return Vec::new() };
    let mut sides = Vec::new();
    for line in lines.iter().take_while(|line| line.starts_with("  ")) {
        let value = line.strip_prefix("    Which is: ").inspect(|_| _ = sides.pop());
        sides.push(value.map_or((line.trim(), Side::Literal), |value| (value, Side::Computed)));
    }
    sides
}
