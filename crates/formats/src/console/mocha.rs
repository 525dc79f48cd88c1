//! Mocha's spec and dot reporters. The failures are explained after the summary.

use super::{Run, Tool, numbered};
use crate::failure::{diff_sides, parse_failure};
use crate::ledger::Tally;
use crate::scan::{indent, number};
use crate::sink::Sink;
use protocol::{Assertion, Outcome};

/// Past this many lines, a failure's title has lost its closing colon.
const LONGEST_TITLE: usize = 32;

#[derive(Default)]
pub struct Mocha {
    /// How many blank lines came just before this one.
    blanks: u32,
    /// The enclosing `describe` blocks, from the first line that looks like a tree of tests.
    tree: Option<Vec<String>>,
    /// The tree or the dots showed a failure.
    saw_failure: bool,
    /// Amid the tree came what looks like the start of another run.
    restarted: bool,
    summary: Option<Tally>,
    /// How many failures have been explained, and the lines of a title that has not ended.
    explained: u32,
    title: Vec<String>,
}

impl Tool for Mocha {
    const NAME: &str = "mocha";
    const PARSE_FAILURE: fn(&str) -> Assertion = failure;

    fn line(&mut self, line: &str, run: &mut Run, out: &mut Sink) -> bool {
        let blanks = self.blanks;
        self.blanks = if line.is_empty() { blanks.saturating_add(1) } else { 0 };
        match (count(line), &mut self.summary) {
            (Some((passed, "passing")), _) => {
                self.close(run, out);
                (self.summary, run.is_open) = (Some(Tally { passed, ..Tally::default() }), true);
            }
            (Some((skipped, "pending")), Some(summary)) => summary.skipped = skipped,
            (Some((failed, "failing")), Some(summary)) => summary.failed = failed,
            (_, Some(_)) => self.explanation(line, run, out),
            (_, None) if line.is_empty() => {}
            (_, None) => self.progress(line, blanks, run, out),
        }
        false
    }

    fn finish(&mut self, run: &mut Run, out: &mut Sink) {
        self.close(run, out);
    }
}

impl Mocha {
    fn progress(&mut self, line: &str, blanks: u32, run: &mut Run, out: &mut Sink) {
        let depth = indent(line) / 2;
        if depth == 0 {
            self.tree.take_if(|_| !run.is_open);
            return;
        }
        // Mocha has no banner: a run starts with two blank lines and an indented one.
        if blanks >= 2 && depth == 1 {
            self.restarted |= run.is_open;
            self.tree.get_or_insert_default();
        }
        let Some(tree) = &mut self.tree else { return };
        let text = line.trim_start();
        tree.truncate(depth - 1);
        let (outcome, name) = match text.split_once(' ') {
            Some(("✔" | "✓" | "√", name)) => (Outcome::Passed, without_time(name)),
            Some(("-", name)) => (Outcome::Skipped, name),
            // A list in other text has such lines too, so they do not open a run.
            _ if numbered(text).is_some() => return self.saw_failure = true,
            None if text.chars().all(|mark| ".․,!".contains(mark)) => {
                return self.saw_failure |= text.contains('!');
            }
            _ => return tree.push(format!("{text} ")),
        };
        run.is_open |= outcome == Outcome::Passed;
        if run.is_open {
            run.ledger.record("", &(tree.concat() + name), outcome, out);
        }
    }

    /// A line after the summary.
    fn explanation(&mut self, line: &str, run: &mut Run, out: &mut Sink) {
        let failed = self.summary.map_or(0, |summary| summary.failed);
        let next = numbered(line).filter(|(number, _)| *number == self.explained + 1 && indent(line) == 2);
        if next.is_some() || !self.title.is_empty() {
            self.explained += u32::from(next.is_some());
            let part = next.map_or(line.trim(), |(_, title)| title);
            self.title.push(part.trim_end_matches(':').into());
            if part.ends_with(':') || self.title.len() == LONGEST_TITLE {
                run.fail("", std::mem::take(&mut self.title).join(" ").trim(), out);
            }
        } else if self.explained >= failed && (failed == 0 || self.blanks == 2) {
            self.close(run, out);
        } else {
            run.text(line);
        }
    }

    fn close(&mut self, run: &mut Run, out: &mut Sink) {
        let Some(summary) = self.summary else { return };
        // `2 failing` is the summary's last line.
        let is_cut = self.saw_failure && summary.failed == 0 && self.blanks == 0;
        match is_cut || self.restarted && run.ledger.seen().passed > summary.passed {
            true => run.cut(Self::NAME, out),
            false => run.settle(summary, out),
        }
        *self = Self::default();
    }
}

/// `  3 passing (12ms)`, `  1 pending` or `  2 failing`.
fn count(line: &str) -> Option<(u32, &str)> {
    let (count, rest) = number(line.strip_prefix("  ")?)?;
    let word = without_time(rest.strip_prefix(' ')?);
    (word != "passing" || rest.ends_with(')')).then_some((count, word))
}

fn without_time(text: &str) -> &str {
    let is_time = |time| number(time).is_some_and(|(_, unit)| matches!(unit, "ms)" | "s)" | "m)" | "h)"));
    text.rsplit_once(" (").filter(|(_, time)| is_time(time)).map_or(text, |(name, _)| name)
}

fn failure(text: &str) -> Assertion {
    let Some((message, rest)) = text.split_once("+ expected - actual\n") else { return parse_failure(text) };
    let margin = message.rsplit('\n').next().unwrap_or_default().len();
    let (diff, trace) = rest.trim_start_matches('\n').split_once("\n\n").unwrap_or((rest, ""));
    let lines: Vec<&str> = diff.lines().map(|line| line.get(margin..).unwrap_or_default()).collect();
    let (actual, expected) = diff_sides(&lines, 1);
    Assertion {
        expected: Some(expected),
        actual: Some(actual),
        ..parse_failure(&[message, "\n", trace].concat())
    }
}
