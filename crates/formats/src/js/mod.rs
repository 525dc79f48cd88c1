//! The default reporters of Jest and Vitest.

mod jest;
mod vitest;

use crate::failure::{parse_failure, suite_error};
use crate::ledger::Ledger;
use crate::scan::{Block, dedented};
use crate::sink::Sink;
pub use jest::Jest;
use protocol::Problem;
pub use vitest::Vitest;

pub fn is_script(path: &str) -> bool {
    let extensions = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
    path.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// Whether one of Node's comments tells of a fault that fails the run, though no test shows it.
pub fn is_node_fault(comment: &str) -> bool {
    let faults = [
        " generated asynchronous activity after the test ended",
        "% line coverage does not meet",
        "% branch coverage does not meet",
        "% function coverage does not meet",
    ];
    (comment.starts_with("Error: ") || comment.starts_with("Warning: "))
        && faults.iter().any(|it| comment.contains(it))
}

/// The text of one error, and what it is blamed on.
#[derive(Default)]
struct PendingError {
    blamed: Vec<Blamed>,
    text: Block,
}

enum Blamed {
    Test { file: String, name: String },
    Suite { file: String, problem: Problem, what: String },
}

impl PendingError {
    fn line(&mut self, line: &str) {
        if !self.blamed.is_empty() {
            self.text.line(line);
        }
    }

    /// Reports the error, and returns whether a suite was to blame.
    fn report(&mut self, ledger: &mut Ledger, out: &mut Sink) -> bool {
        if self.blamed.is_empty() {
            return false;
        }
        let failure = parse_error(&self.text.take());
        let mut any_suite = false;
        for blamed in self.blamed.drain(..) {
            match blamed {
                Blamed::Test { file, name } => {
                    ledger.add(&file, &name, failure.clone()).file = Some(file.clone())
                }
                Blamed::Suite { file, problem, what } => {
                    any_suite = true;
                    out.push(suite_error(problem, Some(&file), what.trim(), failure.clone()));
                }
            }
        }
        any_suite
    }
}

/// Reads an error, past the page of advice that Jest puts before a syntax error.
pub fn parse_error(text: &str) -> protocol::Assertion {
    let details = text.split_once("Details:\n").filter(|(advice, _)| advice.contains("Jest encountered"));
    let text = details.map_or(text, |(_, details)| details);
    let mut failure = parse_failure(&dedented(&text.lines().collect::<Vec<_>>()));
    // Babel: `SyntaxError: /app/a.test.js: Unexpected token (2:8)`
    let babel = || {
        let (file, rest) = text.split_once("SyntaxError: ")?.1.lines().next()?.split_once(": ")?;
        Some((file.to_owned(), crate::scan::number(rest.rsplit_once('(')?.1)?.0)).filter(|_| is_script(file))
    };
    if let Some((file, line)) = babel() {
        (failure.file, failure.line) = (Some(file), Some(line));
    }
    failure
}
