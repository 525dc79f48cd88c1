//! The `go` commands of a suite, with the user's flags.

use crate::module::Module;
use crate::programs::Programs;
use anyhow::{Context, Result};
use engine::stamp::Input;
use engine::{Job, Remembered};
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

/// The flags of `go test` that decide which files a package has, besides `-tags`.
const BUILD_FLAGS: &[&str] = &["asan", "mod", "modfile", "msan", "overlay", "race"];
/// Those of the flags that we read which need no value.
const SWITCHES: &[&str] = &["asan", "failfast", "fullpath", "msan", "race"];

pub struct Tool<'a> {
    pub job: &'a Job<'a>,
    pub module: Module,
    /// Takes the place of the user's `-overlay` in `go test`.
    pub overlay: Option<PathBuf>,
    /// The words of `GOFLAGS`. A plain run that passes never asks for them.
    defaults: OnceLock<Vec<String>>,
    /// By import path.
    folders: Mutex<HashMap<String, Option<PathBuf>>>,
    programs: Programs,
}

/// As `go list` describes it.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Package {
    pub import_path: String,
    pub dir: PathBuf,
    pub test_go_files: Vec<String>,
    pub x_test_go_files: Vec<String>,
    pub ignored_go_files: Vec<String>,
    /// Present if its files could not be read, so that it may have more tests than are listed.
    pub error: Option<serde::de::IgnoredAny>,
}

