//! A finished run, as every format reads it.

use protocol::{Run, Verdict};
use std::path::Path;

pub struct View<'a> {
    pub run: &'a Run,
    pub cwd: &'a Path,
    /// How many failures to list, or 0 for all.
    pub limit: usize,
}

impl View<'_> {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.run, self.limit, self.cwd)
    }
}
