//! The commands that start Maven.

use super::module::Module;
use super::patterns::Selection;
use crate::{probe, tool};
use anyhow::Result;
use engine::{Job, text_of};
use host::project;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

const EXTENSION: &[(&str, &str)] = engine::probe_files!(
    "maven/VerdiktMaven.java"
    "maven/VerdiktModule.java"
    "maven/VerdiktModules.java"
    "maven/VerdiktSurefire.java"
    "maven/META-INF/plexus/components.xml"
);
const EXTENSIONS_OPTION: &str = "-Dmaven.ext.class.path=";
/// With these, the user has chosen the modules.
const MODULE_OPTIONS: &[&str] = &["-pl", "--projects", "-rf", "--resume-from"];
/// Linux takes no more than 128 KiB in one argument.
const LONGEST_ARGUMENT: usize = 100 << 10;

pub struct Mvn<'a> {
    job: &'a Job<'a>,
    /// Its folder, unless it cannot be compiled.
    probe: OnceLock<Option<PathBuf>>,
}

impl<'a> Mvn<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, probe: OnceLock::new() }
    }

    /// Makes the extension print the settings, and end the build before it begins.
    pub fn describe(&self) -> Option<Command> {
        self.probe()?;
        let mut command = self.command();
        command.arg("-Dverdikt.describe").args(self.job.args()).arg("validate");
        Some(command)
    }

    /// Runs the selection, or everything. `folder` is for the files that the probe shares with us.
    pub fn test(&self, modules: &[Module], selection: Option<&Selection>, folder: &Path) -> Result<Command> {
        let (job, mut command) = (self.job, self.command());
        command
            .args(["--fail-at-end", "-DtrimStackTrace=false"])
            .arg(format!("-Dverdikt.run={}", folder.display()));
        command.args(job.timeout.map(|seconds| format!("-Dverdikt.timeout={seconds}")));
        command.args(job.jobs.filter(|_| modules.len() > 1).map(|jobs| format!("--threads={jobs}")));
        if let Some(selection) = selection {
            std::fs::write(folder.join("tests"), lines(modules, selection))?;
            self.narrow(&mut command, modules, selection);
        }
        command.args(job.args()).arg("test");
        Ok(command)
    }

    /// The files from which Maven takes default options.
    pub fn config_files(&self) -> Vec<PathBuf> {
        let root = &self.job.suite.root;
        let top = root.ancestors().find(|folder| folder.join(".mvn").is_dir()).unwrap_or(root);
        ["maven.config", "jvm.config"].map(|name| top.join(".mvn").join(name)).into()
    }

    fn narrow(&self, command: &mut Command, modules: &[Module], selection: &Selection) {
        // This serves a Maven that does not load the extension.
        let patterns = Vec::from_iter(selection.0.values().flatten().cloned()).join(",");
        command.args((patterns.len() < LONGEST_ARGUMENT).then(|| format!("-Dtest={patterns}")));
        command.args(["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]);
        // Coverage of some tests says nothing of a threshold for all.
        command.arg("-Djacoco.haltOnFailure=false");
        let names_modules = |word: &String| MODULE_OPTIONS.iter().any(|option| word.starts_with(option));
        // An edit that no test has run must still compile.
        if modules.len() > 1 && !self.job.records && !self.own_options().iter().any(names_modules) {
            let root = &self.job.suite.root;
            let folders =
                BTreeSet::from_iter(selection.0.keys().map(|(folder, _)| project::relative(folder, root)));
            command.args([
                "-Dverdikt.narrowed",
                "--also-make",
                "--projects",
                &Vec::from_iter(folders).join(","),
            ]);
        }
    }

    fn command(&self) -> Command {
        let mut command = tool::launcher(self.job, "mvnw", "mvn", "MAVEN_OPTS");
        command.arg("--batch-mode");
        if let Some(probe) = self.probe() {
            let options = self.own_options();
            let own = options.iter().rev().find_map(|word| word.strip_prefix(EXTENSIONS_OPTION));
            let own = own.map_or(String::new(), |paths| format!("{paths}:"));
            command.arg(format!("{EXTENSIONS_OPTION}{own}{}", probe.join("maven").display()));
            command.arg(format!("-Dverdikt.listeners={}", probe.join("listeners").display()));
        }
        command
    }

    /// What Maven is given besides our options.
    fn own_options(&self) -> Vec<String> {
        let suite = self.job.suite;
        let variables = ["MAVEN_OPTS", "MAVEN_ARGS"]
            .into_iter()
            .filter_map(|name| suite.variable(name)?.into_string().ok());
        let texts: Vec<String> =
            self.config_files().iter().map(|file| text_of(file)).chain(variables).collect();
        let words = texts.iter().flat_map(|text| text.split_whitespace()).map(String::from);
        words.chain(suite.config.command.iter().chain(self.job.args()).cloned()).collect()
    }

    fn probe(&self) -> Option<&PathBuf> {
        let compile = || {
            let note = |error| self.job.note(format!("Maven runs without verdikt's extension: {error:#}"));
            probe::compiled(self.job, &[probe::LISTENERS, EXTENSION].concat()).map_err(note).ok()
        };
        self.probe.get_or_init(compile).as_ref()
    }
}

/// For the extension: a line for each execution, with no patterns if it is to be skipped.
fn lines(modules: &[Module], selection: &Selection) -> String {
    let mut text = String::new();
    for Module { folder, executions, .. } in modules {
        for id in executions.iter().map(|execution| execution.id.as_str()) {
            let patterns =
                selection.0.get(&(folder.as_path(), id)).map_or(String::new(), |all| all.join(","));
            text += &format!("{}\t{id}\t{patterns}\n", folder.display());
        }
    }
    text
}
