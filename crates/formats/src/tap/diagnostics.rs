//! Test::More explains a failure on stderr, which under `prove` comes before the test's point, or
//! with no point at all. So explanations wait here, by the name of their test.

use crate::scan::Block;
use indexmap::IndexMap;
use std::collections::VecDeque;

#[derive(Default)]
pub struct Diagnostics {
    /// By depth and name, which is empty for a test that has none.
    waiting: IndexMap<(usize, String), VecDeque<Block>>,
    /// Where in `waiting` the one that is being read is.
    open: Option<usize>,
}

impl Diagnostics {
    pub fn begin(&mut self, depth: usize, name: &str) {
        let entry = self.waiting.entry((depth, name.into()));
        self.open = Some(entry.index());
        entry.or_default().push_back(Block::default());
    }

    /// Takes a line without its indentation, and returns whether it is a part of an explanation.
    pub fn line(&mut self, text: &str) -> bool {
        let Some(open) = self.open else { return false };
        match (text.strip_prefix("#  "), self.waiting[open].back_mut()) {
            (Some(comment), Some(block)) => block.line(comment),
            _ => self.open = None,
        }
        self.open.is_some()
    }

    pub fn take(&mut self, depth: usize, name: &str) -> Option<Block> {
        self.waiting.get_mut(&(depth, name.into()))?.pop_front()
    }

    /// The names and explanations of the tests that are not subtests.
    pub fn into_outermost(self) -> Vec<(String, Block)> {
        let outermost = self.waiting.into_iter().filter(|((depth, _), _)| *depth == 0);
        outermost
            .flat_map(|((_, name), blocks)| blocks.into_iter().map(move |it| (name.clone(), it)))
            .collect()
    }
}

/// The name in `#   Failed test 'adds'`, or nothing for `#   Failed test at t/a.t line 3.`
pub fn subject(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("#   Failed test ")?;
    Some(rest.strip_prefix('\'').and_then(|it| it.strip_suffix('\'')).unwrap_or_default())
}
