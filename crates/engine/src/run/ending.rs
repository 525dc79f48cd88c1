//! Accounting for the way in which a process ended.

use super::follower::{Follower, Running};
use super::steps;
use crate::adapter::{Crash, Discovery, Output, Step};
use anyhow::Result;
use host::os;
use protocol::{Assertion, Note, Outcome, Prevented, Problem, SourceEnd, SuiteError, TestEnd, clip};
use std::path::Path;

/// Why we ended a process.
pub enum KillReason {
    /// With the id of what was overdue.
    Timeout(String),
    /// Its tests were over, or those of this namespace.
    Lingering(Option<String>),
    Stop,
}

/// What the loop needs to know of a process that has ended.
#[derive(Default)]
pub struct Ending {
    /// None was started.
    pub is_skipped: bool,
    /// It left tests for a fresh process.
    pub can_resume: bool,
    /// The project's own command ended before its last run of the tool.
    pub has_runs_left: bool,
    /// The namespaces of the tests that were errored for ending it.
    pub blamed: Vec<String>,
    /// One of them had ended an earlier process too, so the tool cannot leave it out.
    pub is_repeated: bool,
    pub crashes: Vec<Crash>,
    pub has_errors: bool,
    /// The tool stopped at a failure with tests left, as the project has set it to.
    pub has_bailed: bool,
}

