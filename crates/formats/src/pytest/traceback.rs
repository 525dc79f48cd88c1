//! One traceback, in any of pytest's styles.

use crate::failure::{is_library, locate, parse_failure, place};
use crate::scan::dedented;
use protocol::Assertion;

/// The last exception in a traceback, which pytest marks with `E` unless told `--tb=native`.
pub fn failure(traceback: &str) -> Assertion {
    // An exception group is printed as Python does, behind a margin.
    let lines: Vec<&str> =
        traceback.trim_end().lines().map(|line| line.strip_prefix("  | ").unwrap_or(line)).collect();
    let is_marked = |line: &&str| *line == "E" || line.starts_with("E ");
    let message =
        match lines.chunk_by(|one, next| is_marked(one) == is_marked(next)).rfind(|run| is_marked(&run[0])) {
            Some(marked) => {
                let unmarked =
                    marked.iter().map(|line| &line[1..]).filter(|line| !line.contains("Use -v to get"));
                dedented(&unmarked.collect::<Vec<_>>())
            }
            None => {
                let last_frame = lines.iter().rposition(|line| line.starts_with("  File \"")).unwrap_or(0);
                let after =
                    lines[last_frame..].iter().skip_while(|line| last_frame > 0 && line.starts_with(' '));
                after.copied().collect::<Vec<_>>().join("\n")
            }
        };
    located(parse_failure(&message), traceback)
}

pub fn located(failure: Assertion, text: &str) -> Assertion {
    let frame = |line| place(line).filter(|(file, _)| line.starts_with(file) && !is_library(line));
    let last_frame = text.lines().rev().find_map(frame).map(|(file, line)| (Some(file.into()), Some(line)));
    let (file, line) = last_frame.unwrap_or_else(|| locate(text));
    Assertion { file, line, ..failure }
}
