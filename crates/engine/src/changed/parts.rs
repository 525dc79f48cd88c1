//! The digests of a source file's parts: each function's body, and the rest.

use crate::adapter::{Function, Outline, Suite};
use crate::stamp::hash;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

pub struct Parts {
    /// Of all but the bodies. Without an outline, that is the whole file.
    pub outline: u64,
    pub effects: Option<Vec<u64>>,
    bodies: Vec<Body>,
}

struct Body {
    /// Its position among its neighbours, after that of each function around it: `.4.0`. While the text
    /// around it stays the same, so does this.
    name: String,
    lines: RangeInclusive<u32>,
    digest: u64,
}

impl Parts {
    pub fn read(suite: &Suite, file: &Path) -> Self {
        let bytes = std::fs::read(file).ok();
        let text = bytes.as_deref().and_then(|bytes| str::from_utf8(bytes).ok());
        let outlined = text.and_then(|text| Self::of(text, &suite.adapter.outline(suite, file, text)?));
        outlined.unwrap_or(Self { outline: hash(&bytes), effects: None, bodies: Vec::new() })
    }

    /// `None` if the outline does not fit the text.
    fn of(text: &str, outline: &Outline) -> Option<Self> {
        let digest = |range: &Range<usize>| hash(text.get(range.clone()));
        let effects = outline.effects.as_ref().map(|ranges| ranges.iter().map(digest).collect());
        let ends = text.match_indices('\n').map(|(at, _)| at).collect();
        let mut functions: Vec<&Function> = outline.functions.iter().collect();
        functions.sort_by_key(|function| function.body.start);
        let mut cutter = Cutter { text, ends, functions: &functions, bodies: Vec::new() };
        let outline = cutter.cut(0..text.len(), "")?;
        Some(Self { outline, effects, bodies: cutter.bodies })
    }

    /// The names of the functions that span a line.
    pub fn at(&self, line: u32) -> impl Iterator<Item = &String> {
        self.bodies.iter().filter(move |body| body.lines.contains(&line)).map(|body| &body.name)
    }

    pub fn has_functions(&self) -> bool {
        !self.bodies.is_empty()
    }

    pub fn body(&self, name: &str) -> Option<u64> {
        self.find(name).map(|body| body.digest)
    }

    pub fn line_of(&self, name: &str) -> Option<u32> {
        self.find(name).map(|body| *body.lines.start())
    }

    fn find(&self, name: &str) -> Option<&Body> {
        self.bodies.iter().find(|body| body.name == name)
    }
}

struct Cutter<'a> {
    text: &'a str,
    /// Where each line ends.
    ends: Vec<usize>,
    /// Those that are still to be cut out.
    functions: &'a [&'a Function],
    bodies: Vec<Body>,
}

impl Cutter<'_> {
    /// The digest of a range without the bodies in it, which are noted.
    fn cut(&mut self, range: Range<usize>, name: &str) -> Option<u64> {
        let (mut pieces, mut at) = (Vec::new(), range.start);
        while let Some((Function { start, body }, rest)) = self.functions.split_first()
            && body.start < range.end
        {
            self.functions = rest;
            let name = format!("{name}.{}", pieces.len());
            pieces.push(self.text.get(at..body.start)?);
            let line = |at: usize| self.ends.partition_point(|&end| end < at) as u32 + 1;
            let lines = line(*start)..=line(body.end.saturating_sub(1).max(*start));
            let digest = self.cut(body.clone(), &name)?;
            self.bodies.push(Body { name, lines, digest });
            at = body.end;
        }
        pieces.push(self.text.get(at..range.end)?);
        Some(hash(pieces))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pair of braces is a function's body.
    fn parts(text: &str) -> Parts {
        let (mut open, mut functions) = (Vec::new(), Vec::new());
        for (at, brace) in text.match_indices(['{', '}']) {
            match brace {
                "{" => open.push(at),
                _ => functions.extend(open.pop().map(|start| Function { start, body: start + 1..at })),
            }
        }
        Parts::of(text, &Outline { functions, effects: None }).unwrap()
    }

    #[test]
    fn an_edit_changes_the_digest_of_just_the_part_that_holds_it() {
        let text = "a {\nb {\nc }\n} d {\ne }";
        let digests = |text: &str| {
            let parts = parts(text);
            [Some(parts.outline), parts.body(".0"), parts.body(".0.0"), parts.body(".1")]
        };
        for (letter, part) in [('a', 0), ('b', 1), ('c', 2), ('d', 0), ('e', 3)] {
            let (before, after) = (digests(text), digests(&text.replace(letter, "x\n\ny")));
            assert_eq!(Vec::from_iter((0..4).filter(|&at| before[at] != after[at])), [part], "{letter}");
        }
        assert_eq!(Vec::from_iter(parts(text).at(3)), [".0.0", ".0"]);
    }
}
