//! The files that a suite's results may depend on.

use super::mentions;
use crate::adapter::Suite;
use host::{os, project};
use protocol::Query;
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

/// A larger file is known by its size and times, and not read.
const LARGEST_READ: u64 = 1 << 20;
/// Nor are any read in a suite of more files than this.
const MOST_READ: usize = 5000;

type Stamp = [i64; 4];

pub struct Snapshot {
    /// Absolute and sorted.
    pub files: Vec<PathBuf>,
    pub hashes: Vec<u64>,
    /// A digest of the suite's own files in its language. In a shard, it is the same on any machine.
    pub sources: String,
    stamps: Vec<Option<Stamp>>,
    /// Where `files` are from, for telling whether a deleted file was among them: all of `places`,
    /// and what is `around` them but for `others`.
    places: Vec<PathBuf>,
    around: Option<PathBuf>,
    others: Vec<PathBuf>,
    reports: Vec<String>,
}

impl Snapshot {
    /// The suite's folder and its outside inputs. A run of the whole project adds the files that
    /// are in no suite; any other adds only those that lie directly in the folders above. A suite
    /// whose imports are unknown adds all of the project but the suites in other languages. Any suite
    /// adds what its sources name elsewhere in the project.
    ///
    /// A large tree is given up once `are_tests_over`, as only this then keeps the run from ending.
    pub fn take(
        query: &Query,
        suite: &Suite,
        all: &[Suite],
        are_tests_over: &AtomicBool,
        started: SystemTime,
    ) -> Option<Self> {
        let project = Path::new(&query.project);
        let mut places: Vec<PathBuf> =
            [suite.root.clone()].into_iter().chain(suite.adapter.outside_inputs(suite)).collect();
        let mut walks: Vec<_> = places.iter().map(|place| project::files(place, None, Vec::new())).collect();
        let mut others = Vec::new();
        let is_nested = suite.root != project && suite.root.starts_with(project);
        if is_nested {
            others = all.iter().map(|other| other.root.clone()).filter(|root| root != project).collect();
            if query.paths.is_empty() {
                walks.push(project::files(project, None, others.clone()));
            } else {
                let above = suite.root.ancestors().skip(1).take_while(|folder| folder.starts_with(project));
                walks.extend(above.map(|folder| project::files(folder, Some(1), Vec::new())));
            }
        }
        let goes_on = |count: usize| count <= MOST_READ || !are_tests_over.load(Ordering::Relaxed);
        let mut files = Vec::new();
        let mut mentioned = BTreeSet::new();
        for file in walks.into_iter().flatten() {
            if is_nested {
                mentioned.extend(mentions::outside(suite, &file));
            }
            files.push(goes_on(files.len()).then_some(file)?);
        }
        mentioned.retain(|place| place.starts_with(project) && !project::is_generated(place));
        files.extend(mentioned.iter().flat_map(|place| project::files(place, None, Vec::new())));
        places.extend(mentioned);
        files.retain(|file| !query.reports.iter().any(|report| file == report));
        files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup();
        // Tests that are already running may have read a file before or after a later write.
        let unsure_after = query.changed.is_none().then_some(started);
        let (mut hashes, mut stamps, mut sources) = (Vec::new(), Vec::new(), 0u64);
        for file in &files {
            goes_on(files.len()).then_some(())?;
            let source =
                file.strip_prefix(&suite.root).ok().filter(|_| suite.description().is_in_language(file));
            let largest = match source {
                Some(_) if query.shard.is_some() => u64::MAX,
                _ if files.len() <= MOST_READ => LARGEST_READ,
                _ => 0,
            };
            let State { contents, stamp, is_recent } = State::of(file, largest, started);
            hashes.push(Xxh3DefaultBuilder.hash_one((file, contents, unsure_after.filter(|_| is_recent))));
            stamps.push(stamp);
            sources =
                sources.wrapping_add(source.map_or(0, |path| Xxh3DefaultBuilder.hash_one((path, contents))));
        }
        Some(Self {
            files,
            hashes,
            sources: format!("{sources:016x}"),
            stamps,
            places,
            around: is_nested.then(|| project.into()),
            others,
            reports: query.reports.clone(),
        })
    }

    /// The positions of the files that are no longer as they were.
    pub fn written_since(&self) -> Vec<usize> {
        (0..self.files.len()).filter(|&at| stamp(&self.files[at]) != self.stamps[at]).collect()
    }

    /// The positions of those paths that concern the suite, or `None` if one of them is gone.
    pub fn locate(&self, paths: &[PathBuf]) -> Option<Vec<usize>> {
        let is_ours = |path: &Path| {
            let is_under = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
            is_under(&self.places) || is_under(self.around.as_slice()) && !is_under(&self.others)
        };
        let position =
            |path: &PathBuf| self.files.binary_search_by(|file| file.as_os_str().cmp(path.as_os_str())).ok();
        let concerned = paths
            .iter()
            .filter(|path| position(path).is_some() || is_ours(path) && !project::is_generated(path));
        concerned.filter(|path| !self.reports.iter().any(|report| *path == report)).map(position).collect()
    }
}

fn stamp(file: &Path) -> Option<Stamp> {
    file.metadata().ok().as_ref().map(os::file_stamp)
}

struct State {
    /// A hash of the contents, or of the stamp if the file was not read.
    contents: u64,
    stamp: Option<Stamp>,
    /// It was written since the run started.
    is_recent: bool,
}

impl State {
    /// The stamp is taken before the read, so that a write during it shows later.
    fn of(file: &Path, largest_read: u64, started: SystemTime) -> Self {
        let metadata = file.metadata().ok();
        let stamp = metadata.as_ref().map(os::file_stamp);
        let is_small = metadata.as_ref().is_some_and(|found| found.len() <= largest_read);
        let contents = is_small.then(|| std::fs::read(file).ok()).flatten().ok_or(stamp);
        let written = metadata.and_then(|found| found.modified().ok());
        let is_recent = written.is_some_and(|at| at >= started && at <= SystemTime::now());
        Self { contents: Xxh3DefaultBuilder.hash_one(contents), stamp, is_recent }
    }
}
