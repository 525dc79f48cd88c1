//! The top-level declarations of Go files, found in their text.

use engine::text_of;
use engine::tokens::Tokens;
use protocol::Test;
use std::path::Path;
use std::sync::LazyLock;

static TOKENS: LazyLock<Tokens> =
    LazyLock::new(|| Tokens::new(r"`[^`]*`|[{}]|(?m-u:(?:^|;)[ \t]*(?:func|import|type|var|const)\b)"));

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A test, a fuzz target or an example that `go test` runs.
    Test,
    Method,
    Import,
    Other,
}

#[derive(Clone)]
pub struct Declaration {
    pub kind: Kind,
    /// Its name and place, with the build tags of its file.
    pub place: Test,
    pub text: String,
}

/// Those of a `_test.go` file or of a helper's.
pub fn declarations(file: &Path, text: &str) -> Vec<Declaration> {
    // The line and offset at which each starts, and whether it says what output it expects.
    let mut starts: Vec<(u32, usize, bool)> = Vec::new();
    let mut depth = 0;
    for (line, token) in TOKENS.of(text) {
        match token.as_bytes()[0] {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            b'/' if depth > 0 && announces_output(token) => {
                starts.last_mut().into_iter().for_each(|last| last.2 = true)
            }
            b'/' | b'"' | b'\'' | b'`' => {}
            _ if depth == 0 => starts.push((line, token.as_ptr().addr() - text.as_ptr().addr(), false)),
            _ => {}
        }
    }
    let ends = starts.iter().skip(1).map(|(_, start, _)| *start).chain([text.len()]);
    let in_file = Test { file: Some(file.display().to_string()), tags: build_tags(text), ..Test::default() };
    let declaration = |(&(line, start, has_output), end): (&(u32, usize, bool), usize)| {
        let text = without_last_comments(text[start..end].trim_start_matches([';', ' ', '\t']));
        let (kind, name) = read_header(text, has_output);
        let end_line = Some(line + text.matches('\n').count() as u32);
        let place = Test { var: name.into(), line: Some(line), end_line, ..in_file.clone() };
        Declaration { kind, place, text: text.into() }
    };
    starts.iter().zip(ends).map(declaration).collect()
}

pub fn read<'a>(folder: &Path, names: impl Iterator<Item = &'a String>) -> Vec<Declaration> {
    names.map(|name| folder.join(name)).flat_map(|file| declarations(&file, &text_of(&file))).collect()
}

pub fn imports(file: &Path) -> Vec<String> {
    let declarations = declarations(file, &text_of(file));
    let imports = declarations.iter().filter(|one| one.kind == Kind::Import);
    imports.flat_map(|import| strings(&import.text)).map(String::from).collect()
}

pub fn tests(declarations: &[Declaration]) -> impl Iterator<Item = &Declaration> {
    declarations.iter().filter(|one| one.kind == Kind::Test)
}

impl Declaration {
    pub fn name(&self) -> &str {
        &self.place.var
    }

    /// The names through which other code gets to it. A method comes with its type.
    pub fn keys(&self) -> Vec<&str> {
        let (first_line, rest) = self.text.split_once('\n').unwrap_or((&self.text, ""));
        match self.kind {
            Kind::Import => Vec::new(),
            Kind::Method => {
                words(self.text.split([')', '[']).next().unwrap_or_default()).last().into_iter().collect()
            }
            // `var (`, with a name at the start of each line.
            _ if matches!(first_line.split_whitespace().nth(1), Some("(")) => {
                rest.lines().filter_map(|line| words(line).next()).collect()
            }
            _ => vec![self.name()],
        }
    }

    /// Whether testify, or a library like it, would run this method as a subtest.
    pub fn is_test_method(&self) -> bool {
        self.kind == Kind::Method && self.name().starts_with("Test")
    }
}

/// Every identifier, and whatever looks like one in comments and literals.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Every string literal, without its quotes.
pub fn strings(text: &str) -> impl Iterator<Item = &str> {
    let literals = TOKENS.of(text).map(|(_, token)| token).filter(|it| it.starts_with(['"', '`']));
    literals.map(|literal| &literal[1..literal.len() - 1])
}

/// Whether the name is `prefix` or that and a new word, as Go requires of a test's.
pub fn is_named(prefix: &str, name: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

fn read_header(text: &str, has_output: bool) -> (Kind, &str) {
    let name_in = |text| words(text).next().unwrap_or_default();
    let Some(rest) = text.strip_prefix("func").map(str::trim_start) else {
        let kind = if text.starts_with("import") { Kind::Import } else { Kind::Other };
        return (kind, words(text).nth(1).unwrap_or_default());
    };
    let (up_to_parenthesis, after) = rest.split_once(')').unwrap_or_default();
    if rest.starts_with('(') {
        return (Kind::Method, name_in(after));
    }
    let name = name_in(rest);
    let is_test = is_named("Test", name) && words(up_to_parenthesis).last() != Some("M")
        || is_named("Fuzz", name)
        || is_named("Example", name) && has_output;
    (if is_test { Kind::Test } else { Kind::Other }, name)
}

/// The comments at the end belong to the next declaration.
fn without_last_comments(mut text: &str) -> &str {
    while let Some((before, last)) = text.trim_end().rsplit_once('\n')
        && last.trim_start().starts_with("//")
    {
        text = before;
    }
    text.trim_end()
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
