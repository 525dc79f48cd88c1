//! Runs test files on the harness, the Lua program that both dialects share.

use crate::interpreter::Interpreter;
use crate::names::{is_source, other_language};
use anyhow::Result;
use engine::{Discovery, Driver, Drivers, Job, LIMITS, Launch, Namespace, Work, install_probe};
use host::{os, project};
use protocol::{Problem, SuiteError};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use xxhash_rust::xxh3::xxh3_64;

const PROBE: &[(&str, &str)] = engine::probe_files! {
    "harness/channel.lua" "harness/compile.lua" "harness/failure.lua" "harness/guard.lua" "harness/json.lua"
    "harness/main.lua" "harness/session.lua" "harness/show.lua" "harness/state.lua" "harness/usage.lua"
    "busted/bus.lua" "busted/execute.lua" "busted/fixtures.lua" "busted/luassert.lua" "busted/options.lua"
    "busted/run.lua" "busted/scope.lua" "busted/shortcuts.lua" "busted/survey.lua" "busted/tree.lua"
    "crucible/decode.lua" "crucible/legacy.lua" "crucible/emitter.lua" "crucible/expect.lua"
    "crucible/host.lua" "crucible/mocks.lua" "crucible/run.lua" "crucible/timer.lua"
};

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
        let main = install_probe(PROBE)?.join("harness/main.lua");
        Ok(Self { job, main, interpreter, options: Vec::new(), home: &job.suite.root, trees: Vec::new() })
    }

    /// A command that calls one of the harness's modules with the framework's arguments.
    pub fn command(&self, module: &str) -> Result<Command> {
        let mut command = self.interpreter.command(self.job)?;
        command.arg(&self.main).arg(module).args(self.job.args());
        Ok(command)
    }

    /// A driver that runs these files with one of the harness's modules. A file that the user names runs
    /// too, whatever it is called, unless it belongs to the other dialect.
    pub fn into_drivers(
        self,
        module: &'static str,
        mut files: Vec<PathBuf>,
        is_foreign: impl Fn(&Path) -> bool,
    ) -> Result<Drivers<'a>> {
        let scope = &self.job.scope;
        let named = scope.paths.iter().map(PathBuf::from).chain(scope.named_files.clone());
        files.extend(named.filter(|file| is_source(file) && file.is_file() && !is_foreign(file)));
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.clone()));
        Ok(vec![Box::new(TestFiles { harness: self, module, files })])
    }

    /// Within the project's store, so that it goes when that does. There is none without a store.
    fn bytecode_folder(&self) -> Option<PathBuf> {
        let store = project::state_dir(self.job.project).canonicalize().ok()?;
        let owner = format!("{:?}", (&self.job.suite.id, &self.interpreter));
        let folder = store.join(format!("lua/{:016x}", xxh3_64(owner.as_bytes())));
        os::create_private_dir(&folder).ok().map(|()| folder)
    }

    /// `Settings` of channel.lua, as a Lua table on one line.
    fn settings(&self, files: &[&str], is_restart: bool) -> String {
        let (job, scope) = (self.job, &self.job.scope);
        let takes_all = !scope.picks_tests && !job.list && !is_restart;
        let by_name = scope.is_by_name && scope.picks_tests || !scope.files_with_lines.is_empty();
        // One seed for all processes, so that a restart finds the tests in the same order.
        let seed = job.seed.unwrap_or_else(|| std::process::id().into());
        // A restart would tell of only a part of a file's tests.
        let program = (job.records && !is_restart).then(|| self.interpreter.file(job));
        let fields = [
            ("records", program.is_some().to_string()),
            ("program", quoted(program.unwrap_or_default())),
            ("files", list(files)),
            ("root", quoted(&job.suite.root)),
            ("home", quoted(self.home)),
            ("list", job.list.to_string()),
            ("takes_all", takes_all.to_string()),
            ("is_restart", is_restart.to_string()),
            ("bytecode", self.bytecode_folder().map_or("false".into(), quoted)),
            ("fail_fast", job.fail_fast.to_string()),
            ("seed", (seed % (1 << 31)).to_string()),
            ("include", list(scope.included_tags)),
            ("exclude", list(scope.excluded_tags)),
            ("by_name", by_name.to_string()),
            ("interpreter", quoted(self.interpreter.program())),
            ("options", list(&self.options)),
            ("longest_text", LIMITS.text.to_string()),
            ("most_frames", LIMITS.frames.to_string()),
            ("trees", list(&self.trees)),
        ];
        format!("{{{}}}", fields.map(|(key, value)| format!("{key}={value}")).join(","))
    }
}

struct TestFiles<'a> {
    harness: Harness<'a>,
    module: &'static str,
    files: Vec<PathBuf>,
}

impl Driver for TestFiles<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Namespaces
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        let root = &self.harness.job.suite.root;
        Ok(self.files.iter().map(|file| Namespace::new(project::relative(file, root), file)).collect())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let mut files = Vec::new();
        for ns in work.namespaces() {
            match other_language(ns.as_ref()) {
                None => files.push(ns),
                Some(_) if work.is_restart => {}
                Some(language) => {
                    let message = format!("{ns} is written in {language}, and verdikt runs only Lua");
                    let error = SuiteError::new(Problem::Load, message);
                    self.harness.job.report(SuiteError {
                        ns: Some(ns.into()),
                        file: Some(ns.into()),
                        ..error
                    });
                }
            }
        }
        if files.is_empty() {
            return Ok(None);
        }
        let settings = self.harness.settings(&files, work.is_restart);
        Ok(Some(Launch::probed(self.harness.command(self.module)?, settings)))
    }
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
