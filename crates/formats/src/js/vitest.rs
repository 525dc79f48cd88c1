//! Vitest's default, verbose and dot reporters.

use super::{Blamed, PendingError};
use crate::ledger::{Ledger, Tally};
use crate::log::{Claim, Format};
use crate::scan::{counted, number, ruled};
use crate::sink::Sink;
use protocol::{Outcome, Problem};

const RULE: char = '⎯';

#[derive(Default)]
pub struct Vitest {
    run: Option<Run>,
    /// A run has ended, and may yet complain of its coverage.
    has_run: bool,
}

#[derive(Default)]
struct Run {
    section: Section,
    ledger: Ledger,
    error: PendingError,
    /// The last line was a `FAIL` header: tests with the same error share its text.
    after_header: bool,
    suite_failed: bool,
    /// The summary's `Test Files` and `Tests` lines.
    files: Option<String>,
    tests: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Progress,
    FailedSuites,
    FailedTests,
    Unhandled,
}

impl Format for Vitest {
    fn line(&mut self, line: &str, out: &mut Sink) -> Claim {
        let opens =
            line.starts_with(" RUN  v") || line.starts_with(" Test Files  ") || section(line).is_some();
        if self.run.is_none() && !opens {
            if self.has_run && line.starts_with("ERROR: Coverage for ") {
                out.error(Problem::Other, line);
            }
            return Claim::No;
        }
        if line.starts_with(" RUN  v") {
            self.finish(out);
        }
        let run = self.run.get_or_insert_default();
        if line.starts_with("No test files found") {
            out.ran();
            self.run = None;
        } else if line.starts_with("   Start at ") && run.tests.is_some() {
            self.run.take().unwrap_or_default().close(out);
            self.has_run = true;
        } else {
            run.line(line, out);
        }
        if self.run.is_some() { Claim::Run } else { Claim::Line }
    }

    fn finish(&mut self, out: &mut Sink) {
        let Some(mut run) = self.run.take() else { return };
        run.report_error(out);
        out.cut("Vitest", "the end of its summary");
        run.ledger.abandon(out);
    }
}

impl Run {
    fn line(&mut self, line: &str, out: &mut Sink) {
        let header = line.strip_prefix(" FAIL  ").filter(|_| self.section != Section::Progress);
        let after_header = std::mem::replace(&mut self.after_header, header.is_some());
        if let Some(header) = header {
            if !after_header {
                self.report_error(out);
            }
            self.error.blamed.push(blame(header, self.section));
        } else if line.starts_with(RULE) {
            self.report_error(out);
            self.section = section(line).unwrap_or(self.section);
            if self.section == Section::Unhandled
                && let Some(what) = ruled(line, RULE).filter(|it| !it.ends_with('s'))
            {
                self.error.blamed.push(Blamed::Suite {
                    file: String::new(),
                    problem: Problem::Other,
                    what: what.into(),
                });
            }
        } else if let Some(counts) = line.strip_prefix(" Test Files  ") {
            self.files = Some(counts.into());
        } else if let Some(counts) = line.strip_prefix("      Tests  ").filter(|_| self.files.is_some()) {
            self.tests = Some(counts.into());
        } else if line.starts_with("     Errors  ") && self.tests.is_some() && !self.suite_failed {
            out.error(Problem::Other, "Vitest caught errors outside the tests");
        } else if self.section == Section::Progress {
            self.listed(line, out);
        } else {
            self.error.line(line);
        }
    }

    /// ` ✓ tests/a.test.js > cart > adds 2ms`: only the verbose reporter gives whole names.
    fn listed(&mut self, line: &str, out: &mut Sink) {
        let (outcome, rest) = match line.trim_start().split_once(' ') {
            Some(("✓", rest)) => (Outcome::Passed, rest),
            Some(("↓" | "□", rest)) => (Outcome::Skipped, rest),
            _ => return,
        };
        let retried = rest.rsplit_once(" (retry x");
        let id = without_time(retried.map_or(rest, |(id, _)| id));
        match (id.split_once(" > "), retried) {
            (named, Some(_)) => {
                let (file, name) = named.unwrap_or(("", id));
                self.ledger.record_flaky(file, name, out);
            }
            (Some((file, name)), None) if !line.starts_with("  ") => {
                _ = self.ledger.record(file, name, outcome, out)
            }
            _ => {}
        }
    }

    fn report_error(&mut self, out: &mut Sink) {
        self.suite_failed |= self.error.report(&mut self.ledger, out);
    }

    fn close(mut self, out: &mut Sink) {
        self.report_error(out);
        let (files, tests) = (self.files.unwrap_or_default(), self.tests.unwrap_or_default());
        let count = |labels| counted(&tests, labels);
        let skipped = count(&["skipped", "todo", "expected"]);
        let summary = Tally { passed: count(&["passed"]), failed: count(&["failed"]), skipped };
        let is_short = |counts: &str, seen: u32| {
            counts.rsplit_once('(').and_then(|(_, all)| number(all)).is_some_and(|(all, _)| seen < all)
        };
        let unfinished =
            is_short(&files, counted(&files, &["passed", "skipped"])) || is_short(&tests, summary.total());
        if unfinished && summary.failed == 0 && !self.suite_failed {
            out.error(Problem::Other, format!("not every test file ran to its end: {}", files.trim()));
        }
        self.ledger.settle(summary, out);
    }
}

fn section(line: &str) -> Option<Section> {
    let titles = [
        ("Failed Suites", Section::FailedSuites),
        ("Failed Tests", Section::FailedTests),
        ("Unhandled Error", Section::Unhandled),
        ("Startup Error", Section::Unhandled),
    ];
    let title = ruled(line, RULE)?;
    titles.iter().find(|(known, _)| title.starts_with(known)).map(|(_, section)| *section)
}

/// `|project| tests/a.test.js > cart > adds`, or `tests/a.test.js [ tests/a.test.js ]`.
fn blame(header: &str, section: Section) -> Blamed {
    let (file, name) = header.split_once(" > ").unwrap_or((header.split(" [ ").next().unwrap_or(header), ""));
    let file = file.trim().to_owned();
    match (section, name) {
        (_, "") => Blamed::Suite { what: format!("{file} failed to run"), file, problem: Problem::Load },
        (Section::FailedSuites, _) => {
            Blamed::Suite { file, problem: Problem::Other, what: format!("a hook of {name} failed") }
        }
        _ => Blamed::Test { file, name: name.into() },
    }
}

fn without_time(text: &str) -> &str {
    let is_time = |word: &str| matches!(number(word), Some((_, "ms")));
    text.rsplit_once(' ').filter(|(_, last)| is_time(last)).map_or(text, |(name, _)| name)
}
