//! Examples in documentation, as rustdoc names them.

use engine::text_of;
use host::project;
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

    /// The word of the name that matches the fewest other tests: its item.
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

/// False only if no file there has any sign of an example.
pub fn may_have_doctests(place: &Path) -> bool {
    let marks = ["```", "~~~", "///     ", "//!     ", "doc =", "doc=", "/**", "/*!", "#[path", "include!"];
    let has_mark = |file: PathBuf| {
        let text = text_of(&file);
        marks.iter().any(|mark| text.contains(mark))
    };
    project::files(place, None, Vec::new()).any(has_mark)
}

/// The last line of the example that starts at this one.
pub fn last_line(text: &str, first: u32) -> u32 {
    let mut lines = (first..).zip(text.lines().skip(first.saturating_sub(1) as usize));
    let opening = lines.next().map_or("", |(_, text)| text);
    let last = match opening.find("```").or_else(|| opening.find("~~~")) {
        Some(at) => {
            let fence = opening[at..].split(|c| c != '`' && c != '~').next().unwrap_or_default();
            lines.find(|(_, text)| text.contains(fence))
        }
        // An example without fences goes on while the indentation does.
        None => {
            let margin = &opening[..opening.len() - opening.trim_start_matches([' ', '\t', '/', '!']).len()];
            let is_inside = |text: &str| text.starts_with(margin) || text.trim_end() == margin.trim_end();
            lines.take_while(|(_, text)| margin.ends_with("    ") && is_inside(text)).last()
        }
    };
    last.map_or(first, |(line, _)| line)
}
