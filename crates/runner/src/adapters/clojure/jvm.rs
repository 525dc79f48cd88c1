//! How to start a project's JVM with the probe in it.

use super::project::Project;
use super::stamp::{Environment, variable};
use crate::engine::install_probe;
use crate::suite::Suite;
use anyhow::{Context, Result};
use protocol::{QUERY_VARIABLE, os};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

macro_rules! probe {
    ($($name:literal)*) => { &[$((concat!("verdikt/", $name, ".clj"), include_str!(concat!("probe/verdikt/", $name, ".clj")))),*] };
}

const PROBE: &[(&str, &str)] = probe!("boot" "channel" "failure" "probe" "record" "value");

/// Variables that differ from one command to the next and mean nothing to a test. No JVM gets them,
/// so that they cannot tell one that was started earlier from a fresh one.
const PASSING_VARIABLES: &[&str] = &[
    "_",
    "OLDPWD",
    "SHLVL",
    "HYPERFINE_ITERATION",
    "HYPERFINE_RANDOMIZED_ENVIRONMENT_OFFSET",
    QUERY_VARIABLE,
    os::RUN_MARKER,
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Jvm {
    pub java: PathBuf,
    pub root: PathBuf,
    /// The project's own.
    pub options: Vec<String>,
    pub classpath: Vec<PathBuf>,
    /// The folder of the probe's sources.
    pub probe: PathBuf,
    #[serde(skip)]
    pub environment: Environment,
}

impl Jvm {
    pub fn new(suite: &Suite, project: &Project) -> Result<Self> {
        Ok(Self {
            java: find_java(suite, project.java.as_deref())?,
            root: suite.root.clone(),
            options: project.options.clone(),
            classpath: project.classpath.clone(),
            probe: install_probe(PROBE)?,
            environment: environment(suite),
        })
    }

    /// `java` as far as its main class. The project's options come after `flags`, and so win.
    pub fn command(&self, flags: &[String], classpath: &[PathBuf]) -> Command {
        let mut command = Command::new(&self.java);
        command.current_dir(&self.root).env_clear().envs(&self.environment);
        command.args(flags).args(&self.options).arg("-classpath").arg(joined(classpath));
        command
    }

    /// Starts the probe from its sources.
    pub fn probed(&self, flags: &[String]) -> Command {
        let mut command =
            self.command(flags, &[self.classpath.as_slice(), std::slice::from_ref(&self.probe)].concat());
        command.args(["clojure.main", "@verdikt/boot.clj"]);
        command
    }
}

/// Lets any launcher's JVM find the probe.
pub fn offer_probe(launcher: &mut Command, suite: &Suite) -> Result<()> {
    let mut options = variable(suite, "JAVA_TOOL_OPTIONS").unwrap_or_default();
    options.push(format!(" \"-Xbootclasspath/a:{}\"", install_probe(PROBE)?.display()));
    launcher.env("JAVA_TOOL_OPTIONS", options);
    Ok(())
}

pub fn joined(classpath: &[PathBuf]) -> OsString {
    classpath.iter().map(|entry| entry.as_os_str()).collect::<Vec<_>>().join(":".as_ref())
}

/// The one that the Clojure CLI and Leiningen would use.
pub fn find_java(suite: &Suite, named: Option<&str>) -> Result<PathBuf> {
    let find = |name: OsString| which::which_in(name, variable(suite, "PATH"), &suite.root).ok();
    if let Some(name) =
        named.map(OsString::from).or_else(|| variable(suite, "JAVA_CMD")).filter(|name| !name.is_empty())
    {
        return find(name.clone()).with_context(|| format!("there is no java at {}", name.display()));
    }
    let at_home = || find(PathBuf::from(variable(suite, "JAVA_HOME")?).join("bin/java").into());
    find("java".into()).or_else(at_home).context("`java` is not on PATH: install a JDK, or set JAVA_HOME")
}

/// All the variables of the suite's JVMs.
pub fn environment(suite: &Suite) -> Environment {
    let mut all: Environment = std::env::vars_os().collect();
    all.retain(|name, _| !PASSING_VARIABLES.iter().any(|passing| name == passing));
    all.insert("PWD".into(), suite.root.clone().into());
    all.extend(suite.config.env.iter().map(|(name, value)| (name.into(), value.into())));
    // Under the C locale, a JVM cannot open a file whose path is not ASCII.
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .find_map(|name| variable(suite, name).filter(|set| !set.is_empty()));
    if !suite.root.as_os_str().is_ascii() && locale.is_none_or(|name| name == "C" || name == "POSIX") {
        all.insert("LC_ALL".into(), "C.UTF-8".into());
    }
    all
}
