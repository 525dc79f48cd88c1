//! One run of one package's test binary: its tree of tests, of which only the leaves count.

use super::benchmarks::Benchmarks;
use super::output;
use crate::DEEPEST;
use crate::failure::suite_error;
use crate::ledger::add_failure;
use crate::scan::{Block, filled};
use crate::sink::{Detail, Sink};
use indexmap::IndexMap;
use protocol::{Assertion, Outcome, Problem, TestEnd};

#[derive(Default)]
pub struct Package {
    /// Results not yet reported. They lack their namespace, which a text log gives last.
    pub results: Vec<TestEnd>,
    /// Parents that passed, kept only when this run may be a retry.
    pub passed_parents: Option<Vec<String>>,
    pub leaves: u32,
    /// The binary printed its closing `PASS` or `FAIL`.
    pub concluded: bool,
    /// What it printed outside any test.
    pub output: Block,
    pub benchmarks: Benchmarks,
    open: IndexMap<String, Open>,
    any_failed: bool,
    /// A top-level test that no other can have run has failed.
    has_sure_failure: bool,
    /// How many of the open tests are not paused.
    active: usize,
    /// Failures that another test may have printed, or brought about on purpose with `testing.RunTests`.
    suspects: Vec<TestEnd>,
    /// The first panic in a test.
    panic: Option<Assertion>,
    /// A subtest that failed without a word: its panic would be printed under its parent.
    silent: Option<TestEnd>,
}

#[derive(Default)]
struct Open {
    output: Block,
    paused: bool,
    is_parent: bool,
    child_failed: bool,
    is_suspect: bool,
    /// The failures of its subtests, which are suspects if it passes.
    held: Vec<TestEnd>,
}

impl Package {
    pub fn is_open(&self, test: &str) -> bool {
        self.open.contains_key(test)
    }

