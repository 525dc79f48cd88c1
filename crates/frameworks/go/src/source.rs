//! What a Go file's text tells: its tests and its imports.

use crate::adapters::tokens::Tokens;
use protocol::Test;
use std::path::Path;
use std::sync::LazyLock;

static TOKENS: LazyLock<Tokens> =
    LazyLock::new(|| Tokens::new(r"`[^`]*`|[{}]|(?m-u:^[ \t]*func[ \t]+)[^ \t\n(\[]+[ \t]*\([^)]*\)"));

/// The tests, fuzz targets and runnable examples of a `_test.go` file, with its build tags.
pub fn tests(ns: &str, file: &Path, text: &str) -> Vec<Test> {
    let tags = build_tags(text);
    let mut tests = Vec::new();
    let mut depth = 0;
    // The function that is being read, and whether `go test` runs it.
    let mut open: Option<(Test, bool)> = None;
    for (line, token) in TOKENS.of(text) {
        match token.trim_start() {
            "{" => depth += 1,
            "}" => {
                depth -= 1;
                if let Some((test, true)) = open.take_if(|_| depth == 0) {
                    tests.push(Test { end_line: Some(line), ..test });
                }
            }
            header if depth == 0 && header.starts_with("func") => {
                let (name, parameters) = header["func".len()..].split_once('(').unwrap_or_default();
                let (name, file) = (name.trim(), Some(file.display().to_string()));
                let is_test =
                    is_named("Test", name) && !parameters.trim_end_matches([')', ',', ' ']).ends_with('M');
                let test = Test {
                    ns: ns.into(),
                    var: name.into(),
                    file,
                    line: Some(line),
                    tags: tags.clone(),
                    ..Test::default()
                };
                open = Some((test, is_test || is_named("Fuzz", name)));
            }
            comment if comment.starts_with('/') => {
                if let Some((test, is_run)) = open.as_mut().filter(|_| depth > 0) {
                    *is_run |= is_named("Example", &test.var) && announces_output(comment);
                }
            }
            _ => {}
        }
    }
    tests
}

/// Every string literal, without its quotes.
pub fn strings(text: &str) -> impl Iterator<Item = &str> {
    let literals = TOKENS.of(text).map(|(_, token)| token).filter(|it| it.starts_with(['"', '`']));
    literals.map(|literal| &literal[1..literal.len() - 1])
}

fn is_named(prefix: &str, name: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

fn announces_output(comment: &str) -> bool {
    let text = comment[2..].trim_start().to_lowercase();
    text.starts_with("output:") || text.starts_with("unordered output:")
}

/// The tags that the file's constraint asks for, as against those that it rules out.
fn build_tags(text: &str) -> Vec<String> {
    let mut head = text.lines().take_while(|line| !line.starts_with("package "));
    let constraint = head.find_map(|line| line.strip_prefix("//go:build ")).unwrap_or_default();
    let words = constraint.split([' ', '(', ')', '&', '|']);
    words.filter(|word| !word.is_empty() && !word.starts_with('!')).map(String::from).collect()
}
