//! Makes a [`Build`], in JVMs that load nothing of the project.

use super::build::{ARCHIVE, Build, LIBRARIES, MAIN_CLASS, PROBE, RESOURCES, Shadow, shadow};
use crate::probe;
use anyhow::{Result, ensure};
use clojure_tools::jvm::Jvm;
use engine::stamp::{Input, Inputs, Memo};
use host::os;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

/// How often to start over without the libraries that proved unfit, before giving up on all.
const MOST_ROUNDS: usize = 6;
/// A library may hang as it loads.
const LONGEST_STEP: Duration = Duration::from_secs(600);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Report {
    libraries: Vec<Library>,
    /// By kind of access.
    inputs: BTreeMap<String, Vec<String>>,
    requires: BTreeMap<String, Vec<String>>,
    providers: BTreeMap<String, String>,
}

#[derive(Deserialize, PartialEq)]
struct Library {
    name: String,
    sound: bool,
    fingerprint: String,
}

pub fn train(jvm: &Jvm, libraries: Vec<String>) -> Result<()> {
    let (started, memo) = (SystemTime::now(), Build::memo(jvm)?);
    let draft = tempfile::Builder::new().prefix("classes-").tempdir_in(Memo::folder()?)?;
    let folder = draft.path();
    pack_probe(jvm, folder)?;
    let shadow = shadow(jvm, folder);
    let build = Build { folder: folder.into(), is_ordered: shadow > Shadow::Nothing, ..Build::default() };
    let (mut fit, mut read) = (libraries.clone(), BTreeSet::new());
    let mut round = 0;
    let report = loop {
        round += 1;
        fit.retain(|_| round <= MOST_ROUNDS && shadow < Shadow::Code);
        let compiled = compile(jvm, folder, &fit).unwrap_or_default();
        read.extend(inputs(jvm, &compiled));
        let count = fit.len();
        fit.retain(|name| compiled.libraries.iter().any(|one| one.name == *name && one.sound));
        if fit.len() < count {
            continue;
        }
        let checked = check(jvm, &build, &fit)?;
        // The fingerprint of each library covers those before it, so only the first to differ is known to.
        match compiled.libraries.iter().zip(&checked.libraries).position(|(first, again)| first != again) {
            Some(unfit) => _ = fit.remove(unfit),
            None => break compiled,
        }
    };
    let read = Inputs::now(read.into_iter().collect(), &jvm.environment);
    ensure!(!read.changed_since(started), "a file changed while it was being read");
    let own = [PROBE, LIBRARIES, ARCHIVE, RESOURCES].map(|name| Input::Stamp(folder.join(name)));
    let Report { mut requires, providers, .. } = report;
    fit.into_iter().for_each(|name| _ = requires.entry(name).or_default());
    let inputs = Inputs::now([read.into_list(), own.into()].concat(), &jvm.environment);
    memo.write(&Build { tried: libraries.into_iter().collect(), requires, providers, inputs, ..build });
    _ = draft.keep();
    Ok(())
}

fn pack_probe(jvm: &Jvm, folder: &Path) -> Result<()> {
    let jars: Vec<PathBuf> = jvm.classpath.iter().filter(|entry| entry.is_file()).cloned().collect();
    run(probe::command(jvm, &jvm.flags_for_a_short_run(), &jars)?.arg("pack").arg(folder).args(&jars))?;
    Ok(fs::remove_dir_all(folder.join("probe"))?)
}

fn compile(jvm: &Jvm, folder: &Path, libraries: &[String]) -> Result<Report> {
    _ = fs::remove_file(folder.join(LIBRARIES));
    ensure!(!libraries.is_empty(), "there is nothing to compile");
    let agent = folder.join("agent.jar").display().to_string();
    let flags = [
        jvm.flags_for_a_short_run(),
        vec![format!("-javaagent:{agent}"), format!("-Xbootclasspath/a:{agent}")],
    ];
    let mut command =
        jvm.command(&flags.concat(), &[&[folder.join(PROBE)], jvm.classpath.as_slice()].concat());
    let result = run(command.args([MAIN_CLASS, "compile-libraries"]).arg(folder).args(libraries));
    _ = fs::remove_dir_all(folder.join("libraries"));
    result.and_then(|()| report(&folder.join("compiled.json")))
}

/// Loads what was compiled. The JVM writes its archive on the way out, if it can.
fn check(jvm: &Jvm, build: &Build, libraries: &[String]) -> Result<Report> {
    let (archive, mut flags) = (build.folder.join(ARCHIVE), jvm.flags_for_a_short_run());
    _ = fs::remove_file(&archive);
    if !build.is_ordered {
        flags.extend([
            "-XX:+IgnoreUnrecognizedVMOptions".into(),
            format!("-XX:ArchiveClassesAtExit={}", archive.display()),
        ]);
    }
    let mut command = jvm.command(&flags, &build.classpath(jvm));
    if run(command.args([MAIN_CLASS, "check-libraries"]).arg(&build.folder).args(libraries)).is_err() {
        _ = fs::remove_file(&archive);
    }
    report(&build.folder.join("checked.json"))
}

fn report(file: &Path) -> Result<Report> {
    let report = serde_json::from_slice(&fs::read(file)?)?;
    fs::remove_file(file)?;
    Ok(report)
}

fn run(command: &mut Command) -> Result<()> {
    let mut child = os::in_the_background(command).stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    let deadline = Instant::now() + LONGEST_STEP;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
    _ = child.kill();
    ensure!(child.wait()?.success(), "the JVM failed");
    Ok(())
}

/// What a report says was read, without what the JVM's identity covers already.
fn inputs(jvm: &Jvm, report: &Report) -> Vec<Input> {
    let subjects = |kind: &str| report.inputs.get(kind).into_iter().flatten();
    let is_covered = |path: &PathBuf| {
        jvm.classpath.contains(path) && path.is_file()
            || ["/dev", "/proc", "/sys"].iter().any(|top| path.starts_with(top))
    };
    let paths = |kind| subjects(kind).map(|path| jvm.root.join(path)).filter(|path| !is_covered(path));
    // Of the many files that were looked for in a missing folder, the folder is enough.
    let topmost_missing =
        |path: PathBuf| path.ancestors().take_while(|above| !above.exists()).last().unwrap_or(&path).into();
    let files =
        paths("stamp").map(topmost_missing).map(Input::Stamp).chain(paths("listing").map(Input::Listing));
    let variables = subjects("variable").cloned().map(Input::Variable);
    files.chain(variables).chain(subjects("environment").map(|_| Input::Environment)).collect()
}
