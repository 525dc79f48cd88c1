//! What the parser knows of one process or log.

use formats::Decoder;
use protocol::clip::{Capture, Tail};
use protocol::{Output, Stream, SuiteId, TestEnd, test_id};
use std::collections::{HashMap, HashSet};

/// How much of a source's output is passed on as it comes, in bytes.
const OUTPUT_HEAD: usize = 1 << 20;
/// How much of the rest is passed on when the source ends.
const OUTPUT_TAIL: usize = 64 << 10;

#[derive(Default)]
pub struct Source {
    pub suite: Option<SuiteId>,
    pub program: Option<String>,
    /// The file being parsed, where the run has several.
    pub log: Option<String>,
    pub decoder: Option<Box<dyn Decoder>>,
    pub has_error: bool,
    /// Tests that have started and not ended, as namespace and var.
    pub running: HashSet<(String, String)>,
    /// For each id, the attempts of its failures that stand.
    failures: HashMap<String, Vec<u32>>,
    has_unnamed_failures: bool,
    captures: HashMap<String, Capture>,
    passed_on: usize,
    held_back: Tail<OUTPUT_TAIL>,
}

impl Source {
    /// The part of this output to pass on now. The rest waits for [`Self::last_output`].
    pub fn admit<'a>(&mut self, text: &'a str) -> &'a str {
        let (now, later) = text.split_at(text.floor_char_boundary(OUTPUT_HEAD - self.passed_on));
        self.passed_on = if later.is_empty() { self.passed_on + now.len() } else { OUTPUT_HEAD };
        self.held_back.push(later);
        now
    }

    pub fn last_output(&self) -> Option<Output> {
        let text = self.held_back.marked();
        (!text.is_empty()).then_some(Output { stream: Stream::Stdout, text, ns: None, var: None })
    }

    /// Keeps what a test printed for its `test-end`.
    pub fn capture(&mut self, output: &Output) {
        if let (Some(ns), Some(var)) = (&output.ns, &output.var) {
            self.captures.entry(test_id(ns, var)).or_default().push(&output.text);
        }
    }

    pub fn end_test(&mut self, test: &mut TestEnd) {
        if !self.running.is_empty() {
            self.running.remove(&(test.ns.clone(), test.var.clone()));
        }
        if !self.captures.is_empty() {
            let printed = self.captures.remove(&test.id()).and_then(Capture::finish);
            test.output = test.output.take().or(printed);
        }
        if test.outcome.is_failure() || test.attempt > 0 {
            let standing = self.failures.entry(test.id()).or_default();
            // A failure of the same attempt is that of another test with this id.
            if let Some(at) = standing.iter().position(|&attempt| attempt < test.attempt) {
                standing.swap_remove(at);
            }
            standing.extend(test.outcome.is_failure().then_some(test.attempt));
        }
    }

    pub fn count_failures(&mut self, failed: u32) {
        self.has_unnamed_failures |= failed > 0;
    }

    /// Whether its results give it a reason to exit with a failure.
    pub fn is_red(&self) -> bool {
        self.has_error
            || self.has_unnamed_failures
            || self.failures.values().any(|standing| !standing.is_empty())
    }
}
