//! project.clj, through a task of ours that runs in Leiningen.

use super::Project;
use anyhow::{Result, ensure};
use engine::Suite;
use engine::install_probe;
use engine::stamp::Input;
use std::path::PathBuf;
use std::process::Command;

pub const TASK: &[(&str, &str)] = engine::probe_files!("leiningen/verdikt.clj");

const VARIABLES: &[&str] =
    &["LEIN_HOME", "HOME", "JVM_OPTS", "JAVA_OPTS", "DEBUG", "http_proxy", "https_proxy"];

pub fn home(suite: &Suite) -> PathBuf {
    suite.variable("LEIN_HOME").map_or_else(|| super::home(suite).join(".lein"), PathBuf::from)
}

pub fn checkouts(suite: &Suite) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(suite.root.join("checkouts")).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn command(mut lein: Command, profiles: &[&str]) -> Result<Command> {
    if !profiles.is_empty() {
        lein.args(["with-profile", &format!("+{}", profiles.join(",+"))]);
    }
    lein.arg("verdikt").env("CLASSPATH", install_probe(TASK)?);
    Ok(lein)
}

pub fn understand(suite: &Suite, said: &str) -> Result<(Project, Vec<PathBuf>, Vec<Input>)> {
    let values = |field: &str| {
        let start = format!("verdikt {field} ");
        said.lines().filter_map(move |line| from_hex(line.split_once(&start)?.1))
    };
    let paths = |field| values(field).map(|path| path_clean::clean(suite.root.join(path)));
    let project = Project {
        java: values("java").next(),
        options: values("option").collect(),
        classpath: paths("classpath").collect(),
        test_paths: paths("test-path").collect(),
        prelude: values("prelude").collect::<Vec<_>>().join("\n"),
        selector: values("selector").next(),
        ..Project::default()
    };
    ensure!(!project.classpath.is_empty(), "lein gave no classpath");
    let mut definitions = vec!["/etc/leiningen/profiles.clj".into(), home(suite).join("profiles.clj")];
    definitions.extend(["project.clj", "profiles.clj", ".leinrc"].map(|name| suite.root.join(name)));
    definitions.extend(checkouts(suite).map(|folder| folder.join("project.clj")));
    let mut inputs = vec![
        Input::Listing(suite.root.join("checkouts")),
        Input::Tree(home(suite).join("profiles.d")),
        // The lein-environ plugin writes this anew for every task.
        Input::Contents(suite.root.join(".lein-env")),
    ];
    inputs.extend(VARIABLES.iter().map(|name| Input::Variable((*name).into())));
    inputs.extend(paths("input").map(Input::Tree));
    Ok((project, definitions, inputs))
}

fn from_hex(digits: &str) -> Option<String> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    String::from_utf8((0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?).ok()
}
