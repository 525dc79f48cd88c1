//! Runs test files on the harness, the Lua program that both dialects share.

use super::interpreter::Interpreter;
use crate::engine::{Job, Step, install_probe};
use anyhow::Result;
use host::{os, project};
use protocol::{Problem, SuiteError};
use std::path::{Path, PathBuf};
use std::process::Command;
use xxhash_rust::xxh3::xxh3_64;

/// The harness's files, as `install_probe` takes them.
macro_rules! sources {
    ($($folder:literal: $($name:literal)*;)*) => {
        &[$($((concat!($folder, "/", $name, ".lua"), include_str!(concat!("../", $folder, "/", $name, ".lua"))),)*)*]
    };
}

const SOURCES: &[(&str, &str)] = sources! {
    "harness": "channel" "compile" "failure" "guard" "json" "main" "session" "show";
    "busted": "bus" "execute" "fixtures" "luassert" "options" "run" "scope" "shortcuts" "survey" "tree";
    "crucible": "decode" "early" "emitter" "expect" "host" "mocks" "run" "timer";
};

/// Languages that compile to Lua, or resemble it, by the extension of their files.
const OTHER_LANGUAGES: &[(&str, &str)] = &[("fnl", "Fennel"), ("luau", "Luau"), ("moon", "MoonScript")];

pub struct Harness<'a> {
    job: &'a Job<'a>,
    main: PathBuf,
    pub interpreter: Interpreter,
    /// The options that the project's own command gives its interpreter, which tests see in `arg`.
    pub options: Vec<String>,
    /// The folder of the code under test.
    pub home: &'a Path,
    /// LuaRocks trees, the last of which is searched first.
    pub trees: Vec<PathBuf>,
}

impl<'a> Harness<'a> {
    pub fn new(job: &'a Job, interpreter: Interpreter) -> Result<Self> {
        let main = install_probe(SOURCES)?.join("harness/main.lua");
        Ok(Self { job, main, interpreter, options: Vec::new(), home: &job.suite.root, trees: Vec::new() })
    }

    /// A command that calls one of the harness's modules with the framework's arguments.
    pub fn command(&self, module: &str) -> Result<Command> {
        let mut command = self.interpreter.command(self.job)?;
        command.arg(&self.main).arg(module).args(self.job.args());
        Ok(command)
    }

    /// Runs those of the files that are selected, and of the Lua files that the query names.
    pub fn run(&self, module: &str, files: Vec<PathBuf>, is_foreign: impl Fn(&Path) -> bool) -> Result<()> {
        let job = self.job;
        let mut seen = std::collections::HashSet::new();
        let files = files.into_iter().chain(named_files(job).filter(|file| !is_foreign(file)));
        let mut namespaces: Vec<String> =
            files.map(|file| project::relative(&file, &job.suite.root)).collect();
        namespaces
            .retain(|ns| seen.insert(ns.clone()) && job.selector.wants_namespace(ns, Some(ns.as_ref())));
        namespaces.retain(|ns| self.is_lua(ns));
        // One seed for all processes, so that a restart finds the tests in the same order.
        let seed = job.query.seed.unwrap_or_else(|| std::process::id().into());
        job.in_parallel(job.deal(namespaces, |ns| ns), |group| {
            let mut has_started = false;
            job.run_to_the_end(|progress| {
                let is_restart = std::mem::replace(&mut has_started, true);
                let left: Vec<&String> = group.iter().filter(|ns| !progress.is_done_with(ns)).collect();
                let step = || {
                    Ok(Step {
                        greeting: Some(self.settings(&left, seed, is_restart)),
                        ..Step::probed(self.command(module)?)
                    })
                };
                (!left.is_empty()).then(step).transpose()
            })
        })
    }

    /// Refuses a file in another language.
    fn is_lua(&self, ns: &str) -> bool {
        let Some(language) = other_language(ns.as_ref()) else { return true };
        let message = format!("{ns} is written in {language}, and verdikt runs only Lua");
        let error = SuiteError::new(Problem::Load, message);
        self.job.emit(SuiteError { ns: Some(ns.into()), file: Some(ns.into()), ..error });
        false
    }

    /// Within the project's store, so that it goes when that does. There is none without a store.
    fn bytecode_folder(&self) -> Option<PathBuf> {
        let store = project::state_dir(self.job.query.project.as_ref()).canonicalize().ok()?;
        let owner = format!("{:?}", (&self.job.suite.id, &self.interpreter));
        let folder = store.join(format!("lua/{:016x}", xxh3_64(owner.as_bytes())));
        os::create_private_dir(&folder).ok().map(|()| folder)
    }

    /// `Settings` of channel.lua, as a Lua table on one line.
    fn settings(&self, files: &[&String], seed: u64, is_restart: bool) -> String {
        let query = self.job.query;
        let takes_all = self.job.selector.wants_whole_namespaces() && !query.list && !is_restart;
        let by_name =
            query.retest || !query.vars.is_empty() || query.paths.iter().any(|one| one.line.is_some());
        let fields = [
            ("files", list(files)),
            ("root", quoted(&self.job.suite.root)),
            ("home", quoted(self.home)),
            ("list", query.list.to_string()),
            ("takes_all", takes_all.to_string()),
            ("is_restart", is_restart.to_string()),
            ("bytecode", self.bytecode_folder().map_or("false".into(), quoted)),
            ("fail_fast", self.job.fails_fast().to_string()),
            ("seed", (seed % (1 << 31)).to_string()),
            ("include", list(&query.include)),
            ("exclude", list(&query.exclude)),
            ("by_name", by_name.to_string()),
            ("interpreter", quoted(self.interpreter.program())),
            ("options", list(&self.options)),
            ("trees", list(&self.trees)),
        ];
        format!("{{{}}}", fields.map(|(key, value)| format!("{key}={value}")).join(","))
    }
}

pub fn other_language(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?;
    OTHER_LANGUAGES.iter().find(|(known, _)| extension == *known).map(|(_, language)| *language)
}

/// Whether the file is in Lua, or in a language that must be refused.
pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lua") || other_language(path).is_some()
}

/// A file that is given as a path runs whatever its name, and so must run again in a retest.
fn named_files<'a>(job: &'a Job) -> impl Iterator<Item = PathBuf> + 'a {
    let outstanding = job.query.outstanding.iter().filter(|target| target.suite == job.suite.id);
    let again = outstanding.filter_map(|target| Some(job.suite.root.join(target.ns.as_ref()?)));
    job.selector.paths().map(PathBuf::from).chain(again).filter(|path| is_source(path) && path.is_file())
}

fn quoted(text: impl AsRef<std::ffi::OsStr>) -> String {
    let mut literal = String::from('"');
    for &byte in text.as_ref().as_encoded_bytes() {
        match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => literal.push(byte.into()),
            _ => literal += &format!("\\{byte:03}"),
        }
    }
    literal + "\""
}

fn list(items: &[impl AsRef<std::ffi::OsStr>]) -> String {
    format!("{{{}}}", items.iter().map(quoted).collect::<Vec<_>>().join(","))
}
