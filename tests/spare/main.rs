//! Spare JVMs and the caches for cold starts: they come, they go, and they change no answer.

#[path = "../support/mod.rs"]
mod support;

mod differential;
mod life;
mod pytest;
mod vitest;
mod waiting;

use serde_json::Value;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use support::{Project, eventually, jvm};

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

    /// The command lines of the processes that outlive runs.
    fn processes(&self) -> Vec<String> {
        processes_with(&format!("TMPDIR={}\0", self.temporary.path().display()))
    }

    /// Waits until the caches are filled and the spares have come as far as they may, and returns the
    /// notes of each. It goes by locks and files, as a process that is starting shows nothing in /proc.
    fn settle(&self) -> Vec<String> {
        let home = self.temporary.path().join(format!("verdikt-{}", nix::unistd::geteuid()));
        let await_lock = |path: &Path| _ = File::open(path).and_then(|file| file.lock());
        await_lock(&home.join("pending.lock"));
        let pool = home.join("spares");
        entries(&pool).filter(|preparer| preparer.is_file()).for_each(|preparer| await_lock(&preparer));

        let spares = || entries(&pool).filter(|folder| folder.join("label.json").exists());
        let notes = |spare: &Path| text_of(&spare.join("notes"));
        let waits = |spare: PathBuf| {
            // A JVM that has no plan after this word loads nothing, and takes no notes.
            let own = processes_with(&format!("VERDIKT_EVENTS={}/", spare.display()));
            notes(&spare).contains(r#""waits""#) || own.iter().any(|words| words.ends_with("\0spare\0"))
        };
        eventually("the spares wait", || spares().all(waits));
        spares().map(|spare| notes(&spare)).collect()
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into()
}

/// The command lines of the processes whose environment holds this text.
fn processes_with(variable: &str) -> Vec<String> {
    let marked = entries("/proc".as_ref()).filter(|one| text_of(&one.join("environ")).contains(variable));
    marked.map(|one| text_of(&one.join("cmdline"))).collect()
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
