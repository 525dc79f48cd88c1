//! The failures that Emacs cannot mark in their source.
//!
//! On getting a report, CIDER asks where each var is, and marks the form after the next `(` on each
//! failing line. Where there is none, as in `assert total() == 5`, it signals an error and shows no
//! report at all. So that one question is answered with `no-info`; a later jump finds the var.

use protocol::report::AssertionResult;
use std::collections::HashMap;
use std::path::Path;

pub struct Marks<'a> {
    project: &'a Path,
    /// By file, in order.
    bad_lines: HashMap<String, Vec<u32>>,
}

impl<'a> Marks<'a> {
    pub fn new(project: &'a Path) -> Self {
        Self { project, bad_lines: HashMap::new() }
    }

    pub fn would_fail(&mut self, result: &AssertionResult) -> bool {
        let (Some(file), Some(line)) = (&result.file, result.line) else { return false };
        let lines = self.bad_lines.entry(file.clone()).or_insert_with(|| {
            let source = std::fs::read(self.project.join(file)).unwrap_or_default();
            bad_lines(&String::from_utf8_lossy(&source))
        });
        // A file that does not load may not even have balanced brackets.
        result.var == "load-error" || lines.binary_search(&line).is_ok()
    }
}

/// The lines, from 1, from whose start the next `(` has no word, string or bracket before its `)`.
fn bad_lines(source: &str) -> Vec<u32> {
    let (mut lines, mut closes_first, mut is_empty) = (Vec::new(), false, false);
    for (at, line) in Vec::from_iter(source.lines()).into_iter().enumerate().rev() {
        for one in line.chars().rev() {
            is_empty = if one == '(' { closes_first } else { is_empty };
            closes_first = one == ')' || closes_first && !one.is_alphanumeric() && !"([{\"".contains(one);
        }
        lines.extend(is_empty.then_some(at as u32 + 1));
    }
    lines.reverse();
    lines
}

#[test]
fn a_line_is_bad_if_the_next_parentheses_are_empty() {
    assert_eq!(bad_lines("f(g())\nassert x\nh( )\nk(\n)\nm(\"\")\nend"), [2, 3, 4]);
}
