//! Spare JVMs and the caches for cold starts: they come, they go, and they change no answer.

#[path = "../support/mod.rs"]
mod support;

mod differential;
mod life;
mod pytest;
mod vitest;
mod waiting;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use support::{Project, jvm};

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

    /// Waits until the caches are filled, and the spares have come as far as they may.
    fn settle(&self) {
        let waits = |pid: u32| {
            let variables = std::fs::read_to_string(format!("/proc/{pid}/environ")).unwrap_or_default();
            let events = variables.split('\0').find_map(|one| one.strip_prefix("VERDIKT_EVENTS="));
            let notes =
                events.and_then(|file| std::fs::read_to_string(Path::new(file).with_file_name("notes")).ok());
            notes.is_some_and(|notes| notes.contains(r#""note":"waits""#))
        };
        let is_busy = |(pid, words): &(u32, String)| {
            words.ends_with("\0prepare\0") || words.contains("verdikt.Main\0spare\0") && !waits(*pid)
        };
        // The compiling runs at a low priority, so a busy machine may take long.
        let deadline = Instant::now() + Duration::from_secs(600);
        while self.processes().iter().any(is_busy) {
            assert!(Instant::now() < deadline, "still busy: {:?}", self.processes());
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

/// The lines of `--explain` on a topic, each with its place.
fn explained(verdict: &Value, topic: &str) -> Vec<String> {
    let lines = verdict["explain"].as_array().unwrap().iter().filter(|line| line["topic"] == topic);
    let place = |line: &Value| line["file"].as_str().map(|file| format!(" at {file}:{}", line["line"]));
    lines.map(|line| line["text"].as_str().unwrap().to_owned() + &place(line).unwrap_or_default()).collect()
}

impl Drop for Warm {
    fn drop(&mut self) {
        self.project.verdikt(&["stop"]);
    }
}
