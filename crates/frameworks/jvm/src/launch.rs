//! The Maven command for a run.

use super::listener;
use super::pom::Module;
use super::select::Choice;
use crate::engine::Job;
use anyhow::Result;
use host::{project};
use protocol::{Note};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// Without `choices`, it runs everything.
pub fn command(
    job: &Job,
    modules: &[Module],
    choices: Option<&[Choice]>,
    listening: &Path,
) -> Result<Command> {
    let root = &job.suite.root;
    let mut command = launcher(job)?;
    // Maven's own JVM lives too briefly to repay the optimising compiler. Tests get their own.
    let has_options = job.suite.variable("MAVEN_OPTS").is_some();
    command.envs((!has_options).then_some(("MAVEN_OPTS", "-XX:TieredStopAtLevel=1")));
    command.args([
        "--batch-mode",
        "--fail-at-end",
        "-Dmaven.test.failure.ignore=true",
        "-DtrimStackTrace=false",
    ]);
    command.args(job.query.jobs.filter(|_| modules.len() > 1).map(|jobs| format!("--threads={jobs}")));
    if !modules.iter().any(|module| module.adds_to_classpath) {
        match listener::arguments(job, listening) {
            Ok(arguments) => _ = command.args(arguments),
            Err(error) => job.emit(Note::new(format!("only whole classes can be followed: {error:#}"))),
        }
    }
    if let Some(choices) = choices {
        command.arg(format!(
            "-Dtest={}",
            choices.iter().flat_map(Choice::patterns).collect::<Vec<_>>().join(",")
        ));
        command.args(["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]);
        let folders: BTreeSet<_> =
            choices.iter().map(|choice| project::relative(&choice.class.module, root)).collect();
        if modules.len() > 1 && !job.args().any(|arg| arg.starts_with("-pl") || arg.starts_with("--projects"))
        {
            command.args(["--also-make", "--projects", &Vec::from_iter(folders).join(",")]);
        }
    }
    command.args(job.args()).arg("test");
    Ok(command)
}

/// The configured command, the project's wrapper, or `mvn`.
fn launcher(job: &Job) -> Result<Command> {
    let wrapper = job.suite.root.ancestors().map(|folder| folder.join("mvnw")).find(|file| file.is_file());
    Ok(match (job.launcher()?, wrapper) {
        (Some(configured), _) => configured,
        (None, Some(wrapper)) if which::which(&wrapper).is_ok() => job.suite.command(wrapper),
        (None, Some(wrapper)) => {
            let mut shell = job.suite.command("sh");
            shell.arg(wrapper);
            shell
        }
        (None, None) => job.suite.command("mvn"),
    })
}
