//! Examples in documentation, as rustdoc names them.

use engine::text_of;
use host::project;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// `src/lib.rs - cart::add (line 12)`
pub struct Doctest<'a> {
    pub file: &'a str,
    /// The name without its line, which an edit above it would change.
    stable: &'a str,
    pub line: u32,
}

impl<'a> Doctest<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (stable, line) = name.strip_suffix(')')?.rsplit_once(" (line ")?;
        let stable = stable.trim_end_matches([' ', '-']);
        Some(Self { file: stable.split(" - ").next()?, stable, line: line.parse().ok()? })
    }

    /// What reports call the test that the harness calls `name`.
    pub fn var(name: &str) -> String {
        Doctest::parse(name).map_or(name, |doctest| doctest.stable).into()
    }

    /// The name in `NAME - should panic`.
    pub fn without_mode(name: &str) -> &str {
        [" - should panic", " - compile fail", " - compile"]
            .iter()
            .find_map(|mode| name.strip_suffix(mode))
            .unwrap_or(name)
    }
}

/// False only if no file there has any sign of an example.
pub fn may_have_doctests(place: &Path) -> bool {
    let marks = ["```", "~~~", "///     ", "//!     ", "doc =", "doc=", "/**", "/*!", "#[path", "include!"];
    let has_mark = |file: PathBuf| {
        let text = text_of(&file);
        marks.iter().any(|mark| text.contains(mark))
    };
    project::files(place, None, Vec::new()).any(has_mark)
}

/// Finds the lines of examples. It keeps the text of the files that it has read.
#[derive(Default)]
pub struct Examples(HashMap<PathBuf, String>);

impl Examples {
    /// The file, and the first and last line, of the example that rustdoc places at this line.
    pub fn find(&mut self, file: PathBuf, line: u32) -> (PathBuf, Option<(u32, u32)>) {
        if let Some(lines) = example_at(self.text(&file), line) {
            return (file, Some(lines));
        }
        // rustdoc counts the lines of `#[doc = include_str!("…")]` as if they stood in that place.
        let include = |(at, text): (u32, &str)| {
            let path = text.split_once("doc")?.1.split_once("include_str!(")?.1.split('"').nth(1)?;
            Some((path_clean::clean(file.with_file_name(path)), line.checked_sub(at)? + 1))
        };
        let includes: Vec<_> = (1..).zip(self.text(&file).lines()).filter_map(include).collect();
        let mut found =
            includes.into_iter().rev().map(|(file, line)| (example_at(self.text(&file), line), file));
        found.find(|(lines, _)| lines.is_some()).map_or((file, None), |(lines, file)| (file, lines))
    }

    fn text(&mut self, file: &Path) -> &str {
        self.0.entry(file.into()).or_insert_with(|| text_of(file))
    }
}

/// The first and last line of the example that starts at this one, if one does.
fn example_at(text: &str, first: u32) -> Option<(u32, u32)> {
    let mut lines = (first..).zip(text.lines().skip(first.checked_sub(1)? as usize));
    let (_, opening) = lines.next()?;
    let margin = &opening[..opening.len() - opening.trim_start_matches([' ', '\t', '/', '!']).len()];
    let last = match opening.find("```").or_else(|| opening.find("~~~")) {
        Some(at) => {
            let fence = opening[at..].split(|c| c != '`' && c != '~').next()?;
            lines.find(|(_, text)| text.contains(fence))
        }
        // An example without fences goes on while its indentation does.
        None if margin.contains("//") && margin.ends_with("    ") => lines
            .take_while(|(_, text)| text.starts_with(margin) || text.trim_end() == margin.trim_end())
            .last(),
        None => return None,
    };
    Some((first, last.map_or(first, |(line, _)| line)))
}
