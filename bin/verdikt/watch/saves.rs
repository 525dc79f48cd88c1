//! Decides which changes on disk call for a new round, and how soon.

use super::screen;
use super::snapshot::{Change, MODE, Snapshot};
use super::test_outputs::TestOutputs;
use anyhow::Result;
use crossbeam_channel::{Receiver, at, never};
use host::project;
use protocol::Query;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// An editor's save is several changes in quick succession.
const QUIET: Duration = Duration::from_millis(20);

/// Any change but the edit of a source file must last this long before it stops a run. It may be a
/// test's, which is about to undo it.
const GRACE: Duration = Duration::from_secs(1);

pub struct Saves {
    /// Gets a message when it is worth looking.
    pub disturbed: Receiver<()>,
    snapshot: Snapshot,
    test_outputs: TestOutputs,
    /// The extensions of the test files, and of those that were saved while nothing ran.
    source_extensions: HashSet<OsString>,
    round_began: Instant,
    /// The changes of this round that are within their [`GRACE`], and when each was first seen.
    pending: HashMap<PathBuf, Instant>,
}

impl Saves {
    pub fn watch(query: &Query) -> Result<Self> {
        let paths = query.paths.iter().map(|one| Path::new(&one.path));
        let outside = paths.filter(|path| !path.starts_with(&query.project));
        let folders = outside
            .map(|path| project::root(if path.is_dir() { path } else { path.parent().unwrap_or(path) }));
        let tops: HashSet<PathBuf> = folders.chain([query.project.as_ref()]).map(PathBuf::from).collect();
        let reports = query.reports.iter().map(PathBuf::from).collect();
        let (wake, disturbed) = crossbeam_channel::bounded(1);
        let snapshot = Snapshot::watch(Vec::from_iter(tops), reports, MODE, wake)?;
        let (test_outputs, source_extensions, pending) = Default::default();
        Ok(Self {
            disturbed,
            snapshot,
            test_outputs,
            source_extensions,
            round_began: Instant::now(),
            pending,
        })
    }

    pub fn note_source(&mut self, file: &Path) {
        self.source_extensions.extend(file.extension().map(OsString::from));
    }

    pub fn include(&mut self, files: Vec<PathBuf>) {
        self.snapshot.include(files);
    }

    /// The round will see all that has been saved so far.
    pub fn begin_round(&mut self) -> Result<()> {
        if self.disturbed.try_recv().is_ok() {
            self.snapshot.changes()?;
        }
        self.snapshot.accept();
        self.test_outputs.begin_round();
        self.pending.clear();
        self.round_began = Instant::now();
        Ok(())
    }

    /// Gets a message when a change has outlasted its grace.
    pub fn next_look(&self) -> Receiver<Instant> {
        self.pending.values().min().map_or_else(never, |since| at(*since + GRACE))
    }

    /// The saved files, if the round should stop for them now.
    pub fn look_during_round(&mut self) -> Result<Option<Vec<PathBuf>>> {
        let (changes, now) = (self.foreign_changes()?, Instant::now());
        let since = |one: &Change| (one.file.clone(), self.pending.get(&one.file).copied().unwrap_or(now));
        self.pending = changes.iter().map(since).collect();
        let is_due = |one: &Change| self.is_source_edit(one) || now >= self.pending[&one.file] + GRACE;
        Ok(changes.iter().any(is_due).then(|| files(changes)).flatten())
    }

    /// The files that were saved too late to stop the round.
    pub fn look_after_round(&mut self) -> Result<Option<Vec<PathBuf>>> {
        loop {
            // What we have just printed may be on its way into the project, through `tee` say.
            let changes = self.foreign_changes()?;
            if !changes.is_empty() || self.test_outputs.newly_known.is_empty() {
                self.snapshot.accept();
                return Ok(files(changes));
            }
            self.test_outputs.newly_known.drain(..).for_each(|files| screen::ignoring(&files));
        }
    }

    pub fn look_while_idle(&mut self) -> Result<Option<Vec<PathBuf>>> {
        let changes = self.settled_changes()?;
        for Change { file, .. } in &changes {
            self.test_outputs.forget(file);
            self.note_source(file);
        }
        Ok(files(changes))
    }

    /// The changes of this round, less those that the tests made or that left a file as it was.
    fn foreign_changes(&mut self) -> Result<Vec<Change>> {
        let moment = self.round_began.elapsed();
        let mut changes = self.settled_changes()?;
        changes.retain(|one| {
            let is_source = self.is_source_edit(one);
            !one.is_same && !self.test_outputs.explains(&one.file, is_source, moment)
        });
        Ok(changes)
    }

    fn settled_changes(&mut self) -> Result<Vec<Change>> {
        std::thread::sleep(QUIET);
        _ = self.disturbed.try_recv();
        self.snapshot.changes()
    }

    fn is_source_edit(&self, change: &Change) -> bool {
        change.is_edit && change.file.extension().is_some_and(|one| self.source_extensions.contains(one))
    }
}

fn files(changes: Vec<Change>) -> Option<Vec<PathBuf>> {
    (!changes.is_empty()).then(|| changes.into_iter().map(|change| change.file).collect())
}
