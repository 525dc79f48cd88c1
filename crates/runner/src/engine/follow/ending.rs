//! Accounting for the way in which a process ended.

use super::{Busy, Cause, Follower, Outcome};
use protocol::{Assertion, Problem, SourceEnd, SuiteError, TestEnd, clip};
use std::path::Path;

impl Follower<'_> {
    pub(super) fn account_for(&mut self, end: SourceEnd) -> (SourceEnd, Outcome) {
        let program =
            Path::new(self.step.command.get_program()).file_name().unwrap_or_default().display().to_string();
        let program = if matches!(program.as_str(), "verdikt-runner" | "sh") {
            "the test process".into()
        } else {
            program
        };
        let is_left_to_parser = self.step.decode.is_some() && !self.probe_spoke;
        let is_cut = !self.busy.is_empty() || self.step.probe && self.done.is_none() && !is_left_to_parser;
        let outcome = match self.ended_by.take() {
            Some(Cause::Stop) => Outcome::Over,
            Some(Cause::Timeout(id)) => {
                self.busy.retain(|busy| busy.id() == id);
                self.blame(
                    Problem::Timeout,
                    format!("timed out after {} s", self.job.query.timeout.unwrap_or_default()),
                )
            }
            None if is_cut => self.blame(Problem::Other, format!("{program} {}", end.describe())),
            None => {
                let resume = self.done == Some(Outcome::Resume) && self.progress.is_some();
                let explained = resume
                    || self.is_explained
                    || end.code.is_some_and(|code| self.step.benign_exits.contains(&code));
                return (
                    SourceEnd { explained, ..end },
                    if resume { Outcome::Resume } else { Outcome::Over },
                );
            }
        };
        (SourceEnd { explained: true, ..end }, outcome)
    }

    /// Errors what was under way when the process ended, and the suite unless another can go on.
    fn blame(&mut self, problem: Problem, cause: String) -> Outcome {
        let busy = std::mem::take(&mut self.busy);
        let can_resume = self.progress.is_some() && !busy.is_empty();
        for Busy { ns, var, since, .. } in &busy {
            let ms = Some(since.elapsed().as_millis() as f64);
            match var {
                Some(var) => {
                    let mut test = TestEnd::new(ns, var, protocol::Outcome::Errored);
                    (self.step.locate)(&mut test);
                    self.take(TestEnd { ms, assertions: vec![Assertion::fault(&cause)], ..test }.into());
                }
                None if can_resume => {
                    let error = SuiteError::new(Problem::Load, format!("{cause} while loading {ns}"));
                    self.take(SuiteError { ns: Some(ns.clone()), ..error }.into());
                }
                None => {}
            }
        }
        if can_resume {
            return Outcome::Resume;
        }
        let said = clip::one_line(&clip::plain(self.said.text()), 600);
        let message = match busy.first() {
            Some(Busy { ns, var: None, .. }) => format!("{cause} while loading {ns}"),
            Some(test) => format!("{cause} in {}, and the run ended there", test.id()),
            None if said.is_empty() => format!("{cause} before the tests had finished"),
            None => format!("{cause} before the tests had finished: {said}"),
        };
        // With tests still unplanned, only a run of the whole suite makes up for this one.
        let test = busy.into_iter().next().filter(|busy| busy.var.is_some() && self.plan_is_whole);
        let (ns, var) = test.map_or((None, None), |test| (Some(test.ns), test.var));
        self.take(SuiteError { ns, var, ..SuiteError::new(problem, message) }.into());
        Outcome::Over
    }
}
