//! `go test` as text, with or without `-v`.

use super::benchmarks::is_measurement;
use super::package::Package;
use super::preamble::Preamble;
use crate::DEEPEST;
use crate::log::{Claim, Format};
use crate::scan::{indent, millis};
use crate::sink::Sink;
use protocol::{Outcome, Problem};

#[derive(Default)]
pub struct Text {
    package: Option<Package>,
    preamble: Preamble,
    /// Every test is announced, so a result for any other was printed by a test.
    verbose: bool,
    /// The test that is printing.
    speaker: String,
    /// A result and those it is nested in: their messages and subtests follow them.
    results: Vec<Reported>,
    panicking: bool,
    found_no_tests: bool,
    /// The package in a `FAIL` line amid its tests: it died, unless one of them then gets a result.
    died: Option<String>,
    /// The binary said `FAIL`.
    failed: bool,
    /// Whether every package of this run has passed, once there has been one.
    all_passed: Option<bool>,
}

struct Reported {
    indent: usize,
    test: String,
    outcome: Outcome,
    ms: Option<f64>,
}

impl Format for Text {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let is_running = self.is_running();
        if !is_running && self.preamble.line(line, out) {
            self.all_passed = Some(false);
            return Claim::Line;
        }
        if !(self.announcement(line, out) || self.result(line, out) || self.ending(line, out)) {
            self.output(line, out);
            return if is_running || self.is_running() { Claim::Run } else { Claim::No };
        }
        if self.is_running() { Claim::Run } else { Claim::Line }
    }

    fn finish(&mut self, out: &mut Sink) {
        self.confirm_death(out);
        self.end_results(0, out);
        let Some(mut package) = self.package.take() else { return };
        // A test binary that is run directly prints no line for its package.
        if !package.concluded {
            out.cut("go test", "the result of its package");
        }
        package.close("the package", !self.failed, out);
        package.report("", out);
    }
}

impl Text {
    fn is_running(&self) -> bool {
        self.died.is_none() && self.package.as_ref().is_some_and(|package| !package.concluded)
    }

    fn confirm_death(&mut self, out: &mut Sink) {
        if let Some(name) = self.died.take() {
            self.close(&name, false, "", out);
        }
    }

    /// `=== RUN   TestName`
    fn announcement(&mut self, line: &str, out: &mut Sink) -> bool {
        let Some(rest) = line.strip_prefix("=== ") else { return false };
        let (word, test) = rest.split_once(' ').unwrap_or((rest, ""));
        let test = test.trim();
        if self.verbose && matches!(word, "ATTR" | "ARTIFACTS") {
            return true;
        }
        if !matches!(word, "RUN" | "PAUSE" | "CONT" | "NAME") || test.contains(' ') {
            return false;
        }
        self.confirm_death(out);
        self.end_results(0, out);
        self.verbose = true;
        let package = self.package.get_or_insert_default();
        match word {
            "RUN" => package.start(test),
            _ => package.pause(test, word == "PAUSE"),
        }
        test.clone_into(&mut self.speaker);
        true
    }

    /// `--- FAIL: TestName (0.01s)`, perhaps after output that did not end its line.
    fn result(&mut self, line: &str, out: &mut Sink) -> bool {
        let Some((before, outcome, rest)) = memchr::memchr_iter(b':', line.as_bytes()).find_map(|colon| {
            let (before, word) = line[..colon].split_at_checked(colon.checked_sub("--- PASS".len())?)?;
            let outcome = match word {
                "--- PASS" => Outcome::Passed,
                "--- FAIL" => Outcome::Failed,
                "--- SKIP" => Outcome::Skipped,
                _ => return None,
            };
            Some((before, outcome, line[colon + 1..].trim()))
        }) else {
            return false;
        };
        let (test, time) = rest.split_once(" (").unwrap_or((rest, ""));
        let is_open = self.package.as_ref().is_some_and(|package| package.is_open(test));
        if is_open {
            self.died = None;
        }
        self.confirm_death(out);
        let is_named_so = ["Test", "Example", "Fuzz"].iter().any(|kind| test.starts_with(kind));
        let is_indented = indent(before) == before.len();
        // Without `-v`, only failures are listed, and a subtest only under its parent.
        let is_listed =
            is_named_so && !self.verbose && (before.is_empty() || !is_indented || test.contains('/'));
        if !(is_open || is_listed || test.starts_with("Benchmark")) {
            return false;
        }
        if !is_indented {
            self.output(before, out);
        }
        let depth = if is_indented { before.len() } else { 0 };
        // While fuzzing, the input that failed is listed under its test, by the same name.
        if self.results.last().is_some_and(|above| above.indent < depth && above.test == test) {
            return true;
        }
        self.end_results(depth.min(4 * DEEPEST), out);
        if !is_open {
            self.package.get_or_insert_default().start(test);
        }
        let ms = time.split(['s', ' ']).next().and_then(millis);
        self.results.push(Reported { indent: depth, test: test.into(), outcome, ms });
        true
    }

