//! One run: its failure blocks, and the summary that says how many of them are real.

use super::block::assertion;
use crate::failure::{place, suite_error};
use crate::ledger::{Ledger, Tally};
use crate::scan::{Block, filled};
use crate::sink::Sink;
use protocol::{Assertion, Problem};

#[derive(Clone, Copy)]
pub struct Summary {
    pub tests: u32,
    pub pending: u32,
    /// Assertions that failed or threw.
    pub problems: u32,
}

#[derive(Default)]
pub struct Run {
    /// A summary that disagrees with the blocks. A test may have printed it, so a later one wins.
    pub doubted: Option<Summary>,
    reports: Vec<Report>,
    open: Option<Header>,
    text: Block,
    output: Block,
}

pub struct Header {
    pub ns: String,
    pub var: String,
    pub is_error: bool,
    pub place: String,
}

struct Report {
    header: Header,
    failure: Assertion,
    output: Option<String>,
}

/// Whether `FAIL in SUBJECT (PLACE)` is an error, its subject, and its place.
pub fn header(line: &str) -> Option<(bool, &str, &str)> {
    let rest = line.strip_prefix("FAIL in ").or_else(|| line.strip_prefix("ERROR in "))?.trim_end();
    // cljs.test may give a JavaScript frame as the place, with brackets of its own.
    let end = if rest.starts_with('(') { rest.find(") (").map(|at| at + 1) } else { rest.find(" (") };
    let (subject, place) = rest.split_at(end.unwrap_or(rest.len()));
    Some((line.starts_with('E'), subject, place.trim_start_matches([' ', '(']).trim_end_matches(')')))
}

impl Run {
    pub fn open(&mut self, header: Header) {
        self.end_block();
        self.open = Some(header);
    }

    pub fn line(&mut self, line: &str) {
        match line.strip_prefix('│') {
            _ if self.open.is_none() || line.starts_with(['╭', '╰']) => {}
            Some(printed) => self.output.line(printed.strip_prefix(' ').unwrap_or(printed)),
            None => self.text.line(line),
        }
    }

    pub fn end_block(&mut self) {
        let Some(header) = self.open.take() else { return };
        let failure = assertion(header.is_error, &header.place, &self.text.take());
        self.reports.push(Report { header, failure, output: filled(&self.output.take()) });
    }

    pub fn keep_last(&mut self, blocks: u32) {
        self.reports.drain(..self.reports.len().saturating_sub(blocks as usize));
    }

    pub fn blocks(&self) -> u32 {
        self.reports.len() as u32 + u32::from(self.open.is_some())
    }

    /// Reports the run. Without a summary, only its failures are known.
    pub fn close(mut self, summary: Option<Summary>, out: &mut Sink) {
        self.end_block();
        let Summary { mut tests, pending, problems } =
            summary.unwrap_or(Summary { tests: 0, pending: 0, problems: self.blocks() });
        if problems == 0 && !std::mem::take(&mut self.reports).is_empty() {
            out.note(
                "the log shows failures that its summary does not count: they were taken for a test's output",
            );
        }
        // With no blocks, nothing tells how many tests the failed assertions are in.
        let unnamed = if self.reports.is_empty() { problems.min(tests.max(1)) } else { 0 };
        let mut ledger = Ledger::default();
        for Report { header, failure, output } in self.reports {
            if is_load_error(&failure) {
                tests = tests.saturating_sub(1);
                out.push(load_error(failure));
                continue;
            }
            let is_new = ledger.fail(&header.ns, &header.var).assertions.is_empty();
            // Leiningen blames a throwing fixture on its namespace, which it does not count.
            tests = tests.saturating_add((is_new && header.ns == header.var).into());
            ledger.add(&header.ns, &header.var, failure).output = output;
        }
        let failed = ledger.seen().failed + unnamed;
        ledger.settle(
            Tally { passed: tests.saturating_sub(failed).saturating_sub(pending), failed, skipped: pending },
            out,
        );
    }
}

/// Kaocha shows a suite that did not load as one test that threw.
pub fn is_load_error(failure: &Assertion) -> bool {
    failure.message.as_ref().is_some_and(|message| message.contains("Failed loading tests"))
}

pub fn load_error(mut failure: Assertion) -> protocol::SuiteError {
    let compiler = failure.error.as_deref().and_then(place).map(|(file, line)| (file.to_owned(), line));
    (failure.file, failure.line) = compiler.unzip();
    if let [_, .., root] = &failure.causes[..] {
        failure.error = Some(format!("{}: {}", root.class, root.message));
    }
    suite_error(Problem::Load, None, "the tests did not load", failure)
}
