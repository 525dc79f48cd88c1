//! A module, its workspace, and the `go` commands that run in it.

use super::source;
use crate::engine::Job;
use crate::suite::text_of;
use anyhow::{Context, Result};
use protocol::Test;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The flags of `go test` that decide which files a package has, and whether each takes a value.
const BUILD_FLAGS: &[(&str, bool)] =
    &[("asan", false), ("mod", true), ("modfile", true), ("msan", false), ("overlay", true), ("race", false)];

#[derive(Clone)]
pub struct Module {
    pub root: PathBuf,
    /// What its import paths begin with.
    pub path: String,
}

/// As `go list` describes it.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Package {
    #[serde(rename = "ImportPath")]
    pub path: String,
    pub dir: PathBuf,
    test_go_files: Vec<String>,
    x_test_go_files: Vec<String>,
    ignored_go_files: Vec<String>,
    /// Present if its files could not be read, so that it may have more tests than are listed.
    pub error: Option<serde::de::IgnoredAny>,
}

impl Package {
    pub fn test_files(&self) -> impl Iterator<Item = PathBuf> {
        self.test_go_files.iter().chain(&self.x_test_go_files).map(|name| self.dir.join(name))
    }

    pub fn tests(&self) -> Vec<Test> {
        self.tests_in(self.test_files())
    }

    /// The tests that build constraints leave out.
    pub fn ignored_tests(&self) -> Vec<Test> {
        self.tests_in(
            self.ignored_go_files
                .iter()
                .filter(|name| name.ends_with("_test.go"))
                .map(|name| self.dir.join(name)),
        )
    }

    fn tests_in(&self, files: impl Iterator<Item = PathBuf>) -> Vec<Test> {
        files.flat_map(|file| source::tests(&self.path, &file, &text_of(&file))).collect()
    }
}

impl Module {
    pub fn at(root: &Path) -> Self {
        let own = |folder: &Path| Some((folder.into(), directives(&folder.join("go.mod"), "module").pop()?));
        let (root, path) = root.ancestors().find_map(own).unwrap_or((root.into(), String::new()));
        Self { root, path }
    }

    /// The folder of one of its packages.
    pub fn folder_of(&self, import_path: &str) -> Option<PathBuf> {
        Some(self.root.join(Path::new(import_path).strip_prefix(&self.path).ok()?))
    }

    /// The workspace's files, and the local modules that this one may import.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> =
            [self.root.join("go.mod")].into_iter().chain(self.workspace()).collect();
        let mut inputs = files.clone();
        while let Some(file) = files.pop() {
            for folder in local_modules(&file, "use").into_iter().chain(local_modules(&file, "replace")) {
                if !inputs.contains(&folder) {
                    files.push(folder.join("go.mod"));
                    inputs.push(folder);
                }
            }
        }
        inputs
    }

    /// The packages, with the files that they have under the user's build flags.
    pub fn packages(&self, job: &Job) -> Result<Vec<Package>> {
        let mut command = self.go(job, "list")?;
        command.args(["-e", "-find", "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles,IgnoredGoFiles,Error"]);
        for &(name, has_value) in BUILD_FLAGS {
            command.args(flag(job, name, has_value).map(|value| format!("-{name}={value}")));
        }
        command.args(tags(job)).args(patterns(job));
        let json = job.read(command)?;
        let all = serde_json::Deserializer::from_str(&json).into_iter::<Package>();
        all.collect::<Result<_, _>>().context("cannot read what `go list` printed")
    }

    pub fn go(&self, job: &Job, verb: &str) -> Result<Command> {
        let mut command = job.launcher()?.unwrap_or_else(|| job.suite.command("go"));
        command.arg(verb);
        // Go refuses to work in a module that the workspace above it leaves out.
        let is_chosen = job.suite.variable("GOWORK").is_some();
        if !is_chosen
            && self.workspace().is_some_and(|file| !local_modules(&file, "use").contains(&self.root))
        {
            command.env("GOWORK", "off");
        }
        Ok(command)
    }

    fn workspace(&self) -> Option<PathBuf> {
        self.root.ancestors().map(|folder| folder.join("go.work")).find(|file| file.is_file())
    }
}

/// The patterns for all of the suite's packages.
pub fn patterns(job: &Job) -> Vec<String> {
    match job.suite.config.test_paths.as_slice() {
        [] => vec!["./...".into()],
        paths => paths.iter().map(|path| format!("./{}/...", path_clean::clean(path).display())).collect(),
    }
}

/// The `-tags` flag: the user's own, and the tags of `--include`.
pub fn tags(job: &Job) -> Option<String> {
    let all: Vec<&str> =
        flag(job, "tags", true).into_iter().chain(job.query.include.iter().map(String::as_str)).collect();
    (!all.is_empty()).then(|| format!("-tags={}", all.join(",").replace(' ', ",")))
}

pub fn has_own_fail_fast(job: &Job) -> bool {
    let defaults = job.suite.variable("GOFLAGS").unwrap_or_default().into_string().unwrap_or_default();
    let mut flags = job.args().map(String::as_str).chain(defaults.split_whitespace());
    flags.any(|flag| flag.trim_end_matches("=true").ends_with("failfast"))
}

/// The value that the user's arguments give a flag.
pub fn flag<'a>(job: &'a Job, name: &str, has_value: bool) -> Option<&'a str> {
    let args: Vec<&str> = job.args().map(String::as_str).take_while(|arg| *arg != "-args").collect();
    args.iter().enumerate().rev().find_map(|(at, arg)| {
        match arg.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
            "" if has_value => args.get(at + 1).copied(),
            "" => Some("true"),
            rest => rest.strip_prefix('='),
        }
    })
}

/// The folders that the `use` or `replace` directives of a file name.
fn local_modules(file: &Path, verb: &str) -> Vec<PathBuf> {
    let is_local = |value: &String| value.starts_with(['.', '/']);
    let folder = |value: String| path_clean::clean(file.with_file_name(value));
    directives(file, verb).into_iter().filter(is_local).map(folder).collect()
}

/// The last operand of each directive with this verb in a go.mod or go.work, alone or in a block.
fn directives(file: &Path, verb: &str) -> Vec<String> {
    let (text, mut is_in_block) = (text_of(file), false);
    let operand = |line: &str| {
        let line = line.split("//").next()?.trim();
        let rest = if is_in_block {
            line
        } else {
            line.strip_prefix(verb).filter(|rest| rest.starts_with([' ', '\t', '(']))?.trim()
        };
        is_in_block = rest == "(" || is_in_block && rest != ")";
        let value = rest.rsplit("=>").next()?.trim().trim_matches(['"', '`']);
        (!matches!(value, "" | "(" | ")")).then(|| value.into())
    };
    text.lines().filter_map(operand).collect()
}
