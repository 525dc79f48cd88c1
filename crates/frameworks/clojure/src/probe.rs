//! The probe: how it gets into a JVM, and what it is told first.

use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::stamp::Memo;
use engine::{LIMITS, Suite, install_probe, probe_files};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

/// For each file, the line after which a spare waits. It is the last line of a top-level form, or 0.
pub type Stops = BTreeMap<PathBuf, usize>;

pub const FILES: &[(&str, &str)] = probe_files!(
    "verdikt/boot.clj" "verdikt/channel.clj" "verdikt/cognitect.clj" "verdikt/failure.clj" "verdikt/kaocha.clj"
    "verdikt/launch.clj" "verdikt/loader.clj" "verdikt/packing.clj" "verdikt/probe.clj" "verdikt/record.clj"
    "verdikt/rehearsal.clj" "verdikt/sample.clj" "verdikt/tasks.clj" "verdikt/timing.clj" "verdikt/training.clj"
    "verdikt/live.clj" "verdikt/preload.clj" "verdikt/refer.clj" "verdikt/usage.clj" "verdikt/value.clj"
    "verdikt/cache/codec.clj" "verdikt/cache/compiler.clj" "verdikt/cache/facts.clj"
    "verdikt/cache/fingerprint.clj" "verdikt/cache/interpreted.clj" "verdikt/cache/replay.clj"
    "verdikt/cache/moving.clj" "verdikt/cache/tracing.clj"
    "verdikt/early/hooks.clj" "verdikt/early/notes.clj" "verdikt/early/spare.clj"
);

/// What clojure.main is given to start the probe from its sources.
pub const SCRIPT: &str = "@verdikt/boot.clj";

pub fn command(jvm: &Jvm, flags: &[String], classpath: &[PathBuf]) -> Result<Command> {
    let mut command = jvm.command(flags, &[classpath, &[install_probe(FILES)?]].concat());
    command.args(["clojure.main", SCRIPT]);
    Ok(command)
}

/// Lets any launcher's JVM find the probe.
pub fn add_to_launcher(launcher: &mut Command, suite: &Suite) -> Result<()> {
    let mut options = suite.variable("JAVA_TOOL_OPTIONS").unwrap_or_default();
    options.push(format!(" \"-Xbootclasspath/a:{}\"", install_probe(FILES)?.display()));
    launcher.env("JAVA_TOOL_OPTIONS", options);
    Ok(())
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    /// To load, in this order.
    pub namespaces: Vec<String>,
    /// Those among them that the user named.
    pub named: Vec<String>,
    pub fail_fast: bool,
    pub prelude: String,
    pub selector: Option<String>,
    /// The project's own, which is what its tests should see in `java.class.path`.
    pub classpath: Option<String>,
    /// The arguments with which to run Kaocha, in place of the namespaces.
    pub kaocha: Option<Vec<String>>,
    /// The aliases of deps.edn whose `:exec-args` are settings for Kaocha.
    pub exec_aliases: Vec<String>,
    /// All of the suite runs in this process, so a coverage threshold applies.
    pub whole: bool,
    /// Namespaces that Kaocha is not to load.
    pub skipped: Vec<String>,
    pub explain: bool,
    /// The probe is to tell what the tests have used.
    pub usage: Option<crate::usage::Shared>,
    /// The folder of compiled forms.
    pub cache: Option<PathBuf>,
    /// A file for the milliseconds that the tests take.
    pub time_file: Option<PathBuf>,
    /// Where a spare waits.
    pub stops: Stops,
    /// A spare waits before any of the project's code.
    pub avoids_project: bool,
}

impl Settings {
    /// One line of EDN.
    pub fn line(&self) -> String {
        let keyword = |key: &str| format!(":{key}");
        let (own, limits) = (entries(&json!(self), keyword), entries(&json!(LIMITS), keyword));
        format!("{{{own}:limits {{{limits}}}}}")
    }

    /// For a JVM that starts before its run. The file is named by what it holds.
    pub fn save(&self) -> Result<PathBuf> {
        let line = self.line();
        let file = Memo::new("plan", &line)?.0.with_extension("edn");
        engine::stamp::write_whole(&file, line)?;
        Ok(file)
    }
}

/// EDN writes a string, a number, a boolean or a list of those as JSON does. An inner map keeps its strings as keys.
fn entries(map: &Value, key: fn(&str) -> String) -> String {
    let entry = |(name, value): (&String, &Value)| match value {
        Value::Null => String::new(),
        Value::Object(_) => format!("{} {{{}}} ", key(name), entries(value, |name| json!(name).to_string())),
        _ => format!("{} {value} ", key(name)),
    };
    map.as_object().into_iter().flatten().map(entry).collect()
}