    /// The binary's `PASS` or `FAIL`, or the line that `go test` prints for the package.
    fn ending(&mut self, line: &str, out: &mut Sink) -> bool {
        if line == "FAIL" {
            self.confirm_death(out);
        }
        if line == "FAIL" && self.package.is_none() && self.all_passed.take() == Some(true) {
            out.error(Problem::Other, "go test says FAIL, although the log shows no package that failed");
        }
        let summary = package_line(line);
        if summary.is_none() && !(matches!(line, "PASS" | "FAIL") && self.package.is_some()) {
            return false;
        }
        self.confirm_death(out);
        self.end_results(0, out);
        let is_running = self.package.as_ref().is_some_and(Package::is_running);
        match (summary, &mut self.package) {
            (None | Some((true, _)), _) if is_running => return false,
            (Some((_, name)), _) if is_running => self.died = Some(name.into()),
            (Some((passed, name)), _) => self.close(name, passed, line, out),
            (None, package) => {
                package.get_or_insert_default().concluded = true;
                self.failed = line == "FAIL";
            }
        }
        true
    }

    fn close(&mut self, name: &str, passed: bool, line: &str, out: &mut Sink) {
        let mut package = self.package.take().unwrap_or_default();
        package.output.push(&self.preamble.take());
        package.close(name, passed, out);
        package.report(name, out);
        if package.leaves == 0 && line.starts_with("ok") && !line.contains("[no test") && !self.found_no_tests
        {
            out.count(Outcome::Passed, 1);
            out.note(
                "without -v, go test does not list the tests that pass: each such package counts as one",
            );
        }
        out.ran();
        *self = Self { all_passed: Some(passed && self.all_passed != Some(false)), ..Self::default() };
    }

    fn output(&mut self, line: &str, out: &mut Sink) {
        self.found_no_tests |= line == "testing: warning: no tests to run";
        self.panicking |= self.package.is_some() && line.starts_with("panic: ");
        if !self.panicking && !line.starts_with('\t') {
            // An example's output is not indented.
            let is_example = self.results.last().is_some_and(|result| result.test.starts_with("Example"));
            if !is_example && !line.trim().is_empty() {
                self.end_results(indent(line), out);
            }
        }
        if is_measurement(line) {
            self.package.get_or_insert_default();
        }
        if let Some(package) = &mut self.package {
            if !package.is_running() {
                package.benchmarks.line(line);
            }
            package.output_of(self.results.last().map_or(&self.speaker, |result| &result.test)).line(line);
        }
    }

    /// Ends the results that are indented this far or further.
    fn end_results(&mut self, indent: usize, out: &mut Sink) {
        while let Some(result) = self.results.pop_if(|result| result.indent >= indent) {
            self.package.get_or_insert_default().end(&result.test, result.outcome, result.ms, out);
        }
    }
}

/// `ok  \texample.com/app\t0.01s`: whether the package passed, and its name.
fn package_line(line: &str) -> Option<(bool, &str)> {
    if !(line.starts_with("ok  ")
        || line.starts_with("ok ") && line.contains('\t')
        || line.starts_with("FAIL")
        || line.starts_with("?  "))
    {
        return None;
    }
    let mut words = line.split_whitespace();
    let (result, name, time) = (words.next()?, words.next()?, words.next()?);
    let is_time = matches!(time, "(cached)" | "[no") || time.strip_suffix('s').and_then(millis).is_some();
    (is_time && matches!(result, "ok" | "FAIL" | "?")).then_some((result != "FAIL", name))
}
