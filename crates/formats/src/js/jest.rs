//! Jest's default and verbose reporters.

use super::{Blamed, PendingError, is_script};
use crate::ledger::{Ledger, Tally};
use crate::log::{Claim, Format};
use crate::scan::{counted, indent, number};
use crate::sink::Sink;
use protocol::{Outcome, Problem};

/// Past this many bytes, what follows a failure's title is not more of its name.
const LONGEST_NAME: usize = 1000;

#[derive(Default)]
pub struct Jest {
    run: Option<Run>,
    /// The skips of a run in which nothing ran, until it is known whether a filter caused them.
    all_skipped: u32,
}

#[derive(Default)]
struct Run {
    file: String,
    /// The enclosing `describe` blocks, while the tree of a file's tests is being listed.
    tree: Option<Vec<String>>,
    ledger: Ledger,
    error: PendingError,
    /// No blank line has followed the title of a failure, whose name may have several lines.
    in_title: bool,
    suite_failed: bool,
    /// The failures are being listed a second time.
    repeating: bool,
    /// The counts of `Test Suites:`, if that was the line before.
    suites: Option<String>,
}

impl Format for Jest {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let header = header(line);
        let opens =
            header.is_some() || line.starts_with("Test Suites: ") || line.starts_with("  ●  process.exit");
        if self.run.is_none() && !opens {
            return self.between_runs(line, out);
        }
        let run = self.run.get_or_insert_default();
        if let (Some(suites), Some(tests)) = (run.suites.take(), line.strip_prefix("Tests: "))
            && is_final(&suites)
        {
            self.close(&suites, tests, out);
            return Claim::Line;
        }
        run.line(line, header, out);
        Claim::Run
    }

    fn finish(&mut self, out: &mut Sink) {
        self.count_skipped(out);
        let Some(mut run) = self.run.take() else { return };
        run.report_error(out);
        out.cut("Jest", "its summary");
        run.ledger.abandon(out);
    }
}

impl Jest {
    fn between_runs(&mut self, line: &str, out: &mut Sink) -> Claim {
        if line.starts_with("No tests found")
            && (line.contains(", exiting with code") || line.contains(" related to"))
        {
            out.ran();
        } else if line.starts_with("Ran all test suites") {
            self.all_skipped *= u32::from(!line.contains("with tests matching"));
            self.count_skipped(out);
        } else if is_missed_threshold(line) {
            out.error(Problem::Other, line);
        } else {
            return Claim::No;
        }
        Claim::Line
    }

    fn count_skipped(&mut self, out: &mut Sink) {
        if self.all_skipped > 0 {
            out.count(Outcome::Skipped, std::mem::take(&mut self.all_skipped));
        }
    }

    fn close(&mut self, suites: &str, tests: &str, out: &mut Sink) {
        let run = self.run.take().unwrap_or_default();
        let count = |labels| counted(tests, labels);
        let mut summary = Tally {
            passed: count(&["passed"]),
            failed: count(&["failed"]),
            skipped: count(&["skipped", "todo"]),
        };
        if counted(suites, &["failed"]) > 0 && summary.failed == 0 && !run.suite_failed {
            out.error(Problem::Other, "Jest says that a test suite failed, although none of its tests did");
        }
        if summary.total() == summary.skipped {
            self.all_skipped = self.all_skipped.saturating_add(std::mem::take(&mut summary.skipped));
        }
        run.ledger.settle(summary, out);
    }
}

impl Run {
    fn line(&mut self, line: &str, header: Option<&str>, out: &mut Sink) {
        if line.trim().is_empty() {
            (self.tree, self.in_title) = (None, false);
            return self.error.line("");
        }
        if self.in_title
            && let [Blamed::Test { name, .. }] = &mut self.error.blamed[..]
            && name.len() < LONGEST_NAME
            && !line.starts_with("Test Suites: ")
        {
            return name.extend(["\n", line]);
        }
        let is_structure =
            ["  ● ", "Test Suites: ", "Jest: ", "Summary of all"].iter().any(|it| line.starts_with(it));
        if self.tree.is_none() && header.is_none() && !is_structure {
            return self.error.line(line);
        }
        self.report_error(out);
        if let Some(counts) = line.strip_prefix("Test Suites: ") {
            self.suites = Some(counts.into());
        } else if is_missed_threshold(line) {
            out.error(Problem::Other, line);
        } else if self.repeating || line == "Summary of all failing tests" {
            self.repeating = true;
        } else if let Some(file) = header {
            (self.file, self.tree) = (file.trim_start_matches("./").into(), Some(Vec::new()));
        } else if let Some(title) = line.strip_prefix("  ● ") {
            (self.tree, self.in_title) = (None, true);
            self.error.blamed.extend(blame(&self.file, title));
        } else {
            self.listed(line, out);
        }
    }

    /// A line of the verbose reporter's tree.
    fn listed(&mut self, line: &str, out: &mut Sink) {
        let Some(tree) = self.tree.as_mut().filter(|_| indent(line) >= 2) else { return };
        tree.truncate(indent(line) / 2 - 1);
        let (outcome, name) = match line.trim().split_once(' ') {
            Some(("✓" | "√", name)) => (Outcome::Passed, without_time(name)),
            Some(("○" | "✎", rest)) => {
                (Outcome::Skipped, rest.split_once(' ').map_or(rest, |(_, name)| name))
            }
            Some(("✕" | "×", _)) => return,
            _ => return tree.push(format!("{} › ", line.trim())),
        };
        let name = if out.wants_name(outcome) { tree.concat() + name } else { String::new() };
        self.ledger.record(&self.file, &name, outcome, out);
    }

    fn report_error(&mut self, out: &mut Sink) {
        self.suite_failed |= self.error.report(&mut self.ledger, out);
    }
}

/// The path in `PASS [project] tests/a.test.js (5.1 s)`.
fn header(line: &str) -> Option<&str> {
    let line = line.strip_prefix(' ').unwrap_or(line);
    let rest = line.strip_prefix("PASS ").or_else(|| line.strip_prefix("FAIL "))?.trim();
    let path = if rest.ends_with(')') { rest.rsplit_once(" (")?.0 } else { rest };
    is_script(path).then(|| path.rsplit("  ").next()).flatten()
}

fn blame(file: &str, title: &str) -> Option<Blamed> {
    let file = file.to_owned();
    match title {
        "Console" => None,
        "Test suite failed to run" => {
            Some(Blamed::Suite { what: format!("{file} failed to run"), file, problem: Problem::Load })
        }
        // Jest's own warnings have two spaces.
        _ if title.starts_with(" process.exit") || title.starts_with(" Cannot log after") => {
            Some(Blamed::Suite { file, problem: Problem::Other, what: title.into() })
        }
        _ => Some(Blamed::Test { file, name: title.trim().into() }),
    }
}

/// On a terminal, Jest also prints its summary as it goes: `1 passed, 1 of 3 total`.
fn is_final(suites: &str) -> bool {
    counted(suites, &["failed"]) > 0 || counted(suites, &["passed", "skipped"]) >= counted(suites, &["total"])
}

fn is_missed_threshold(line: &str) -> bool {
    line.starts_with("Jest: ") && line.contains("threshold")
}

fn without_time(name: &str) -> &str {
    let is_time = |time: &str| number(time).is_some() && time.ends_with("s)");
    name.rsplit_once(" (").filter(|(_, time)| is_time(time)).map_or(name, |(name, _)| name)
}
