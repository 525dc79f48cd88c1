//! Gradle's console. It counts a task's tests only if one failed, and names the others only if told to.

use super::{Run, Tool};
use crate::failure::parse_failure;
use crate::ledger::{Ledger, Tally};
use crate::scan::{counted, number};
use crate::sink::Sink;
use indexmap::IndexMap;
use protocol::{Assertion, Outcome, Problem};

const UNLISTED: &str = "Gradle does not list the tests that pass: parse the reports in build/test-results, \
                        or add `passed` to the events of `testLogging`";

#[derive(Default)]
pub struct Gradle {
    /// The task whose results are in the run's ledger.
    task: String,
    /// Those of the other tasks, as parallel ones take turns to print.
    others: IndexMap<String, Ledger>,
    has_test_task: bool,
    has_results: bool,
    /// The task that the build blames, until the line after it has said why.
    blamed: Option<String>,
}

impl Tool for Gradle {
    const NAME: &str = "Gradle";
    const PARSE_FAILURE: fn(&str) -> Assertion = failure;

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        if line.is_empty() || line.starts_with(' ') {
            run.text(line);
            return false;
        }
        run.end_text(out);
        if let Some(task) = self.blamed.take() {
            let message = format!("{task}: {}", line.trim_start_matches("> "));
            match line.starts_with("> Compilation ") {
                true => out.error(Problem::Load, message),
                false => out.failed_build(&message),
            }
        } else if let Some(header) = line.strip_prefix("> Task ") {
            self.switch_to(header.split(' ').next().unwrap_or_default(), run);
        } else if line.starts_with("Execution failed for task ") {
            self.blamed = Some(line.trim_end_matches('.').into());
        } else if let Some(summary) = summary(line) {
            self.has_results = true;
            run.settle(summary, out);
        } else if line.starts_with("BUILD SUCCESSFUL in ") || line.starts_with("BUILD FAILED in ") {
            self.close(run, out);
            if line.starts_with("BUILD FAILED") {
                out.failed_build("the Gradle build failed");
            }
        } else {
            return self.result(line, run, out).is_some();
        }
        true
    }

    fn finish(&mut self, run: &mut Run, out: &mut Sink) {
        if self.has_results || self.has_test_task {
            self.close(run, out);
            out.cut(Self::NAME, "the result of the build");
        }
    }
}

impl Gradle {
    fn switch_to(&mut self, task: &str, run: &mut Run) {
        let ledger = self.others.swap_remove(task).filter(|_| task != self.task);
        if task != self.task {
            let left = std::mem::replace(&mut run.ledger, ledger.unwrap_or_default());
            self.others.insert(std::mem::replace(&mut self.task, task.into()), left);
            // The task may run another tool, whose own text is then read.
            run.is_open = false;
        }
        self.has_test_task |= task.ends_with(":test") || task.ends_with("Test");
    }

    /// `CartTest > totals() FAILED`
    fn result(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> Option<()> {
        let (title, outcome) =
            [(" PASSED", Outcome::Passed), (" SKIPPED", Outcome::Skipped), (" FAILED", Outcome::Failed)]
                .into_iter()
                .find_map(|(word, outcome)| Some((line.strip_suffix(word)?, outcome)))?;
        let (class, name) = title.split_once(" > ")?;
        match outcome {
            Outcome::Failed => run.fail(class, name, out),
            _ => _ = run.ledger.record(class, name, outcome, out),
        }
        (self.has_results, run.is_open) = (true, true);
        Some(())
    }

    /// Reports the tasks that had no summary.
    fn close(&mut self, run: &mut Run, out: &mut Sink) {
        let Self { others, has_test_task, has_results, .. } = std::mem::take(self);
        if has_results {
            others.into_values().for_each(|ledger| ledger.abandon(out));
            run.settle(run.ledger.seen(), out);
        } else if has_test_task {
            out.note(UNLISTED);
        }
    }
}

/// `4 tests completed, 2 failed, 1 skipped`
fn summary(line: &str) -> Option<Tally> {
    let (total, rest) = number(line)?;
    let counts =
        rest.strip_prefix(" tests completed, ").or_else(|| rest.strip_prefix(" test completed, "))?;
    let (failed, skipped) = (counted(counts, &["failed"]), counted(counts, &["skipped"]));
    Some(Tally { passed: total.saturating_sub(failed).saturating_sub(skipped), failed, skipped })
}

/// By default a failure is only `java.lang.IllegalStateException at CartTest.java:7`.
fn failure(text: &str) -> Assertion {
    match text.split_once(" at ") {
        Some((class, rest)) if !class.contains([' ', '\n']) => parse_failure(&format!("{class}\n at {rest}")),
        _ => parse_failure(text),
    }
}
