//! The report files that one run writes, told from those that were there before it.

use anyhow::{Context, Result};
use formats::Decoder;
use globset::{GlobBuilder, GlobMatcher};
use host::{os, project};
use protocol::{Body, Problem, SuiteError};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Reports {
    root: PathBuf,
    format: String,
    patterns: Vec<Pattern>,
    /// Each file as it was before the run, or when it was last read.
    known: HashMap<PathBuf, [i64; 4]>,
}

struct Pattern {
    text: String,
    /// The part before any wildcard.
    base: PathBuf,
    rest: Option<GlobMatcher>,
    depth: Option<usize>,
}

impl Reports {
    /// Call before the tool starts.
    pub fn watch(root: &Path, globs: &[String], format: &str) -> Result<Self> {
        let patterns = globs.iter().map(|glob| Pattern::new(root, glob)).collect::<Result<_>>()?;
        let mut reports = Self { root: root.into(), format: format.into(), patterns, known: HashMap::new() };
        reports.fresh();
        Ok(reports)
    }

    /// Also watches a place that becomes known after the tool has `started`.
    pub fn add(&mut self, root: &Path, glob: &str, started: SystemTime) -> Result<()> {
        let pattern = Pattern::new(root, glob)?;
        if self.patterns.iter().all(|known| (&known.base, &known.text) != (&pattern.base, &pattern.text)) {
            let is_old =
                |file: &PathBuf| file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at < started);
            pattern.files().filter(is_old).for_each(|file| _ = self.is_fresh(&file));
            self.patterns.push(pattern);
        }
        Ok(())
    }

    /// The files that have been written since the last call.
    pub fn fresh(&mut self) -> Vec<PathBuf> {
        let files: Vec<PathBuf> = self.patterns.iter().flat_map(Pattern::files).collect();
        files.into_iter().filter(|file| self.is_fresh(file)).collect()
    }

    /// Decodes one file. Whatever is wrong with it becomes a suite error that names it.
    pub fn read(&self, file: &Path) -> Vec<Body> {
        let mut bodies = Vec::new();
        let read = formats::decoder(&self.format).and_then(|mut decoder| {
            formats::read_text(std::fs::File::open(file)?, |text| {
                decoder.feed(text, &mut bodies);
                Ok(())
            })?;
            decoder.finish(&mut bodies);
            Ok(())
        });
        bodies.extend(read.err().map(|error| SuiteError::from(error).into()));
        for body in &mut bodies {
            if let Body::SuiteError(error @ SuiteError { ns: None, .. }) = body {
                error.message = format!("{}: {}", project::relative(file, &self.root), error.message);
            }
        }
        bodies
    }

    fn is_fresh(&mut self, file: &Path) -> bool {
        let stamp = file.metadata().ok().filter(|found| found.is_file()).map(|found| os::file_stamp(&found));
        stamp.is_some_and(|stamp| self.known.insert(file.into(), stamp) != Some(stamp))
    }
}

/// Ignores the tool's output, and reads its reports when it has ended.
impl Decoder for Reports {
    fn feed(&mut self, _: &str, _: &mut Vec<Body>) {}

    fn finish(&mut self, out: &mut Vec<Body>) {
        let files = self.fresh();
        files.iter().for_each(|file| out.extend(self.read(file)));
        for pattern in self.patterns.iter().filter(|pattern| !files.iter().any(|file| pattern.matches(file)))
        {
            let message = format!("the command wrote no report that matches {}", pattern.text);
            out.push(SuiteError::new(Problem::Other, message).into());
        }
    }
}

impl Pattern {
    fn new(root: &Path, text: &str) -> Result<Self> {
        let wildcard = text.find(['*', '?', '[', '{']);
        let (base, rest) =
            text.split_at(wildcard.map_or(text.len(), |at| text[..at].rfind('/').map_or(0, |at| at + 1)));
        let glob = wildcard.map(|_| GlobBuilder::new(rest).literal_separator(true).build()).transpose();
        Ok(Self {
            text: text.into(),
            base: root.join(base),
            rest: glob
                .with_context(|| format!("cannot use the pattern {text:?}"))?
                .map(|glob| glob.compile_matcher()),
            depth: (!rest.contains("**")).then(|| Path::new(rest).components().count()),
        })
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let mut walk = ignore::WalkBuilder::new(&self.base);
        walk.standard_filters(false).max_depth(self.depth).sort_by_file_name(Ord::cmp);
        walk.build().flatten().map(ignore::DirEntry::into_path).filter(|file| self.matches(file))
    }

    fn matches(&self, file: &Path) -> bool {
        match &self.rest {
            Some(glob) => file.strip_prefix(&self.base).is_ok_and(|rest| glob.is_match(rest)),
            None => file == self.base,
        }
    }
}
