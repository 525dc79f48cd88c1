//! Where in the source a test is, from its name.

use super::target::Target;
use crate::suite::text_of;
use host::{project};
use protocol::{Assertion, Cause, Frame, Test};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// `src/lib.rs - cart::add (line 12)`
pub struct Doctest<'a> {
    file: &'a str,
    /// The name without its line, which an edit above it would change.
    stable: &'a str,
    line: u32,
}

impl<'a> Doctest<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (stable, line) = name.strip_suffix(')')?.rsplit_once(" (line ")?;
        let stable = stable.trim_end_matches([' ', '-']);
        Some(Self { file: stable.split(" - ").next()?, stable, line: line.parse().ok()? })
    }

    /// What reports call the test that the harness calls `name`.
    pub fn var(name: &str) -> String {
        Doctest::parse(name).map_or(name, |doctest| doctest.stable).into()
    }

    /// The most telling word of the name.
    pub fn filter(name: &'a str) -> &'a str {
        Self::parse(name).and_then(|doctest| doctest.stable.rsplit(' ').next()).unwrap_or(name)
    }

    /// The name in `NAME - should panic`.
    pub fn without_mode(name: &str) -> &str {
        [" - should panic", " - compile fail", " - compile"]
            .iter()
            .find_map(|mode| name.strip_suffix(mode))
            .unwrap_or(name)
    }
}

/// Errs towards yes.
pub fn may_have_doctests(place: &Path) -> bool {
    let marks = ["```", "~~~", "///     ", "//!     ", "doc =", "doc=", "/**", "/*!", "#[path"];
    let has_mark = |file: PathBuf| {
        let text = text_of(&file);
        marks.iter().any(|mark| text.contains(mark))
    };
    project::files(place, None, Vec::new()).any(has_mark)
}

pub struct Locator {
    target: Target,
    base: PathBuf,
    files: HashMap<PathBuf, HashMap<String, Vec<Item>>>,
    fences: HashMap<PathBuf, Vec<u32>>,
}

/// A function, a module or a macro's argument.
struct Item {
    /// Where its attributes begin.
    line: u32,
    /// Known where the closing brace is indented like the opening line.
    end_line: Option<u32>,
    /// For `mod name;`: its `#[path]`, or else an empty one.
    declares: Option<String>,
}

impl Locator {
    pub fn new(target: &Target, base: &Path) -> Self {
        Self { target: target.clone(), base: base.into(), files: HashMap::new(), fences: HashMap::new() }
    }

    /// Follows `a::b::name` from the crate's root, as far as its parts are written out.
    pub fn test(&mut self, name: &str) -> Test {
        let test = Test { ns: self.target.ns(), var: Doctest::var(name), ..Test::default() };
        if let Some(Doctest { file, line, .. }) = Doctest::parse(name) {
            let file = path_clean::clean(self.base.join(file));
            let fences = self.fences.entry(file.clone()).or_insert_with(|| fences(&text_of(&file)));
            // An example that is only indented, or is included from elsewhere, has just its first line.
            let closing = fences.binary_search(&line).ok().and_then(|at| fences.get(at + 1).copied());
            let file = Some(file.display().to_string());
            return Test { file, line: Some(line), end_line: closing.or(Some(line)), ..test };
        }
        let mut file = self.target.source.clone();
        let mut folder = file.with_file_name("");
        let (mut line, mut end_line) = (None, None);
        for part in name.split("::").map(|part| part.trim_start_matches("r#")) {
            let items = self.files.entry(file.clone()).or_insert_with(|| items(&text_of(&file)));
            let is_inside =
                |item: &&Item| Some(item.line) >= line && end_line.is_none_or(|end| item.line <= end);
            let Some(item) = items.get(part).and_then(|all| all.iter().find(is_inside)) else { break };
            folder.push(part);
            (line, end_line) = (Some(item.line), item.end_line);
            if let Some(path) = &item.declares {
                (line, end_line) = (None, None);
                file = match folder.with_extension("rs") {
                    _ if !path.is_empty() => path_clean::clean(file.with_file_name(path)),
                    own if own.is_file() => own,
                    _ => folder.join("mod.rs"),
                };
                folder = if path.is_empty() { folder } else { file.with_file_name("") };
            }
        }
        Test { file: Some(file.display().to_string()), line, end_line, ..test }
    }

