//! Surefire's XML reports, read as they appear.

use super::build::Build;
use crate::frames::SourceFiles;
use crate::names;
use anyhow::Result;
use engine::{Message, Reports};
use protocol::{Body, Outcome};
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const FILES: &str = "TEST-*.xml";
/// Looking for new reports takes a look at each old one.
const BETWEEN_READS: Duration = Duration::from_millis(500);

/// How far the build has got.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Progress {
    /// A file may be half written, and a failure in it may yet be rerun.
    Running,
    /// Another module's file may be half written.
    ExecutionOver,
    Over,
}

pub struct Results<'a> {
    build: &'a Build<'a>,
    reports: Reports,
    started: SystemTime,
    last_read: Option<Instant>,
    /// Files that hold something not yet reported.
    pending: BTreeSet<PathBuf>,
    /// A rerun or a nested class has Surefire write a file again.
    reported: HashSet<(PathBuf, String, bool, usize)>,
    sources: OnceCell<SourceFiles>,
    /// The file of each failed test.
    pub failures: Vec<PathBuf>,
    pub has_skips: bool,
}

impl<'a> Results<'a> {
    pub fn watch(build: &'a Build<'a>) -> Result<Self> {
        let (suite, started) = (build.job.suite, SystemTime::now());
        let mut results = Self {
            build,
            reports: Reports::watch(&suite.root, &suite.config.reports, "junit")?,
            started,
            last_read: None,
            pending: BTreeSet::new(),
            reported: HashSet::new(),
            sources: OnceCell::new(),
            failures: Vec::new(),
            has_skips: false,
        };
        build
            .modules()
            .iter()
            .for_each(|module| results.add_folder(&module.folder.join("target/surefire-reports")));
        Ok(results)
    }

    /// Also reads the reports in this folder, unless `verdikt.toml` says where they are.
    pub fn add_folder(&mut self, folder: &Path) {
        if self.build.job.suite.config.reports.is_empty() {
            self.reports.add(folder, FILES, self.started).expect("a valid pattern");
        }
    }

    pub fn is_empty(&self) -> bool {
        self.reported.is_empty()
    }

    /// Under `--fail-fast`, nothing is reported after the first file with a failure.
    pub fn has_stopped(&self) -> bool {
        self.build.job.fail_fast && !self.failures.is_empty()
    }

    /// Reports what has become known since the last call.
    pub fn read(&mut self, progress: Progress, out: &mut Vec<Message>) {
        if progress == Progress::Running && self.last_read.is_some_and(|last| last.elapsed() < BETWEEN_READS)
        {
            return;
        }
        let mut files = BTreeSet::from_iter(self.reports.fresh());
        if progress > Progress::Running {
            files.append(&mut self.pending);
        }
        for file in files {
            if !self.has_stopped() {
                self.read_file(file, progress, out);
            }
        }
        self.last_read = Some(Instant::now());
    }

    fn read_file(&mut self, file: PathBuf, progress: Progress, out: &mut Vec<Message>) {
        let mut counts = HashMap::new();
        for mut body in self.reports.read(&file) {
            let is_final = match &body {
                Body::TestEnd(test) => !test.outcome.is_failure() || progress > Progress::Running,
                _ => progress == Progress::Over,
            };
            if !is_final {
                self.pending.insert(file.clone());
                continue;
            }
            if let Body::TestEnd(test) = &mut body {
                names::normalise(test);
                let key = (test.id(), test.outcome.is_failure());
                let nth = *counts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(0);
                if !self.reported.insert((file.clone(), key.0, key.1, nth)) {
                    continue;
                }
                self.failures.extend(test.outcome.is_failure().then(|| file.clone()));
                self.has_skips |= test.outcome == Outcome::Skipped;
                test.assertions.iter_mut().for_each(|failure| self.sources().locate(failure, &test.ns));
            }
            out.push(Message::Event(body));
        }
    }

    fn sources(&self) -> &SourceFiles {
        self.sources.get_or_init(|| {
            let modules = self.build.modules().iter();
            let folders =
                modules.flat_map(|one| one.test_sources().into_iter().chain([one.folder.join("src/main")]));
            SourceFiles::new(folders.collect())
        })
    }
}
