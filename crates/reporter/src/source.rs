//! The source lines that failures point at.

use crate::page::{Ink, Page};
use protocol::RunStart;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const LARGEST_FILE: u64 = 4 << 20;

/// The most lines of one statement that are shown.
const STATEMENT_LINES: usize = 4;

pub struct Sources {
    root: Option<PathBuf>,
    started: Option<SystemTime>,
    files: RefCell<HashMap<String, Vec<String>>>,
}

impl Sources {
    pub fn new(start: &RunStart, cwd: &Path) -> Self {
        let root = start.root.as_ref().map_or(cwd, Path::new).canonicalize().ok();
        let started =
            start.started.and_then(|ms| SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(ms)));
        Self { root, started, files: RefCell::default() }
    }

    /// The line, and those that continue it with a deeper indentation.
    pub fn put(&self, file: &str, line: u32, page: &mut Page) {
        let mut files = self.files.borrow_mut();
        let lines = files.entry(file.into()).or_insert_with(|| self.read(file).unwrap_or_default());
        let from = (line as usize).checked_sub(1).and_then(|at| lines.get(at..));
        let Some((first, rest)) = from.and_then(<[_]>::split_first) else { return };
        let margin = indentation(first);
        let rest = rest.iter().take_while(|next| indentation(next) > margin).take(STATEMENT_LINES - 1);
        for (text, number) in [first].into_iter().chain(rest).zip(line..) {
            page.row(&number.to_string()).put(Ink::Plain, &text[margin..]).end_line();
        }
    }

    /// Only a file of the project, since a log can name any; and only as the run saw it.
    fn read(&self, file: &str) -> Option<Vec<String>> {
        let root = self.root.as_ref()?;
        let path = root.join(file).canonicalize().ok()?;
        let is_hidden =
            path.strip_prefix(root).ok()?.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let found = fs::metadata(&path).ok()?;
        let is_edited =
            self.started.zip(found.modified().ok()).is_some_and(|(started, edited)| edited > started);
        if is_hidden || is_edited || !found.is_file() || found.len() > LARGEST_FILE {
            return None;
        }
        let bytes = fs::read(path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        Some(text.trim_start_matches('\u{feff}').lines().map(|line| line.trim_end().into()).collect())
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}
