//! One test point: its line, and what is said about it afterwards.

use super::yaml::Yaml;
use crate::failure::{compared, is_frame, locate, place};
use crate::scan::{Block, filled, number};
use protocol::{Assertion, AssertionKind};

/// `not ok 3 - description # TODO reason`
pub struct Line<'a> {
    pub ok: bool,
    pub number: Option<u32>,
    pub description: &'a str,
    /// The reason after `SKIP` or `TODO`.
    pub skip: Option<&'a str>,
    /// Its subtests follow it, in braces.
    pub opens_block: bool,
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix("ok").or_else(|| text.strip_prefix("not ok"))?;
        let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')?.trim_ascii() };
        let numbered = number(rest).filter(|(_, after)| after.is_empty() || after.starts_with([' ', '\t']));
        let rest = numbered.map_or(rest, |(_, after)| after);
        let block = rest.strip_suffix(" {");
        let rest = block.unwrap_or(rest);
        let mut hashes = memchr::memchr_iter(b'#', rest.as_bytes()).filter(|&at| !rest[..at].ends_with('\\'));
        let directive = hashes.find_map(|at| Some((&rest[..at], directive(rest[at + 1..].trim_start())?)));
        let (description, skip) = directive.unwrap_or((rest, None));
        let (ok, number) = (text.starts_with('o'), numbered.map(|(number, _)| number));
        Some(Self { ok, number, description: description.trim_ascii(), skip, opens_block: block.is_some() })
    }

    /// Still escaped, and empty if it has none.
    pub fn name(&self) -> &'a str {
        self.description.strip_prefix('-').unwrap_or(self.description).trim_ascii_start()
    }

    /// Kaocha has a point for each assertion, `ok shop.cart-test/adds (cart_test.clj:9)`: its id and place.
    pub fn kaocha(&self) -> Option<(&'a str, &'a str)> {
        let (id, place) =
            self.description.strip_suffix(')').filter(|_| self.number.is_none())?.split_once(" (")?;
        (!id.contains(' ') && (id.contains('/') || place.contains(".clj")) && place.contains(':'))
            .then_some((id, place))
    }
}

pub fn unescaped(name: &str) -> String {
    name.replace("\\#", "#").replace("\\\\", "\\")
}

/// For a comment that ends the description: the reason if it is a skip.
fn directive(comment: &str) -> Option<Option<&str>> {
    let word = comment.get(..4)?;
    if word.eq_ignore_ascii_case("skip") || word.eq_ignore_ascii_case("todo") {
        return Some(Some(comment.split_once(' ').map_or("", |(_, reason)| reason)));
    }
    comment.starts_with("time=").then_some(None)
}

/// A point that awaits its diagnostics.
#[derive(Default)]
pub struct Point {
    pub depth: usize,
    pub ok: bool,
    /// Still escaped.
    pub name: String,
    /// It has no name of its own, and is called by its number.
    pub is_unnamed: bool,
    pub skip: Option<String>,
    pub opens_block: bool,
    pub kaocha_place: Option<String>,
    /// Whether any of its subtests failed, if it has subtests.
    pub subtests_failed: Option<bool>,
    pub is_suite: bool,
    pub flaky: bool,
    pub ms: Option<f64>,
    pub yaml: Block,
    pub comments: Block,
}

impl Point {
    pub fn failure(&mut self, yaml: &Yaml) -> Assertion {
        let comments = self.comments.take();
        if let Some(place) = &self.kaocha_place {
            let (header, text) = comments.split_once('\n').unwrap_or_default();
            return crate::clojure::assertion(header.starts_with("ERROR"), place, text);
        }
        if yaml.is_empty() { commented(&comments) } else { described(yaml) }
    }
}

pub fn commented(comments: &str) -> Assertion {
    let lines: Vec<&str> = comments.lines().map(str::trim).filter(|line| !is_frame(line)).collect();
    let (file, line) = locate(comments);
    // Mocha prints the message, and then a stack that repeats it after the exception's class.
    let repeats = |line: &&str| line.split_once(": ").is_some_and(|(_, message)| message == lines[0]);
    Assertion { file, line, ..compared(&lines[lines.iter().position(repeats).unwrap_or(0)..]) }
}

fn described(yaml: &Yaml) -> Assertion {
    let message = yaml.get(&["message", "error"]).unwrap_or_default();
    let mut failure = compared(&message.lines().collect::<Vec<_>>());
    if let Some(values) =
        yaml.get(&["expected", "wanted", "expect"]).zip(yaml.get(&["actual", "found", "got"]))
    {
        (failure.expected, failure.actual) = (Some(values.0), Some(values.1));
    }
    let frames: String = yaml
        .get(&["stack"])
        .unwrap_or_default()
        .lines()
        .map(|line| format!("at {}\n", line.trim_start().trim_start_matches("at ")))
        .collect();
    let declared = || place(&yaml.get(&["at", "location"])?).map(|(file, line)| (file.to_owned(), line));
    (failure.file, failure.line) = match (yaml.get(&["file", "fileName"]), locate(&frames)) {
        (Some(file), _) => {
            (filled(&file), yaml.get(&["line", "lineNumber"]).and_then(|line| line.parse().ok()))
        }
        (None, (None, _)) => declared().unzip(),
        (None, found) => found,
    };
    if yaml.get(&["severity"]).is_some_and(|severity| severity == "error") {
        failure.kind = AssertionKind::Error;
    }
    failure
}
