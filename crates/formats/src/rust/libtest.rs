//! `cargo test`: the text of Rust's built-in harness, one binary after another.

use super::cargo::{self, Cargo};
use super::panic::{failure, without_backtrace};
use crate::ledger::{Ledger, Tally};
use crate::log::{Claim, Format};
use crate::scan::{Block, between, counted, filled, number};
use crate::sink::Sink;
use protocol::{Assertion, Outcome, TestEnd};
use std::collections::HashMap;

#[derive(Default)]
pub struct Libtest {
    cargo: Cargo,
    binary: Option<Binary>,
    expects_binary: bool,
}

#[derive(Default)]
struct Binary {
    ns: String,
    planned: u32,
    /// Its `running 3 tests` came after a blank line or from Cargo, and so is not some stray remark.
    announced: bool,
    ledger: Ledger,
    /// The size of a run that one of its tests seems to have started.
    inner: Option<u32>,
    /// A test whose name has been printed, and not yet its result.
    awaited: Option<String>,
    /// The results are over, and the tests' captured output follows.
    reporting: bool,
    /// The test that the lines in `block` are about.
    subject: Option<String>,
    block: Block,
    outputs: HashMap<String, Block>,
    /// The names under the last `failures:`, while nothing else has followed them.
    listed: Option<Vec<String>>,
}

impl Format for Libtest {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let Some(binary) = &mut self.binary else { return self.between_binaries(line, out) };
        let outer =
            summary(line).filter(|summary| binary.inner.take_if(|inner| *inner == summary.total()).is_none());
        if let Some(summary) = outer.filter(|summary| binary.is_own(*summary)) {
            self.close(summary, out);
            return Claim::Line;
        }
        let cargo_went_on = cargo::next_binary(line).is_some() || cargo::is_failed_binary(line);
        if cargo_went_on && !binary.reporting {
            self.finish(out);
            return self.between_binaries(line, out);
        }
        binary.line(line, out);
        if binary.is_real() { Claim::Run } else { self.between_binaries(line, out) }
    }

    fn finish(&mut self, out: &mut Sink) {
        let Some(mut binary) = self.binary.take().filter(Binary::is_real) else { return };
        out.cut("cargo test", format!("the summary of its tests {}", binary.ns).trim_end());
        binary.attach_outputs();
        if let Some(test) = binary.awaited.take() {
            let test = binary.ledger.fail(&binary.ns, &test);
            (test.outcome, test.assertions) =
                (Outcome::Errored, vec![Assertion::fault("the test did not finish")]);
        }
        binary.ledger.abandon(out);
        self.cargo.explained = true;
    }
}

impl Libtest {
    fn between_binaries(&mut self, line: &str, out: &mut Sink) -> Claim {
        let announced = std::mem::replace(&mut self.expects_binary, line.is_empty());
        if let Some(planned) = planned(line) {
            self.binary =
                Some(Binary { ns: self.cargo.binary.clone(), planned, announced, ..Binary::default() });
            return if announced { Claim::Run } else { Claim::Line };
        }
        if let Some(summary) = summary(line) {
            self.close(summary, out);
            return Claim::Line;
        }
        let is_cargos = self.cargo.line(line, out);
        self.expects_binary |= is_cargos;
        if is_cargos { Claim::Line } else { Claim::No }
    }

    fn close(&mut self, summary: Tally, out: &mut Sink) {
        let mut binary = self.binary.take().unwrap_or_default();
        let listed = binary.listed.take().unwrap_or_default();
        if listed.len() == summary.failed as usize {
            binary.ledger.failed.clear();
            listed.iter().for_each(|test| _ = binary.ledger.fail(&binary.ns, test));
        }
        binary.attach_outputs();
        binary.ledger.settle(summary, out);
        self.cargo.explained |= summary.failed > 0;
    }
}

impl Binary {
    fn is_real(&self) -> bool {
        self.announced || self.awaited.is_some() || self.ledger.seen().total() > 0
    }

    /// Whether a summary is this binary's, rather than one that a test printed.
    fn is_own(&self, summary: Tally) -> bool {
        let is_listed = self.listed.as_ref().is_some_and(|listed| listed.len() == summary.failed as usize);
        match summary.failed {
            0 => summary.total() == self.planned && (!self.reporting || self.ledger.failed.is_empty()),
            _ => {
                is_listed && (summary.total() == self.planned || self.ledger.seen().failed == summary.failed)
            }
        }
    }

