//! Python's unittest, at any verbosity, and Django's runner.

use super::{Run, Tool};
use crate::ledger::Tally;
use crate::scan::number;
use crate::sink::Sink;
use protocol::{Assertion, Outcome, Problem};

const RULE_WIDTH: usize = 70;
const QUOTES: [char; 2] = ['\'', '"'];

/// unittest shows these as tests when they raise, but does not count them among the tests that ran.
const FIXTURES: &[&str] = &["setUpClass", "tearDownClass", "setUpModule", "tearDownModule"];

#[derive(Default)]
pub struct Unittest {
    place: Place,
    /// The class and name of a test that has been announced, until its result.
    running: Option<(String, String)>,
    /// A test was announced and never given a result.
    lost_test: bool,
    /// How many failures have been shown. A test has one for each subtest that failed.
    shown: u32,
    /// Modules that did not load, each of which is counted as a test that ran.
    unloaded: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Progress,
    /// After a rule of `=`.
    Title,
    /// Between a failure's title and its rule of `-`.
    Docstring,
    Traceback,
    /// After `Ran 3 tests`.
    Ran(u32),
}

impl Tool for Unittest {
    const NAME: &str = "unittest";
    const PARSE_FAILURE: fn(&str) -> Assertion = failure;

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        let is_rule = |mark| line.len() == RULE_WIDTH && line.bytes().all(|byte| byte == mark);
        match self.place {
            _ if is_rule(b'=') => self.place = Place::Title,
            Place::Title => self.title(line, run, out),
            _ if let Some(tests) = ran(line) => (self.place, run.is_open) = (Place::Ran(tests), true),
            Place::Ran(tests) => return self.verdict(line, tests, run, out),
            Place::Docstring if is_rule(b'-') => self.place = Place::Traceback,
            Place::Docstring => {}
            Place::Traceback if is_rule(b'-') => run.end_text(out),
            Place::Traceback => run.text(line),
            Place::Progress => self.progress(line, run, out),
        }
        false
    }
}

impl Unittest {
    /// `test_adds (shop.CartTest.test_adds) ... ok`, which a docstring or output may split.
    fn progress(&mut self, line: &str, run: &mut Run, out: &mut Sink) {
        if line.starts_with("test")
            && let Some((class, name, rest)) = test(line)
            && (rest.starts_with(" ...") || rest.is_empty() && class.contains('.'))
        {
            self.lost_test |= self.running.replace((class.into(), name.into())).is_some() && run.is_open;
        }
        let Some((class, name)) = &self.running else { return };
        run.is_open |= line.contains(" ...");
        let reason = line.rsplit_once("skipped ").map(|(_, reason)| reason).filter(|it| it.ends_with(QUOTES));
        let outcome = match line {
            // A name alone may be some other program's line.
            _ if !run.is_open && !line.starts_with("test") => return self.running = None,
            _ if reason.is_some() || line.ends_with("expected failure") => Outcome::Skipped,
            _ if line.ends_with("ok") => Outcome::Passed,
            _ if line.ends_with("FAIL") || line.ends_with("ERROR") => return self.running = None,
            _ => return,
        };
        if let Some(test) = run.ledger.record(class, name, outcome, out) {
            test.reason = reason.map(|reason| reason.trim_matches(QUOTES).into());
        }
        self.running = None;
    }

    /// `FAIL: test_adds (shop.CartTest.test_adds)`
    fn title(&mut self, line: &str, run: &mut Run, out: &mut Sink) {
        let Some((kind @ ("FAIL" | "ERROR" | "UNEXPECTED SUCCESS"), title)) = line.split_once(": ") else {
            return self.place = if self.shown > 0 { Place::Traceback } else { Place::Progress };
        };
        let (class, name, _) = test(title).unwrap_or(("", title, ""));
        if class == "unittest.loader._FailedTest" {
            self.unloaded += 1;
            run.fail_suite(Problem::Load, &format!("{name} did not load"), out);
        } else if FIXTURES.contains(&name) {
            run.fail_suite(Problem::Other, &format!("{name} of {class} failed"), out);
        } else {
            run.fail(class, name, out);
        }
        self.shown += 1;
        self.place = Place::Docstring;
        // These are listed under one rule, with no traceback.
        if kind == "UNEXPECTED SUCCESS" {
            run.text("it passed, although it is marked as an expected failure");
            self.place = Place::Title;
        }
    }

    /// `OK`, or `FAILED (failures=1, skipped=2)`.
    fn verdict(&mut self, line: &str, tests: u32, run: &mut Run, out: &mut Sink) -> bool {
        let counted = line.strip_suffix(')').and_then(|line| line.split_once(" ("));
        let (word @ ("OK" | "FAILED" | "NO TESTS RAN"), counts) = counted.unwrap_or((line, "")) else {
            return false;
        };
        let count = |labels: &[&str]| {
            let pairs = counts.split(", ").filter_map(|pair| pair.split_once('='));
            let wanted = pairs.filter(|(label, _)| labels.contains(label));
            wanted.filter_map(|(_, count)| count.parse().ok()).fold(0, u32::saturating_add)
        };
        let failures = count(&["failures", "errors", "unexpected successes"]).max((word == "FAILED").into());
        let seen = run.ledger.seen();
        let failed = seen.failed.saturating_add(failures.saturating_sub(self.shown));
        // A run that died has been followed by this one.
        if word == "OK" && (self.lost_test || self.running.is_some() || seen.total() > tests) {
            out.cut(Self::NAME, "its summary");
        }
        let skipped = count(&["skipped", "SKIP", "expected failures"]);
        let others = tests.saturating_sub(failed).saturating_sub(self.unloaded);
        // A class that is skipped as a whole is not among the tests that ran.
        let passed = others.saturating_sub(skipped).max(seen.passed.min(others));
        run.settle(Tally { passed, failed, skipped }, out);
        *self = Self::default();
        true
    }
}

/// The class, the name and what follows `test_adds (shop.CartTest)`. Since 3.11 the name is repeated.
fn test(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.split_once(" (")?;
    let (path, rest) = rest.split_once(')')?;
    let class = path.strip_suffix(name).and_then(|class| class.strip_suffix('.')).unwrap_or(path);
    (!name.contains(' ') && !path.contains(' ')).then_some((class, name, rest))
}

/// `Ran 3 tests in 0.001s`
fn ran(line: &str) -> Option<u32> {
    let (tests, rest) = number(line.strip_prefix("Ran ")?)?;
    (rest.starts_with(" tests in ") || rest.starts_with(" test in ")).then_some(tests)
}

fn failure(traceback: &str) -> Assertion {
    let failure = crate::pytest::traceback_failure(traceback);
    let first = failure.message.as_deref().and_then(|message| message.lines().next());
    let sides = first.and_then(|line| line.strip_prefix("AssertionError: ")?.split_once(" != "));
    let Some((actual, expected)) = sides else { return failure };
    // `Lists differ: [1] != [2] : the test's own message`
    let actual = actual.split_once(" differ: ").map_or(actual, |(_, value)| value).into();
    let expected = expected.split_once(" : ").map_or(expected, |(value, _)| value).into();
    Assertion { expected: Some(expected), actual: Some(actual), ..failure }
}
