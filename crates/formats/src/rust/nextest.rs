//! `cargo nextest run`.

use super::cargo::Cargo;
use super::panic::{failure, without_backtrace};
use crate::ledger::{Ledger, Tally};
use crate::log::{Claim, Format};
use crate::scan::{Block, counted, filled, millis, number};
use crate::sink::Sink;
use protocol::{Assertion, Outcome, Problem};

/// A status is right-aligned in this many columns.
const STATUS_WIDTH: usize = 12;

#[derive(Default)]
pub struct Nextest {
    cargo: Cargo,
    run: Option<Run>,
}

#[derive(Default)]
struct Run {
    planned: u32,
    ledger: Ledger,
    /// After its summary, a run lists its failures again, perhaps with their output.
    summary: Option<Tally>,
    /// The failed test whose output is in `block`.
    subject: Option<(String, String)>,
    /// Output is not captured, and comes before its test's status.
    uncaptured: bool,
    block: Block,
}

impl Format for Nextest {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let starting = line.strip_prefix("    Starting ").and_then(number);
        if let Some((planned, _)) = starting.filter(|(_, rest)| rest.contains(" across ")) {
            self.finish(out);
            self.run = Some(Run { planned, ..Run::default() });
            return Claim::Run;
        }
        let status = status(line);
        if self.run.is_none()
            && status.is_some_and(|(word, _, rest)| word == "Summary" && rest.contains(" run: "))
        {
            self.run = Some(Run::default());
        }
        let Some(run) = &mut self.run else {
            return if self.cargo.build(line, out) { Claim::Line } else { Claim::No };
        };
        match status {
            Some(("Summary", _, counts)) => run.summarise(counts, out),
            Some((word, time, rest)) => run.status(word, time, rest, out),
            None if run.summary.is_some() && line.starts_with("error: ") => {
                if run.summary.is_some_and(|summary| summary.failed == 0) && line == "error: test run failed"
                {
                    out.error(Problem::Other, "nextest says that the run failed, although no test did");
                }
                self.finish(out);
                return Claim::Line;
            }
            None => run.output(line),
        }
        match run.summary {
            Some(Tally { failed: 0, .. }) if status.is_none() => Claim::No,
            Some(Tally { failed: 0, .. }) => Claim::Line,
            _ => Claim::Run,
        }
    }

    fn finish(&mut self, out: &mut Sink) {
        let Some(mut run) = self.run.take() else { return };
        run.attach_output();
        match run.summary {
            Some(summary) => run.ledger.settle(summary, out),
            None => {
                out.cut("nextest", "its summary");
                run.ledger.abandon(out);
            }
        }
    }
}

impl Run {
    /// `3 tests run: 2 passed (1 flaky), 1 failed, 0 skipped`, or `1/7 tests run: …` if cancelled.
    fn summarise(&mut self, counts: &str, out: &mut Sink) {
        let Some((ran, rest)) = number(counts) else { return };
        if rest.contains(" stress run iteration") {
            return self.summarise_stress(counted(rest, &["failed"]));
        }
        let planned = rest.strip_prefix('/').and_then(number).map_or(ran, |(planned, _)| planned);
        if self.summary.is_some() || (planned != self.planned && self.planned > 0) {
            return;
        }
        self.attach_output();
        let passed = counted(rest, &["passed"]);
        let failed = ran.saturating_sub(passed);
        // What a filter leaves out is counted as skipped too.
        let skipped = if ran == 0 { 0 } else { counted(rest, &["skipped"]) };
        if ran < planned && failed == 0 {
            out.error(Problem::Interrupted, format!("nextest ran only {ran} of {planned} tests"));
        }
        if failed == 0 {
            self.ledger.failed.clear();
        }
        self.summary = Some(Tally { passed, failed, skipped });
    }

    /// The summary of a stress run counts rounds, not tests.
    fn summarise_stress(&mut self, failed_rounds: u32) {
        self.attach_output();
        let seen = self.ledger.seen();
        self.summary = Some(Tally { failed: seen.failed.max(failed_rounds.min(1)), ..seen });
    }

    fn status(&mut self, status: &str, time: &str, rest: &str, out: &mut Sink) {
        // `[2/5] (1/7) app tests::adds`: the round of a stress run, and the progress.
        let rest = rest.strip_prefix('[').and_then(|it| it.split_once("] ")).map_or(rest, |(_, rest)| rest);
        let named =
            if rest.starts_with('(') { rest.split_once(") ").map_or(rest, |(_, name)| name) } else { rest };
        let Some((ns, var)) = named.split_once(' ').map(|(ns, var)| (ns, var.trim())) else { return };
        let retry = status.strip_prefix("TRY ").and_then(number);
        let word = retry.map_or(status, |(_, word)| word.trim());
        let before = if self.uncaptured { self.block.take() } else { String::new() };
        self.attach_output();
        self.uncaptured = word == "START";
        let is_failure = ["FAIL", "FL", "ABORT", "ABRT", "TIMEOUT", "TMT", "SIG", "SEGV"]
            .iter()
            .any(|it| word.contains(it));
        let key = || (ns.to_owned(), var.to_owned());
        match word {
            _ if word.starts_with("SETUP") || word.starts_with("FLAKY") => {}
            _ if is_failure && !word.ends_with("PASS") => {
                let test = self.ledger.fail(ns, var);
                test.ms = time.strip_suffix('s').and_then(millis);
                if !word.contains("FAIL") {
                    let how =
                        if word.starts_with('T') { "timed out".into() } else { format!("ended with {word}") };
                    (test.outcome, test.assertions) =
                        (Outcome::Errored, vec![Assertion::fault(format!("the test {how}"))]);
                }
                self.subject = Some(key());
                self.block.push(&before);
            }
            _ if self.summary.is_some() => {}
            "PASS" | "LEAK" if retry.is_some_and(|(attempt, _)| attempt > 1) => {
                self.ledger.failed.swap_remove(&key());
                self.ledger.record_flaky(ns, var, out);
            }
            "PASS" | "LEAK" => {
                if let Some(test) = self.ledger.record(ns, var, Outcome::Passed, out) {
                    test.ms = time.strip_suffix('s').and_then(millis);
                }
            }
            "SKIP" => _ = self.ledger.record(ns, var, Outcome::Skipped, out),
            _ => {}
        }
    }

    fn output(&mut self, line: &str) {
        let is_own = line.ends_with("───") || line.starts_with("  Cancelling") || line.starts_with("--- STD");
        if !is_own && (self.uncaptured || self.subject.is_some()) {
            self.block.line(line.strip_prefix("    ").unwrap_or(line));
        }
    }

    fn attach_output(&mut self) {
        let output = self.block.take();
        let Some(test) = self.subject.take().and_then(|key| self.ledger.failed.get_mut(&key)) else { return };
        if output.contains("running 1 test") || output.contains(" panicked at ") {
            if test.outcome == Outcome::Failed {
                (test.assertions, test.output) = (vec![failure(&output)], without_backtrace(&output));
            } else {
                test.output = filled(&output);
            }
        }
    }
}

/// `        FAIL [   0.027s] (1/7) app tests::adds`: the status, the time, and the rest.
fn status(line: &str) -> Option<(&str, &str, &str)> {
    let (status, rest) = line.split_at_checked(STATUS_WIDTH)?;
    let (time, rest) = rest.strip_prefix(" [")?.split_once("] ")?;
    Some((status.trim(), time.trim(), rest.trim()))
}