    fn line(&mut self, line: &str, out: &mut Sink) {
        if line == "failures:" || line == "successes:" {
            self.listed = (line == "failures:").then(Vec::new);
            return self.turn_to(None);
        }
        match (&mut self.listed, line.strip_prefix("    ")) {
            (Some(listed), Some(test)) if listed.len() < self.planned as usize => listed.push(test.into()),
            _ if line.is_empty() => {}
            _ => self.listed = None,
        }
        if let Some(test) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            self.reporting = true;
            return self.turn_to(Some(test));
        }
        if !self.reporting {
            self.inner = planned(line).or(self.inner);
        }
        if self.reporting || !self.result(line, out) {
            self.output(line);
        }
    }

    /// `test NAME ... ok`, whose parts uncaptured output may precede or separate.
    fn result(&mut self, line: &str, out: &mut Sink) -> bool {
        if let Some(test) = line.strip_suffix(" --- FAILED") {
            self.ledger.fail(&self.ns, test);
            return true;
        }
        let parts = line.split_once(" ... ").or_else(|| line.strip_suffix(" ...").zip(Some("")));
        let named = parts.and_then(|(before, word)| Some((test_name(before)?, word)));
        let (awaited, test, word);
        match named {
            Some(named) => (test, word) = named,
            None if self.awaited.is_some() && matches!(line, "ok" | "FAILED") => {
                awaited = self.awaited.take().unwrap_or_default();
                (test, word) = (&awaited, line);
            }
            None => return false,
        }
        self.turn_to(None);
        self.awaited = None;
        match word.split([' ', ',']).next().unwrap_or_default() {
            "ok" | "bench:" => _ = self.ledger.record(&self.ns, test, Outcome::Passed, out),
            "FAILED" => _ = self.ledger.fail(&self.ns, test),
            "ignored" => {
                if let Some(skipped) = self.ledger.record(&self.ns, test, Outcome::Skipped, out) {
                    skipped.reason = word.strip_prefix("ignored,").and_then(filled);
                }
            }
            _ => {
                self.awaited = Some(test.into());
                self.turn_to(Some(test));
                self.output(word);
            }
        }
        true
    }

    fn output(&mut self, line: &str) {
        // Uncaptured, a panic is known by its thread, which is named after the test.
        if !self.reporting && self.awaited.is_none() && line.contains(" panicked at ") {
            self.turn_to(between(line, "thread '", "'"));
        }
        if self.subject.is_some() {
            self.block.line(line);
        }
    }

    fn turn_to(&mut self, test: Option<&str>) {
        if let Some(subject) = std::mem::replace(&mut self.subject, test.map(String::from)) {
            let text = self.block.take();
            if text.contains(" panicked at ")
                || self.ledger.failed.contains_key(&(self.ns.clone(), subject.clone()))
            {
                self.outputs.entry(subject).or_default().push(&text);
            }
        }
    }

    fn attach_outputs(&mut self) {
        self.turn_to(None);
        for test in self.ledger.failed.values_mut() {
            if let Some(output) = self.outputs.remove(&test.var).map(|mut output| output.take()) {
                test.assertions.push(failure(&output));
                test.output = without_backtrace(&output);
            }
            locate_doctest(test);
        }
    }
}

/// The name in `test NAME - should panic`.
fn test_name(text: &str) -> Option<&str> {
    let name = text.strip_prefix("test ").or_else(|| Some(text.rsplit_once("test ")?.1))?.trim_end();
    let modes = [" - should panic", " - compile fail", " - compile"];
    Some(modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name))
}

/// A doctest panics in generated code, so its name tells its place better: `src/lib.rs - add (line 3)`.
fn locate_doctest(test: &mut TestEnd) {
    let Some(((file, _), line)) = test.var.split_once(" - ").zip(between(&test.var, "(line ", ")")) else {
        return;
    };
    (test.file, test.line) = (Some(file.into()), line.parse().ok());
    test.assertions.iter_mut().for_each(|failure| (failure.file, failure.line) = (None, None));
}

fn planned(line: &str) -> Option<u32> {
    let (tests, rest) = number(line.strip_prefix("running ")?)?;
    matches!(rest.split(" (shuffle seed: ").next()?, " test" | " tests").then_some(tests)
}

fn summary(line: &str) -> Option<Tally> {
    let counts = line.strip_prefix("test result: ").filter(|counts| counts.contains(" measured"))?;
    let count = |labels| counted(counts, labels);
    Some(Tally {
        passed: count(&["passed", "measured"]),
        failed: count(&["failed"]),
        skipped: count(&["ignored"]),
    })
}
