//! The output that a green run shows too: what a tool was asked to print, coverage tables, and warnings.

use super::pass::Pass;
use host::conventions::is_among;
use protocol::clip::{self, Capture, Tail};
use protocol::{Printed, Warning};

/// How compilers and runtimes begin a warning: rustc, Clojure twice, and Node.
const WARNING_STARTS: [&str; 4] = ["warning: ", "WARNING: ", "Reflection warning, ", "(node:"];
const WARNINGS_PER_CHUNK: usize = 100;

/// What the heads of coverage tables hold: Istanbul's two, Node's and Cloverage's.
const COVERAGE_HEADS: [&str; 4] = ["| % Stmts |", "= Coverage summary =", "| line % |", "| % Forms |"];

/// All that one process has printed.
pub struct Transcript {
    pub is_asked_for: bool,
    text: Capture,
    /// Long enough for the coverage table of some thousand files.
    end: Tail<{ 512 << 10 }>,
}

impl Transcript {
    pub fn new(pass: &Pass) -> Self {
        let flags = pass.suite.description().printing_flags;
        let mut args = pass.suite.config.args.iter().chain(pass.given_args());
        let is_asked_for = args.any(|argument| is_among(argument, flags));
        Self { is_asked_for, text: Capture::default(), end: Tail::default() }
    }

    pub fn push(&mut self, text: &str) {
        self.text.push(text);
        self.end.push(text);
    }

    pub fn asked_for(&self) -> Option<Printed> {
        let text = if self.is_asked_for { self.text.clone().finish() } else { coverage(self.end.text()) };
        text.map(|text| Printed { text })
    }
}

/// A tool prints such a table only when asked, but any of its settings, plugins and wrappers may ask.
fn coverage(output: &str) -> Option<String> {
    let has_head = |text: &str| COVERAGE_HEADS.iter().any(|head| text.contains(head));
    let plain = has_head(output).then(|| clip::plain(output))?;
    let is_row = |line: &str| {
        ["|", "-----", "====="].iter().any(|mark| line.contains(mark))
            || line.contains(" : ") && line.contains("% (")
    };
    let lines: Vec<&str> = plain.lines().collect();
    let blocks = lines.split(|line| !is_row(line)).map(|rows| rows.join("\n"));
    Some(Vec::from_iter(blocks.filter(|block| has_head(block))).join("\n"))
}

pub fn warnings(output: &str) -> impl Iterator<Item = Warning> {
    // Cargo's last warning only counts the others.
    let is_warning = |line: &&str| {
        WARNING_STARTS.iter().any(|start| line.starts_with(start)) && !line.contains(") generated ")
    };
    let may_have_any = output.contains("arning") || output.contains("WARNING");
    let lines = may_have_any.then(|| output.lines()).into_iter().flatten();
    // TAP makes a comment of it.
    let lines = lines.map(|line| line.trim_start_matches("# ")).filter(is_warning);
    lines.take(WARNINGS_PER_CHUNK).map(|line| {
        // Each of Node's workers gives the same warning after its own process id.
        let after_pid = line.strip_prefix("(node:").and_then(|rest| Some(rest.split_once(") ")?.1));
        let message = after_pid.or(line.strip_prefix("warning: ")).unwrap_or(line);
        Warning { text: clip::one_line(message, 1000) }
    })
}