impl Follower<'_> {
    pub fn account_for(mut self, end: Result<SourceEnd>) -> Ending {
        // Where tests have run to their end after Ctrl-C, a debugger has taken the key.
        let has_finished = self.is_done && self.running.is_empty() && self.has_failure;
        if self.pass.context.stop.reclaim_ctrl_c()
            && !has_finished
            && !end.as_ref().is_ok_and(SourceEnd::succeeded)
        {
            self.pass.context.stop.interrupt();
            self.ended_by = Some(KillReason::Stop);
        }
        let end = match end {
            Ok(end) => SourceEnd { explained: self.account_for_exit(&end), ..end },
            Err(error) => {
                (self.ended_by, self.ending.can_resume) = (None, false);
                self.take(SuiteError::from(error).into());
                SourceEnd { explained: true, ..SourceEnd::default() }
            }
        };
        self.report_stray_failures();
        if let Some(printed) = self.printed.asked_for() {
            self.pass.emit_from(self.source, printed.into());
        }
        self.pass.emit_from(self.source, end.into());
        self.pass.ledger().has_bailed |= self.ending.has_bailed;
        self.pass.ledger().is_status_obscured |= self.has_failure && self.work.is_whole;
        if self.has_failure && self.pass.fails_fast() {
            self.pass.context.stop.halt();
        }
        self.ending
    }

    /// One that may have kept a selected test from running is a result. The others get a note.
    fn report_stray_failures(&mut self) {
        let mut others = Vec::new();
        for mut end in std::mem::take(&mut self.stray_failures) {
            if self.ending.has_bailed || end.lineage().any(|id| self.cut_short.contains(&id)) {
                self.end_test(&mut end);
                self.pass.emit_from(self.source, end.into());
            } else {
                others.push(end.id());
            }
        }
        let Some(tests) = super::outstanding::some_of(self.pass, &others) else { return };
        self.pass
            .emit(Note::new(format!("{tests} failed, outside the selection, in the search for subtests")));
    }

    /// Returns whether the exit status is accounted for. If not, the parser compares it with the results.
    fn account_for_exit(&mut self, end: &SourceEnd) -> bool {
        let must_say_done = match self.launch.output {
            Output::Shown => self.launch.has_probe,
            Output::Parsed(_) => self.has_probe_spoken,
            Output::Format(_) | Output::Lines(_) => false,
        };
        let seconds = self.pass.query.timeout.unwrap_or_default();
        match self.ended_by.take() {
            Some(KillReason::Stop) => self.ending.can_resume = false,
            Some(KillReason::Timeout(id)) => {
                self.running.retain(|test| test.id() == id);
                self.blame(Problem::Timeout, format!("timed out after {seconds} s"));
            }
            Some(KillReason::Lingering(ns)) => {
                let tests = ns.as_ref().map_or("the tests".into(), |ns| format!("the tests of {ns}"));
                let message =
                    format!("{tests} had finished, but their process was still running after {seconds} s");
                self.ending.can_resume |= ns.is_some();
                self.take(SuiteError { ns, ..SuiteError::new(Problem::Timeout, message) }.into());
            }
            None if self.launch.tool_runs > 0 && self.account_for_script(end) => {}
            None if !self.running.is_empty() || must_say_done && !self.is_done => {
                // Where the tool's own child has died, the tool's exit status says little.
                let crash = self.ending.crashes.iter().find(|crash| crash.error.ns.is_none());
                let cause =
                    crash.filter(|_| !self.running.is_empty()).map(|crash| crash.error.message.clone());
                let cause = cause.unwrap_or_else(|| format!("{} {}", self.program(), os::describe(end)));
                self.blame(Problem::Other, cause);
            }
            None => {
                return self.ending.can_resume || self.is_explained || self.is_benign(end);
            }
        }
        true
    }

    /// Accounts for a script that ended outside the tool, and returns whether it could.
    fn account_for_script(&mut self, end: &SourceEnd) -> bool {
        let (pass, is_own) = (self.pass, self.launch.is_own_command);
        let has_step = |step| pass.suite.adapter.step(pass.suite, step).is_some();
        let has_runs_left = self.runs_done < self.launch.tool_runs;
        let is_red = self.has_failure || self.ending.has_errors || self.is_explained;
        if !self.running.is_empty() || self.has_probe_spoken && !self.is_done || self.ending.can_resume {
            return false;
        }
        if is_own && self.has_probe_spoken && !has_runs_left {
            steps::report_passed(pass, if end.succeeded() && !is_red { Step::Script } else { Step::Before });
        }
        let step = match () {
            () if has_runs_left && is_red && (self.ending.has_bailed || pass.fails_fast()) => {
                pass.emit(Prevented::default());
                return true;
            }
            // A failure has stopped the script, or the probe did not reach the tool through it.
            () if has_runs_left && is_own && (is_red || end.succeeded()) => {
                (self.ending.can_resume, self.ending.has_runs_left) = (true, true);
                return true;
            }
            () if has_runs_left && !end.succeeded() && has_step(Step::Before) => Step::Before,
            () if has_runs_left && !end.succeeded() && has_step(Step::Script) => Step::Script,
            () if has_runs_left && !is_red => {
                self.is_done = false;
                return false;
            }
            () if self.has_tool_failed && !is_red && end.succeeded() && !is_own => {
                let message = "the test tool failed, although no test did";
                self.take(SuiteError::new(Problem::Other, message).into());
                return true;
            }
            () if is_red || end.succeeded() || self.is_benign(end) => return false,
            () if self.has_tool_failed || !self.launch.has_later_steps => return false,
            () if has_step(Step::Script) => Step::Script,
            () => Step::After,
        };
        self.take(steps::failure(pass, step, end, self.last_output.text()).into());
        if has_runs_left {
            pass.emit(Prevented::default());
            pass.ledger().errors.insert(None);
        }
        true
    }

    fn is_benign(&self, end: &SourceEnd) -> bool {
        !self.has_tool_failed && end.code.is_some_and(|code| self.launch.benign_exits.contains(&code))
    }

    fn program(&self) -> String {
        match Path::new(self.launch.command.get_program()).file_name().and_then(|name| name.to_str()) {
            None | Some("verdikt-runner" | "sh") => "the test process".into(),
            Some(name) => name.into(),
        }
    }

    /// Errors what was under way when the process ended, and the suite unless another can go on.
    fn blame(&mut self, problem: Problem, cause: String) {
        let running = std::mem::take(&mut self.running);
        // Whoever quits a debugger wants the run to end.
        self.ending.can_resume =
            self.driver.discovery() != Discovery::None && !running.is_empty() && !self.pass.query.interactive;
        let last_output = clip::one_line(&clip::plain(self.last_output.text()), 600);
        let message = match running.first() {
            Some(test) => format!("{cause} in {}, and the run ended there", test.id()),
            None if last_output.is_empty() => format!("{cause} before the tests had finished"),
            None => format!("{cause} before the tests had finished: {last_output}"),
        };
        for id in running.iter().map(Running::id) {
            let is_shared = self.progress.counts(&id).planned > 1;
            self.ending.is_repeated |= !self.progress.blamed.insert(id) && !is_shared;
        }
        for Running { ns, var, since, .. } in running {
            self.ending.blamed.push(ns.clone());
            let event = match var {
                Some(var) => TestEnd {
                    ms: Some(since.elapsed().as_millis() as f64),
                    assertions: vec![Assertion::fault(&cause)],
                    ..TestEnd::new(ns, var, Outcome::Errored)
                }
                .into(),
                None => {
                    let error =
                        SuiteError::new(Problem::Load, format!("{cause} while loading or setting up {ns}"));
                    SuiteError { ns: Some(ns), ..error }.into()
                }
            };
            self.take(event);
        }
        if !self.ending.can_resume {
            self.take(SuiteError::new(problem, message).into());
        }
    }
}