    pub fn is_running(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn start(&mut self, test: &str) {
        self.results.extend(self.silent.take());
        self.concluded = false;
        // A top-level test starts only when all others have ended or paused.
        let mut is_suspect = self.active > 0;
        if let Some(parent) = self.parent(test) {
            (parent.is_parent, is_suspect) = (true, parent.is_suspect);
        }
        let earlier = self.open.insert(test.into(), Open { is_suspect, ..Open::default() });
        self.active += usize::from(earlier.is_none_or(|earlier| earlier.paused));
    }

    pub fn pause(&mut self, test: &str, paused: bool) {
        if let Some(open) = self.open.get_mut(test) {
            self.active = self.active + usize::from(open.paused) - usize::from(paused);
            open.paused = paused;
        }
    }

    /// Where the output of this test goes.
    pub fn output_of(&mut self, test: &str) -> &mut Block {
        self.open.get_mut(test).map_or(&mut self.output, |open| &mut open.output)
    }

    pub fn end(&mut self, test: &str, outcome: Outcome, ms: Option<f64>, out: &mut Sink) {
        self.benchmarks.forget(test);
        let unannounced = Open { paused: true, is_suspect: self.active > 0, ..Open::default() };
        let mut open = self.open.swap_remove(test).unwrap_or(unannounced);
        self.active -= usize::from(!open.paused);
        self.results.append(&mut open.held);
        if outcome.is_failure() {
            let is_suspect = open.is_suspect;
            self.has_sure_failure |= !is_suspect && !test.contains('/');
            self.results.extend(self.silent.take_if(|_| !open.child_failed));
            let before = self.results.len();
            self.fail(test, open, ms);
            if is_suspect {
                self.suspects.extend(self.results.drain(before..));
            }
            return;
        }
        self.results.extend(self.silent.take());
        if open.child_failed {
            let is_within = |var: &str| var.strip_prefix(test).is_some_and(|rest| rest.starts_with('/'));
            self.suspects
                .extend(self.results.extract_if(.., |one| one.outcome.is_failure() && is_within(&one.var)));
        } else if open.is_parent {
            return self.passed_parents.iter_mut().for_each(|parents| parents.push(test.into()));
        }
        self.leaves += 1;
        if !out.wants_name(outcome) && self.passed_parents.is_none() {
            return out.count(outcome, 1);
        }
        let text = open.output.take();
        let reason = if outcome == Outcome::Skipped { output::skip_reason(&text) } else { None };
        self.results.push(TestEnd { ms, reason, output: printed(text), ..TestEnd::new("", test, outcome) });
    }

    /// Ends the run of the package, which `go test` says has `passed` or not.
    pub fn close(&mut self, name: &str, passed: bool, out: &mut Sink) {
        self.results.extend(self.silent.take());
        // In a live run no line is lost, so a sure failure explains the package's.
        let is_explained = passed || self.has_sure_failure && out.detail == Detail::Live;
        if !(is_explained && self.concluded && !self.is_running()) {
            self.results.append(&mut self.suspects);
        }
        self.open.sort_unstable_keys();
        // A benchmark that passes is given no result.
        while let Some(test) = self.open.last().filter(|_| self.concluded).map(|(test, _)| test.clone())
            && (passed || test.starts_with("Benchmark"))
        {
            self.end(&test, Outcome::Passed, None, out);
        }
        // Go announces the benchmarks of a live run, so any others were printed by a test.
        if out.detail != Detail::Live {
            self.benchmarks.passed().iter().for_each(|test| self.end(test, Outcome::Passed, None, out));
        }
        let finished = !self.is_running() && if passed { true } else { self.concluded && self.any_failed };
        self.abandon_open_tests();
        if finished {
            return;
        }
        let text = self.output.take();
        let last_words = || Assertion { message: filled(&text), ..Assertion::default() };
        let cause = self.panic.take().or_else(|| output::panic(&text)).unwrap_or_else(last_words);
        let timed_out = cause.error.as_ref().is_some_and(|error| error.contains("test timed out"));
        let what = match self.concluded && !self.any_failed {
            true => format!("{name} failed outside its tests"),
            false => format!("the tests of {name} did not run to their end"),
        };
        out.push(suite_error(
            if timed_out { Problem::Timeout } else { Problem::Other },
            Some(name),
            &what,
            cause,
        ));
    }

    pub fn report(&mut self, name: &str, out: &mut Sink) {
        for test in std::mem::take(&mut self.results) {
            match test.outcome.is_failure().then(|| self.parent(&test.var)).flatten() {
                Some(parent) => parent.held.push(test),
                None => out.end(TestEnd { ns: name.into(), ..test }),
            }
        }
    }

    fn fail(&mut self, test: &str, mut open: Open, ms: Option<f64>) {
        self.any_failed = true;
        // A parent gets no result beside its failed subtests, so the first of them shows what it has said.
        let preface = self.parent(test).map(|parent| {
            parent.child_failed = true;
            parent.output.take()
        });
        let is_subtest = preface.is_some();
        let text = open.output.take();
        let failure = output::failure(&text);
        if failure.fault && self.panic.is_none() {
            self.panic = Some(failure.clone());
        }
        if open.child_failed && !failure.fault {
            return self.results.extend(self.silent.take_if(|_| !is_subtest));
        }
        let mut result = self.silent.take_if(|_| open.child_failed).unwrap_or_else(|| {
            self.leaves += 1;
            TestEnd { ms, ..TestEnd::new("", test, Outcome::Failed) }
        });
        result.output = printed(preface.unwrap_or_default() + &result.output.unwrap_or_default() + &text);
        if is_subtest && text.is_empty() {
            self.silent = Some(result);
        } else {
            add_failure(&mut result, failure);
            self.results.push(result);
        }
    }

    fn abandon_open_tests(&mut self) {
        for (test, mut open) in std::mem::take(&mut self.open) {
            self.results.append(&mut open.held);
            let text = open.output.take();
            let panic = output::panic(&text);
            self.output.push(text.lines().last().unwrap_or_default());
            self.panic = self.panic.take().or_else(|| panic.clone());
            let mut result = TestEnd { output: printed(text), ..TestEnd::new("", test, Outcome::NotRun) };
            if !open.paused {
                add_failure(
                    &mut result,
                    panic.unwrap_or_else(|| Assertion::fault("the test did not finish")),
                );
            }
            self.results.extend((!open.is_parent).then_some(result));
        }
    }

    /// A subtest's own name may hold slashes.
    fn parent(&mut self, test: &str) -> Option<&mut Open> {
        let at = test
            .rmatch_indices('/')
            .take(DEEPEST)
            .find_map(|(slash, _)| self.open.get_index_of(&test[..slash]))?;
        Some(&mut self.open[at])
    }
}

fn printed(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