    /// Makes a failure's files absolute. A panic without a backtrace still has the frame that it names.
    pub fn place(&self, failure: &mut Assertion, test: &str) {
        let file =
            failure.file.take().map(|file| self.base.join(file)).filter(|file| file.starts_with(&self.base));
        failure.file = file.map(|file| file.display().to_string());
        if failure.causes.is_empty() && failure.file.is_some() {
            let frame = Frame {
                name: test.into(),
                file: failure.file.clone(),
                line: failure.line,
                project: true,
                ..Frame::default()
            };
            let message = failure.message.clone().unwrap_or_default();
            failure.causes.push(Cause {
                class: "panic".into(),
                message,
                data: None,
                stacktrace: vec![frame],
            });
        }
        // A backtrace gives its files from the package's folder, where the test ran.
        let frames = failure.causes.iter_mut().flat_map(|cause| &mut cause.stacktrace);
        for file in frames.filter(|frame| frame.project).flat_map(|frame| &mut frame.file) {
            *file = self.target.folder.join(&file).display().to_string();
        }
    }
}

/// The lines that open or close an example.
fn fences(text: &str) -> Vec<u32> {
    let is_fence = |(_, text): &(u32, &str)| text.contains("```") || text.contains("~~~");
    (1..).zip(text.lines()).filter(is_fence).map(|(line, _)| line).collect()
}

/// The items of a file by name, each in order.
fn items(text: &str) -> HashMap<String, Vec<Item>> {
    let mut items: HashMap<String, Vec<Item>> = HashMap::new();
    // The items that have yet to close, each with its indentation.
    let mut open: Vec<(usize, &str, usize)> = Vec::new();
    let (mut attributes_from, mut path) = (None, "");
    for (line, text) in (1..).zip(text.lines()) {
        let code = text.trim();
        let indentation = text.len() - text.trim_start().len();
        if let Some((_, name, at)) = open.pop_if(|(depth, ..)| *depth == indentation && code == "}") {
            items.entry(name.into()).and_modify(|all| all[at].end_line = Some(line));
        }
        if let Some(value) = code.strip_prefix("#[path") {
            path = value.split('"').nth(1).unwrap_or_default();
        }
        let Some(name) = item_name(code) else {
            attributes_from = code.starts_with("#[").then(|| attributes_from.unwrap_or(line));
            continue;
        };
        let path = std::mem::take(&mut path);
        let declares = code.contains(&format!("{name};")).then(|| path.into());
        let all = items.entry(name.into()).or_default();
        open.extend(code.ends_with('{').then_some((indentation, name, all.len())));
        all.push(Item {
            line: attributes_from.take().unwrap_or(line),
            end_line: code.ends_with('}').then_some(line),
            declares,
        });
    }
    items
}

/// The name after `fn`, `mod` or `macro!(`.
fn item_name(code: &str) -> Option<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let after = |mark: &str| {
        Some(
            code.split_once(mark)
                .filter(|(before, _)| !before.ends_with(is_word) && !before.contains(['/', '"']))?
                .1,
        )
    };
    let argument = || {
        Some(
            code.split_once("!(")
                .filter(|(name, _)| name.chars().all(is_word) && !name.contains("assert"))?
                .1,
        )
    };
    let rest = after("fn ").or_else(|| after("mod ")).or_else(argument)?;
    rest.trim_start_matches("r#").split(|c| !is_word(c)).next().filter(|name| !name.is_empty())
}
