//! Runs the real binaries in a temporary project.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod jvm;
pub mod results;

use serde_json::Value;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Where `make setup` puts the tools that tests need.
pub fn tools() -> PathBuf {
    checkout().join(".tools")
}

/// The first block in this language on a page of the manual.
pub fn example(page: &str, language: &str) -> String {
    let text = std::fs::read_to_string(checkout().join("docs").join(page)).unwrap();
    blocks(&text, language)[0].into()
}

/// The code blocks of a Markdown text that are in this language.
pub fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

pub fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_verdikt")).parent().unwrap()
}

fn search_path() -> OsString {
    let inherited = env::var_os("PATH").unwrap();
    let ours = [binaries().into(), tools().join("bin")];
    env::join_paths(ours.into_iter().chain(env::split_paths(&inherited))).unwrap()
}

pub struct Project {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    env: Vec<(String, OsString)>,
}

impl Project {
    pub fn new() -> Self {
        Self::named("project")
    }

    pub fn named(name: &str) -> Self {
        let scratch = tempfile::Builder::new().prefix("verdikt-test-").tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&root).unwrap();
        Self { _scratch: scratch, root, env: Vec::new() }
    }

    /// A copy of a folder of the checkout, under the same name.
    pub fn copy_of(folder: &str) -> Self {
        let project = Self::named(folder.rsplit('/').next().unwrap());
        project.copy(folder, ".");
        project
    }

    /// Copies the contents of a folder of the checkout to `to` in this project.
    pub fn copy(&self, folder: &str, to: &str) -> &Self {
        fs::create_dir_all(self.path(to)).unwrap();
        for entry in fs::read_dir(checkout().join(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_file() {
                fs::copy(entry.path(), self.path(to).join(name)).unwrap();
            } else if name != ".verdikt" {
                self.copy(&format!("{folder}/{name}"), &format!("{to}/{name}"));
            }
        }
        self
    }

    pub fn with_env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), contents).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn replace(&self, relative: &str, from: &str, to: &str) -> &Self {
        let text = self.read(relative);
        assert!(text.contains(from), "{relative} has no {from:?}");
        self.write(relative, text.replace(from, to))
    }

    /// Any program, started in the project with the binaries and the tools on its `PATH`.
    /// `CI` is set, so that no test leaves a spare JVM unless it removes that.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("PATH", search_path()).env("CI", "true").stdin(Stdio::null());
        // Nor does any leave a JVM filling caches for a folder that is about to vanish.
        command.env("VERDIKT_PRECOMPILE", "off");
        command.env("VERDIKT_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
            .env_remove("VERDIKT_STATE_DIR")
            .env_remove("GITHUB_STEP_SUMMARY")
            .envs(self.env.iter().cloned());
        command
    }

    pub fn verdikt(&self, args: &[&str]) -> Ran {
        self.command("verdikt").args(args).output().unwrap().into()
    }

    pub fn shell(&self, script: &str) -> Ran {
        self.command("sh").args(["-c", script]).output().unwrap().into()
    }

    /// Runs `program` with `input` on its stdin.
    pub fn pipe(&self, input: impl AsRef<[u8]>, program: &str, args: &[&str]) -> Ran {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(input.as_ref()).unwrap();
        self.command(program).args(args).stdin(file.reopen().unwrap()).output().unwrap().into()
    }

    /// Runs `verdikt ARGS --format verdict`, and checks that the exit code follows the status.
    pub fn verdict(&self, args: &[&str]) -> Value {
        let (ours, command) = args.split_at(args.iter().position(|&arg| arg == "--").unwrap_or(args.len()));
        self.verdikt(&[ours, &["--format", "verdict"], command].concat()).verdict()
    }
}

#[derive(Debug)]
pub struct Ran {
    /// -1 if a signal ended the process.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The events of this kind, from `--format events`.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let all = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        all.filter(|event| event["event"] == kind).collect()
    }

    #[track_caller]
    pub fn verdict(&self) -> Value {
        let verdict = self.json();
        let codes: &[i32] = match verdict["status"].as_str().unwrap() {
            "passed" => &[0],
            "failed" => &[1],
            "error" => &[2],
            _ => &[0, 2],
        };
        assert!(codes.contains(&self.code), "{self:#?}");
        verdict
    }
}

/// Checks a verdict's status, and its counts of passed, failed and skipped tests.
#[track_caller]
pub fn assert_verdict(verdict: &Value, status: &str, counts: [u64; 3]) {
    let found = ["passed", "failed", "skipped"].map(|key| verdict[key].as_u64().unwrap());
    assert_eq!((verdict["status"].as_str().unwrap(), found), (status, counts), "{verdict:#}");
}

/// Checks that a verdict is an error whose note holds `cause`.
#[track_caller]
pub fn assert_error(verdict: &Value, cause: &str) {
    assert_eq!(verdict["status"], "error", "{verdict:#}");
    assert!(verdict["note"].as_str().unwrap().contains(cause), "no {cause:?} in {verdict:#}");
}

/// The ids in a verdict's `failures`.
pub fn failed_ids(verdict: &Value) -> Vec<&str> {
    verdict["failures"].as_array().unwrap().iter().filter_map(|failure| failure["var"].as_str()).collect()
}

/// Waits for something that another process does. The deadline only keeps a fault from hanging.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process exists and is not a zombie.
pub fn is_alive(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|&state| state != b'Z')
}
