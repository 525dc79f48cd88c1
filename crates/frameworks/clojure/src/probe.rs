//! The probe: how it gets into a JVM, and what it is told first.

use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::{LIMITS, Suite, install_probe, probe_files};
use serde::Serialize;
use std::path::PathBuf;
use std::process::Command;

pub const FILES: &[(&str, &str)] = probe_files!(
    "verdikt/boot.clj" "verdikt/channel.clj" "verdikt/cognitect.clj" "verdikt/compiled.clj"
    "verdikt/failure.clj" "verdikt/kaocha.clj" "verdikt/live.clj"
    "verdikt/launch.clj" "verdikt/packing.clj" "verdikt/probe.clj" "verdikt/record.clj" "verdikt/rehearsal.clj"
    "verdikt/sample.clj" "verdikt/tasks.clj" "verdikt/training.clj" "verdikt/value.clj" "verdikt/watch.clj"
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

#[derive(Clone, Default, Serialize)]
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
    /// A file for the list of those that it does load.
    pub load_order: Option<PathBuf>,
}

impl Settings {
    /// One line of EDN, in which a string, a boolean or a list of strings is written as in JSON.
    pub fn line(&self) -> String {
        let entries = |json: serde_json::Value| -> String {
            let given = json.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
            given.map(|(key, value)| format!(":{key} {value} ")).collect()
        };
        format!("{{{}:limits {{{}}}}}", entries(serde_json::json!(self)), entries(serde_json::json!(LIMITS)))
    }
}
