//! Finds the functions of a Python file by its indentation, for `--changed`.

use engine::{Function, Outline};
use std::ops::Range;

/// A statement's first line with those that continue it, without a comment at its end.
struct Line {
    indent: usize,
    range: Range<usize>,
}

/// `None` if a string or a bracket is left open.
pub fn of(text: &str) -> Option<Outline> {
    let lines = logical_lines(text)?;
    let code = |at: usize| &text[lines[at].range.clone()];
    let (mut functions, mut effects) = (Vec::new(), Vec::new());
    // The first line after the function that is being passed.
    let mut outside = 0;
    for (at, line) in lines.iter().enumerate() {
        if at >= outside && may_act(code(at)) {
            effects.push(line.range.clone());
        }
        if !code(at).strip_prefix("async ").unwrap_or(code(at)).trim_start().starts_with("def ") {
            continue;
        }
        let end = at + 1 + lines[at + 1..].iter().take_while(|inner| inner.indent > line.indent).count();
        outside = outside.max(end);
        // A body on the line of its `def` counts as outside, as does a docstring: anyone can read that.
        let head = if at + 1 < end && is_string(code(at + 1)) { at + 1 } else { at };
        let first = (0..at).rev().take_while(|&above| code(above).starts_with('@')).last().unwrap_or(at);
        let body = lines[head].range.end..lines[end - 1].range.end;
        functions.push(Function { start: lines[first].range.start, body });
    }
    Some(Outline { functions, effects: Some(effects) })
}

/// Whether a statement does more than define or import a name.
fn may_act(code: &str) -> bool {
    let name_end = code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len());
    let (word, rest) = (&code[..name_end], code[name_end..].trim_start());
    let is_declaration = ["async", "class", "def", "from", "import", "pass"].contains(&word);
    let is_assignment = !word.is_empty() && rest.starts_with(['=', ':', ',']);
    !(is_declaration || is_assignment || code.starts_with('@') || is_string(code))
}

fn is_string(code: &str) -> bool {
    code.trim_start_matches(['(', ' ', '\n'])
        .trim_start_matches(['r', 'R', 'u', 'U'])
        .starts_with(['"', '\''])
}

fn logical_lines(text: &str) -> Option<Vec<Line>> {
    let (bytes, mut lines) = (text.as_bytes(), Vec::<Line>::new());
    let (mut at, mut depth, mut line_start) = (0, 0usize, Some(0));
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'\n' if depth == 0 => line_start = Some(at),
            b'#' => at = text[at..].find('\n').map_or(text.len(), |length| at + length),
            b'\\' => at += if bytes.get(at) == Some(&b'\r') { 2 } else { 1 },
            // Python does not count the indentation before a form feed.
            b'\x0c' => line_start = line_start.map(|_| at),
            _ if byte.is_ascii_whitespace() => {}
            _ => {
                match byte {
                    b'"' | b'\'' => at = string_end(bytes, start)?,
                    b'(' | b'[' | b'{' => depth += 1,
                    b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
                    _ => {}
                }
                if let Some(own) = line_start.take() {
                    lines.push(Line { indent: start - own, range: start..at });
                }
                lines.last_mut()?.range.end = at;
            }
        }
    }
    (depth == 0).then_some(lines)
}

fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let is_long = bytes[start..].starts_with(&[bytes[start]; 3]);
    let quote = &bytes[start..start + if is_long { 3 } else { 1 }];
    let mut at = start + quote.len();
    while !bytes.get(at..)?.starts_with(quote) {
        match bytes.get(at)? {
            b'\\' => at += 2,
            b'\n' if !is_long => return None,
            _ => at += 1,
        }
    }
    Some(at + quote.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = r#"
import os
RATE: int = 1
os.environ["A"] = "def no():"

class Cart:
    @property
    def total(self, items=(
1, 2)):
        """Sums.
def no(): pass"""
        def é(item):
            return item  # ) '
# a comment
        return sum(map(é, items))

    def short(self): return 1
    register(short)

async def pay():
    await \
pay()
"#;

    #[test]
    fn bodies_leave_out_what_can_be_seen_without_a_call() {
        let outline = of(MODULE).unwrap();
        let bodies = Vec::from_iter(outline.functions.iter().map(|one| MODULE[one.body.clone()].trim()));
        let total =
            "def é(item):\n            return item  # ) '\n# a comment\n        return sum(map(é, items))";
        assert_eq!(bodies, [total, "return item", "", "await \\\npay()"]);
        assert!(MODULE[outline.functions[0].start..].starts_with("@property"));
        let effects = Vec::from_iter(outline.effects.unwrap().into_iter().map(|range| &MODULE[range]));
        assert_eq!(effects, [r#"os.environ["A"] = "def no():""#, "register(short)"]);
    }

    #[test]
    fn a_cut_file_has_an_outline_that_fits_it_or_none() {
        for text in MODULE.char_indices().map(|(at, _)| &MODULE[..at]) {
            assert!(
                of(text)
                    .iter()
                    .flat_map(|all| &all.functions)
                    .all(|one| text.get(one.body.clone()).is_some())
            );
        }
        assert_eq!([of("x = ("), of("x = )"), of("x = 'a\n'")], [None, None, None]);
    }
}
