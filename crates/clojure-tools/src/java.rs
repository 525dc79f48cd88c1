//! Which `java` a suite gets, and in what environment.

use anyhow::{Context, Result};
use engine::Suite;
use engine::stamp::{Environment, stable_environment};
use std::ffi::OsString;
use std::path::PathBuf;

/// The one that the Clojure CLI and Leiningen would use.
pub fn find_java(suite: &Suite, named: Option<&str>) -> Result<PathBuf> {
    let find = |name: OsString| which::which_in(name, suite.variable("PATH"), &suite.root).ok();
    if let Some(name) =
        named.map(OsString::from).or_else(|| suite.variable("JAVA_CMD")).filter(|name| !name.is_empty())
    {
        return find(name.clone()).with_context(|| format!("there is no java at {}", name.display()));
    }
    let at_home = || find(PathBuf::from(suite.variable("JAVA_HOME")?).join("bin/java").into());
    find("java".into()).or_else(at_home).context("`java` is not on PATH: install a JDK, or set JAVA_HOME")
}

/// All the variables of the suite's JVMs.
pub fn environment(suite: &Suite) -> Environment {
    let mut all = stable_environment();
    all.insert("PWD".into(), suite.root.clone().into());
    all.extend(suite.config.env.iter().map(|(name, value)| (name.into(), value.into())));
    // Under the C locale, a JVM cannot open a file whose path is not ASCII.
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .find_map(|name| suite.variable(name).filter(|set| !set.is_empty()));
    if !suite.root.as_os_str().is_ascii() && locale.is_none_or(|name| name == "C" || name == "POSIX") {
        all.insert("LC_ALL".into(), "C.UTF-8".into());
    }
    all
}
