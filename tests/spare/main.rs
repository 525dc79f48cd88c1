//! Spare JVMs and the caches for cold starts: they come, they go, and they change no answer.

#[path = "../clojure/jvm.rs"]
mod jvm;
#[path = "../support/mod.rs"]
mod support;

mod differential;
mod life;
mod pytest;
mod vitest;

use serde_json::Value;
use std::path::PathBuf;
use support::{Project, eventually};

/// A project with spares of its own, which end with it.
struct Warm {
    project: Project,
    temporary: tempfile::TempDir,
    /// Shell assignments for every run.
    variables: String,
}

impl Warm {
    fn new() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let project = Project::named("my app")
            .with_env("CI", "")
            .with_env("VERDIKT_PRECOMPILE", "")
            .with_env("TMPDIR", temporary.path())
            .with_env("VERDIKT_CACHE_DIR", temporary.path().join("cache"));
        Self { project, temporary, variables: String::new() }
    }

    fn run(&self, variables: &str, args: &str) -> Value {
        self.project
            .shell(&format!("{} {variables} verdikt --format verdict {args}", self.variables))
            .verdict()
    }

    /// The processes that outlive runs: each one's id and command line.
    fn processes(&self) -> Vec<(u32, String)> {
        let mark = format!("TMPDIR={}\0", self.temporary.path().display());
        let read =
            |path: PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned();
        let all = std::fs::read_dir("/proc").unwrap().flatten();
        all.filter(|entry| read(entry.path().join("environ")).contains(&mark))
            .filter_map(|entry| {
                Some((entry.file_name().to_str()?.parse().ok()?, read(entry.path().join("cmdline"))))
            })
            .collect()
    }

    fn count(&self, word: &str) -> usize {
        self.processes().iter().filter(|(_, words)| words.split('\0').any(|one| one == word)).count()
    }

    /// Waits until the caches are filled and the spares have started.
    fn settle(&self) {
        eventually("the preparer is done", || self.count("prepare") == 0);
    }
}

impl Drop for Warm {
    fn drop(&mut self) {
        self.project.verdikt(&["stop"]);
    }
}
