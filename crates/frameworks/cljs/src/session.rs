//! One pass over the selected namespaces, on any runtime.

use super::sources::{self, Source, Sources};
use crate::adapters::clojure::jvm::joined;
use crate::engine::{Job, Step, install_probe};
use anyhow::{Context, Result, ensure};
use protocol::{Output, Stream};
use serde_json::{Map, json};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

macro_rules! probe {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("../", $path)))),*] };
}

const PROBE: &[(&str, &str)] = probe!(
    "cljs/probe/compile.clj" "cljs/probe/compiled.cjs" "cljs/probe/failure.cjs" "cljs/probe/main.cjs"
    "cljs/probe/nbb.cljs" "cljs/probe/record.cjs" "cljs/probe/run.cjs" "cljs/probe/runtime.cjs"
    "cljs/probe/value.cjs" "javascript/probe/channel.cjs" "javascript/probe/explain.cjs"
);

/// The probe times what it awaits, and this lets it say so first.
const GRACE: Duration = Duration::from_millis(500);

pub struct Session<'a> {
    pub job: &'a Job<'a>,
    pub sources: &'a Sources,
    /// Those in the suite's `test-paths`, and those of them that the run selects.
    pub tests: Vec<&'a Source>,
    pub wanted: Vec<&'a Source>,
    /// The folder of the probe's sources.
    pub probe: PathBuf,
}

impl<'a> Session<'a> {
    pub fn new(job: &'a Job<'a>, sources: &'a Sources) -> Result<Self> {
        let paths =
            job.suite.config.test_paths.iter().map(|path| path_clean::clean(job.suite.root.join(path)));
        let paths: Vec<PathBuf> = paths.collect();
        for path in &paths {
            ensure!(path.is_dir(), "`test-paths` has {}, which is not a folder", path.display());
        }
        let is_in_paths =
            |test: &&Source| paths.is_empty() || paths.iter().any(|path| test.file.starts_with(path));
        let tests: Vec<&Source> = sources.tests().filter(is_in_paths).collect();
        let mut wanted = tests.clone();
        wanted.retain(|test| job.selector.wants_namespace(&test.name, Some(&test.file)));
        Ok(Self { job, sources, tests, wanted, probe: install_probe(PROBE)?.join("cljs/probe") })
    }

    /// The suite's `command`, or else the project's copy of a tool from npm, or else the user's.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let suite = self.job.suite;
        if let Some(launcher) = self.job.launcher()? {
            return Ok(launcher);
        }
        let own = self.node_modules().map(|folder| folder.join(".bin").join(name)).find(|file| file.exists());
        let found = own.or_else(|| which::which_in(name, suite.variable("PATH"), &suite.root).ok());
        let advice =
            || format!("{name} is not installed: run `npm install`, or `npm install --save-dev {name}`");
        Ok(suite.command(found.with_context(advice)?))
    }

    fn node_modules(&self) -> impl Iterator<Item = PathBuf> {
        self.job
            .suite
            .root
            .ancestors()
            .map(|folder| folder.join("node_modules"))
            .filter(|folder| folder.is_dir())
    }

    /// Runs the namespaces, in a new process whenever one ends early.
    pub fn run(&self, namespaces: Vec<&Source>, command: impl Fn() -> Result<Command> + Sync) -> Result<()> {
        let job = self.job;
        job.in_parallel(job.deal(namespaces, |source| &source.name), |group| {
            job.run_to_the_end(|progress| {
                let names = group.iter().map(|source| source.name.as_str());
                let left: Vec<&str> = names.filter(|name| !progress.is_done_with(name)).collect();
                (!left.is_empty()).then(|| Ok(self.step(command()?, &left))).transpose()
            })
        })
    }

    pub fn step(&self, command: Command, load: &[&str]) -> Step {
        let (job, all) = (self.job, &self.sources.0);
        let describe = |test: &Source| {
            (test.name.clone(), json!({"file": test.file, "line": test.line, "tags": test.tags}))
        };
        let settings = json!({
            "root": job.suite.root,
            "namespaces": self.sources.tests().chain(self.wanted.iter().copied()).map(describe).collect::<Map<_, _>>(),
            "load": load,
            "folders": sources::folders(all),
            "broken": all.iter().filter(|one| one.is_broken).map(|one| &one.file).collect::<Vec<_>>(),
            "failFast": job.fails_fast(),
            "timeout": job.query.timeout,
        });
        Step { greeting: Some(settings.to_string()), grace: GRACE, ..Step::probed(command) }
    }

    /// Node on what `tool` has compiled into `output`, which need not be within the project.
    pub fn node(&self, tool: &str, output: &Path) -> Command {
        let mut command = self.job.suite.command("node");
        let inherited = self.job.suite.variable("NODE_PATH").map(PathBuf::from);
        command.env("NODE_PATH", joined(&self.node_modules().chain(inherited).collect::<Vec<_>>()));
        command.arg(self.probe.join("compiled.cjs")).arg(tool).arg(output);
        command
    }

    /// Passes on a compiler's warnings and errors.
    pub fn show(&self, text: &str) {
        if !text.trim().is_empty() {
            self.job.emit(Output { stream: Stream::Stderr, text: text.into(), ..Output::default() });
        }
    }
}

/// Makes a folder for a compiler's output, and keeps other runs out of it until the file is dropped.
pub fn claim(output: &Path) -> Result<File> {
    let lock = || {
        std::fs::create_dir_all(output)?;
        // The output is CommonJS, whatever a package.json further up says.
        std::fs::write(output.join("package.json"), "{}")?;
        let file = File::create(output.join("lock"))?;
        file.lock().map(|()| file)
    };
    lock().with_context(|| format!("cannot write to {}", output.display()))
}