impl<'a> Tool<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self {
            job,
            module: Module::of(job.suite),
            overlay: None,
            defaults: OnceLock::new(),
            folders: Mutex::default(),
            programs: Programs::default(),
        }
    }

    /// The packages, with the files that they have under the user's build flags.
    pub fn list(&self) -> Result<Vec<Package>> {
        let mut command = self.go("list");
        command.args(["-e", "-find", "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles,IgnoredGoFiles,Error"]);
        let given = |name: &&str| Some(format!("-{name}={}", value_in(&self.own_args(), name)?));
        command.args(BUILD_FLAGS.iter().filter_map(given));
        command.args(self.tags_with_included()?.or(given(&"tags"))).args(self.all_packages());
        let json = self.job.read(command)?;
        let all = serde_json::Deserializer::from_str(&json).into_iter::<Package>();
        all.collect::<Result<_, _>>().context("cannot read what `go list` printed")
    }

    /// The folders of these packages, but for those of the standard library. One that `go` cannot find is
    /// left out: the build will say why.
    pub fn folders_of(&self, import_paths: &[String]) -> Vec<PathBuf> {
        let mut known = self.folders.lock().unwrap();
        let mut foreign = Vec::new();
        for path in import_paths {
            if !known.contains_key(path) {
                let own = self.module.folder_of(path).filter(|folder| folder.is_dir());
                let is_standard = !path.contains('.') && !self.module.is_local(path);
                foreign.extend((own.is_none() && !is_standard).then_some(path));
                known.insert(path.clone(), own);
            }
        }
        if !foreign.is_empty() {
            let mut command = self.go("list");
            command.args(["-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}", "--"]).args(foreign);
            let listed = self.job.ask(command).map(|reply| reply.stdout).unwrap_or_default();
            let found = listed.lines().filter_map(|line| line.split_once(' '));
            known.extend(found.map(|(path, folder)| (path.into(), Some(folder.into()))));
        }
        import_paths.iter().filter_map(|path| known[path].clone()).collect()
    }

    /// `go test` of these packages, or without any of all, with the patterns for `-run` and `-skip`.
    pub fn test(&self, packages: Vec<String>, run: &[String], skip: &[String]) -> Result<Command> {
        let job = self.job;
        let mut command = self.go("test");
        command.args(["-json", "-fullpath"]);
        command.args(job.fail_fast.then_some("-failfast"));
        command.args(job.jobs.map(|jobs| format!("-p={jobs}")));
        command.args(job.interactive.then_some("-timeout=0"));
        if packages.iter().any(|package| self.starts_programs(package)) && self.flag("count")?.is_none() {
            command.arg("-count=1");
        }
        command.args(if packages.is_empty() { self.all_packages() } else { packages });
        // The last of two flags wins, so ours come after the user's and include their values.
        let own_args = self.own_args();
        command.args(&own_args).args(self.tags_with_included()?);
        command.args(job.seed.map(|seed| format!("-shuffle={}", seed as i64)));
        command.args(self.overlay.iter().map(|file| format!("-overlay={}", file.display())));
        command.args((!run.is_empty()).then(|| format!("-run={}", run.join("|"))));
        if !skip.is_empty() {
            let all: Vec<&str> = skip.iter().map(String::as_str).chain(self.flag("skip")?).collect();
            command.arg(format!("-skip={}", all.join("|")));
        }
        command.args(job.args().skip(own_args.len()));
        Ok(command)
    }

    /// Whether the package's tests can start a program, so that a result from Go's cache proves nothing.
    pub fn starts_programs(&self, package: &str) -> bool {
        self.programs.are_started_by(&self.module, package)
    }

    /// Whether `go test` starts no more tests after a failure.
    pub fn stops_at_failure(&self) -> bool {
        let is_on = |value: &str| value.starts_with(['t', 'T', '1']);
        let args: Vec<&str> = self.job.args().map(String::as_str).collect();
        self.job.fail_fast
            || value_in(&args, "failfast").or_else(|| self.flag("failfast").ok()?).is_some_and(is_on)
    }

    /// Whether the user has asked for the `-fullpath` that we always add.
    pub fn shows_full_paths(&self) -> bool {
        value_in(&self.own_args(), "fullpath").is_some()
    }

    fn go(&self, verb: &str) -> Command {
        let mut command = self.job.launcher().unwrap_or_else(|| self.job.suite.command("go"));
        command.arg(verb).envs(self.module.is_left_out.then_some(("GOWORK", "off")));
        command
    }

    /// The user's arguments for `go test`. Those from `-args` on are for the test binary.
    fn own_args(&self) -> Vec<&str> {
        self.job.args().map(String::as_str).take_while(|arg| *arg != "-args").collect()
    }

    fn all_packages(&self) -> Vec<String> {
        match self.job.suite.config.test_paths.as_slice() {
            [] => vec!["./...".into()],
            paths => {
                paths.iter().map(|path| format!("./{}/...", path_clean::clean(path).display())).collect()
            }
        }
    }

    /// Under `--include`, a `-tags` flag with those tags and the user's own.
    fn tags_with_included(&self) -> Result<Option<String>> {
        let included = self.job.scope.included_tags;
        if included.is_empty() {
            return Ok(None);
        }
        let all: Vec<&str> =
            self.flag("tags")?.into_iter().chain(included.iter().map(String::as_str)).collect();
        Ok(Some(format!("-tags={}", all.join(",").replace(' ', ","))))
    }

    /// The value of a flag, from the user's arguments or else from `GOFLAGS`.
    pub fn flag(&self, name: &str) -> Result<Option<&str>> {
        let value = match value_in(&self.own_args(), name) {
            None => value_in(&Vec::from_iter(self.defaults()?.iter().map(String::as_str)), name),
            given => given,
        };
        Ok(value.filter(|value| !value.is_empty()))
    }

    fn defaults(&self) -> Result<&[String]> {
        if let Some(words) = self.defaults.get() {
            return Ok(words);
        }
        let text = self.go_flags()?;
        Ok(self.defaults.get_or_init(|| split_words(&text)))
    }

    /// Asks `go`, unless an earlier run has and its files of settings are the same.
    fn go_flags(&self) -> Result<String> {
        let (remembered, started) = (Remembered::new(self.job, "GOFLAGS")?, SystemTime::now());
        if let Some(flags) = remembered.get() {
            return Ok(flags);
        }
        let mut command = self.go("env");
        command.args(["GOFLAGS", "GOENV", "GOROOT"]);
        let text = self.job.read(command)?;
        let [flags, own, root] = std::array::from_fn(|at| text.lines().nth(at).unwrap_or_default());
        let inputs = remembered.inputs([own.into(), PathBuf::from(root).join("go.env")].map(Input::Stamp));
        // Another launcher may run `go` where it has other files.
        if self.job.launcher().is_none() && !inputs.changed_since(started) {
            remembered.keep(inputs, &flags);
        }
        Ok(flags.into())
    }
}

/// The last value that these words give a flag, in any of its spellings: `-skip=x`, `--test.skip x`.
fn value_in<'a>(words: &[&'a str], name: &str) -> Option<&'a str> {
    words.iter().enumerate().rev().find_map(|(at, word)| {
        match word
            .strip_prefix('-')?
            .trim_start_matches('-')
            .trim_start_matches("test.")
            .strip_prefix(name)?
        {
            "" if SWITCHES.contains(&name) => Some("true"),
            "" => words.get(at + 1).copied(),
            rest => rest.strip_prefix('='),
        }
    })
}

/// Splits `GOFLAGS` as Go does: quotes count only around a whole word, and nothing is escaped.
fn split_words(mut text: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        let (start, is_quoted) = (text.trim_start(), matches!(first, '"' | '\''));
        let parts =
            if is_quoted { start[1..].split_once(first) } else { start.split_once(char::is_whitespace) };
        let (word, rest) = parts.unwrap_or((start, ""));
        words.push(word.into());
        text = rest;
    }
    words
}
