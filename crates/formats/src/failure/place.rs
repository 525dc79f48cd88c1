//! Finding `file:line` in text.

use super::stack::is_frame;
use crate::scan::{between, number};

/// Tells a source file from a host with a port.
const EXTENSIONS: &[&str] = &[
    "bats", "bb", "c", "cc", "cjs", "clj", "cljc", "cljs", "cpp", "cs", "cts", "cxx", "dart", "erl", "ex",
    "exs", "feature", "fs", "go", "groovy", "h", "hpp", "hs", "java", "jl", "js", "jsx", "kt", "lua", "m",
    "md", "mjs", "ml", "mts", "php", "phpt", "pl", "pm", "py", "rb", "rs", "rst", "scala", "sh", "svelte",
    "swift", "t", "ts", "tsx", "vue", "zig",
];

const LIBRARY_FOLDERS: &[&str] = &[
    "node_modules",
    "node:",
    "site-packages",
    "dist-packages",
    "/lib/python",
    "/rustc/",
    "/.cargo/",
    "/.rustup/",
    "/vendor/",
    "/gems/",
    "/pkg/mod/",
    "<frozen ",
];

const LIBRARY_PACKAGES: &[&str] = &[
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "com.sun.",
    "junit.",
    "org.junit.",
    "org.testng.",
    "org.opentest4j.",
    "org.assertj.",
    "org.hamcrest.",
    "org.mockito.",
    "org.apache.maven.",
    "org.gradle.",
    "org.springframework.",
    "com.google.common.",
    "org.scalatest.",
    "org.spockframework.",
    "io.kotest.",
    "kotlin.",
    "scala.",
    "clojure.",
    "kaocha.",
    "leiningen.",
];

/// Whether a line of a stack trace, or a path, is outside the project's own files.
pub fn is_library(frame: &str) -> bool {
    let frame = frame.trim_start().trim_start_matches("at ").trim_start_matches("app//");
    LIBRARY_PACKAGES.iter().any(|package| frame.starts_with(package))
        || LIBRARY_FOLDERS.iter().any(|folder| frame.contains(folder))
}

/// The first `path:line` in a line, or the place as Python, Perl or .NET words it.
pub fn place(line: &str) -> Option<(&str, u32)> {
    let with_colon = memchr::memchr_iter(b':', line.as_bytes()).find_map(|colon| {
        let after = &line[colon + 1..];
        let (number, _) = number(after.strip_prefix("line ").unwrap_or(after))?;
        Some((path_ending(&line[..colon])?, number))
    });
    with_colon.or_else(|| {
        let (before, after) = line.rsplit_once(" line ")?;
        Some((
            between(before, "File \"", "\",").or_else(|| path_ending(before.trim_end_matches(',')))?,
            number(after)?.0,
        ))
    })
}

/// The innermost place in the project's own files that a failure's text names.
pub fn locate(text: &str) -> (Option<String>, Option<u32>) {
    fn own(line: &str) -> Option<(&str, u32)> {
        place(line).filter(|_| !is_library(line))
    }
    let lines = || text.lines();
    // Python lists the innermost frame last.
    let python = || lines().rev().filter_map(own).find(|(file, _)| file.ends_with(".py"));
    let framed = lines().filter(|line| is_frame(line)).find_map(own);
    let found = framed.or_else(python).or_else(|| lines().find_map(own));
    found.map(|(file, line)| (file.into(), line)).unzip()
}

/// The path of a source file that the text ends with.
fn path_ending(text: &str) -> Option<&str> {
    let extension = text.bytes().rev().take_while(u8::is_ascii_alphabetic).count();
    let (stem, extension) = text.split_at(text.len() - extension);
    if !stem.ends_with('.') || !EXTENSIONS.contains(&extension) {
        return None;
    }
    // Spaces are part of a path only where something else marks its start.
    let whole = text.trim_start().trim_start_matches("at ");
    let bracketed = text.rsplit_once('(').map(|(_, inside)| inside).filter(|inside| !inside.contains(')'));
    let path = match bracketed {
        Some(inside) => inside,
        None if whole.starts_with('/') => whole,
        None => text.rsplit([' ', '\t', '\'', '"', '`']).next()?.trim_start_matches(['(', '[', '<']),
    };
    Some(path.trim_start_matches("file://"))
}
