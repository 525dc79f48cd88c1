//! What the drivers of all runtimes share: the project's sources, and the probe.

use crate::lines;
use anyhow::{Context, Result, ensure};
use clojure_tools::cljs_sources::{Source, Sources, folders};
use clojure_tools::jvm::joined;
use engine::{Job, LIMITS, Launch, Namespace, text_of};
use serde_json::{Map, Value, json};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub const PROBE: &[(&str, &str)] = engine::probe_files! {
    "compile.clj" "compiled.cjs" "failure.cjs" "globals.cjs" "hooks.cjs" "late.cjs" "live.cjs"
    "main.cjs" "nbb.cljs" "record.cjs" "repl.cjs" "run.cjs" "runtime.cjs" "stacks.cjs" "suite.cjs" "value.cjs"
};

/// The probe times what it awaits, and this lets it say so first.
pub const GRACE: Duration = Duration::from_millis(500);

pub struct Session<'a> {
    pub job: &'a Job<'a>,
    pub sources: Sources,
    /// The folder of the probe's sources.
    pub probe: PathBuf,
    test_paths: Vec<PathBuf>,
}

impl<'a> Session<'a> {
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        let root = &job.suite.root;
        let paths = job.suite.config.test_paths.iter().map(|path| path_clean::clean(root.join(path)));
        let test_paths: Vec<PathBuf> = paths.collect();
        for path in &test_paths {
            ensure!(path.is_dir(), "`test-paths` has {}, which is not a folder", path.display());
        }
        Ok(Self { job, sources: Sources::below(root), probe: node_tools::install_probe(PROBE)?, test_paths })
    }

    /// Those in the suite's `test-paths`.
    pub fn tests(&self) -> impl Iterator<Item = &Source> {
        let paths = &self.test_paths;
        self.sources
            .tests()
            .filter(|test| paths.is_empty() || paths.iter().any(|path| test.file.starts_with(path)))
    }

    pub fn namespaces(&self) -> Vec<Namespace> {
        self.tests().map(|test| Namespace::new(&test.name, &test.file)).collect()
    }

    /// The suite's `command`, or else the project's copy of a tool from npm, or else the user's.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let suite = self.job.suite;
        if let Some(launcher) = self.job.launcher() {
            return Ok(launcher);
        }
        let own = node_tools::installed_program(&suite.root, name);
        let found = own.or_else(|| which::which_in(name, suite.variable("PATH"), &suite.root).ok());
        let advice =
            || format!("{name} is not installed: run `npm install`, or `npm install --save-dev {name}`");
        Ok(suite.command(found.with_context(advice)?))
    }

    /// The probe loads the namespaces in `load`.
    pub fn launch(&self, command: Command, load: Vec<&str>) -> Launch<'_> {
        Launch { grace: GRACE, ..Launch::probed(command, self.settings(&load).to_string()) }
    }

    pub fn settings(&self, load: &[&str]) -> Value {
        let (job, all) = (self.job, &self.sources.0);
        let describe = |test: &Source| {
            let needs_lines = job.list || job.scope.files_with_lines.contains(&test.file.as_path());
            let text = if needs_lines { text_of(&test.file) } else { String::new() };
            let lines = lines::of_definitions(&text);
            (
                test.name.clone(),
                json!({"file": test.file, "line": test.line, "tags": test.tags, "lines": lines}),
            )
        };
        json!({
            "root": job.suite.root,
            "namespaces": self.sources.tests().chain(self.tests()).map(describe).collect::<Map<_, _>>(),
            "load": load,
            "folders": folders(all),
            "broken": all.iter().filter(|one| one.is_broken).map(|one| &one.file).collect::<Vec<_>>(),
            "failFast": job.fail_fast,
            "timeout": job.timeout,
            "limits": LIMITS,
        })
    }

    /// Node on what `tool` has compiled into `output`, which need not be within the project.
    pub fn node(&self, tool: &str, output: &Path) -> Command {
        let mut command = self.job.suite.command("node");
        let inherited = self.job.suite.variable("NODE_PATH").map(PathBuf::from);
        let folders = node_tools::node_modules(&self.job.suite.root).chain(inherited);
        command.env("NODE_PATH", joined(&Vec::from_iter(folders)));
        command.arg(self.probe.join("compiled.cjs")).arg(tool).arg(output);
        command
    }
}

/// Makes a folder for a compiler's output, and keeps other runs out of it until the file is dropped.
pub fn lock_output(output: &Path) -> Result<File> {
    let lock = || {
        std::fs::create_dir_all(output)?;
        // The output is CommonJS, whatever a package.json further up says.
        std::fs::write(output.join("package.json"), "{}")?;
        let file = File::create(output.join("lock"))?;
        file.lock().map(|()| file)
    };
    lock().with_context(|| format!("cannot write to {}", output.display()))
}
