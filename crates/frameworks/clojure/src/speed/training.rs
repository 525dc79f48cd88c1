//! Fills a [`Build`], in JVMs that can change nothing else.

use super::build::{ARCHIVE, Build, MAP_IN_PLACE};
use super::preparation::LastRun;
use super::recipe::Recipe;
use crate::probe::{self, Settings};
use anyhow::{Context, Result, ensure};
use clojure_tools::jvm::Jvm;
use engine::stamp::{Memo, digest};
use host::os;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, UNIX_EPOCH};

/// Code may hang as it loads, above all when it is refused a connection.
const LONGEST_STEP: Duration = Duration::from_secs(300);

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// A digest of the project's sources, and of each selection that was loaded from those.
    sources: String,
    selections: Vec<String>,
    /// What the JVM checks an archive against, and the size of the compiled forms when it was made.
    archived: Option<(String, u64)>,
}

/// Compiles what the last run loaded, and the first time all of the suite. `sources` stands for the project's text.
pub fn train(last: &LastRun, sources: &str) -> Result<()> {
    let LastRun { jvm, settings, every, .. } = last;
    let folder = Build::folder_for(jvm)?;
    let lock = File::create(os::runtime_dir()?.join(format!("training-{}", &digest(&folder)[..2])))?;
    lock.lock()?;
    ensure!(jvm.root.is_dir(), "the project has gone");
    let build = Build::find(jvm).map_or_else(|| pack_probe(jvm, &folder), Ok)?;
    let memo = Memo(folder.join("progress.json"));
    let mut progress: Progress = memo.read().unwrap_or_default();
    if progress.sources != sources {
        progress = Progress { sources: sources.into(), selections: Vec::new(), ..progress };
    }
    let (selection, jars) = (digest(&settings.namespaces), as_the_jvm_checks(jvm, &build));
    let has_archive = progress.archived.as_ref().is_some_and(|(known, _)| *known == jars);
    if has_archive && progress.selections.contains(&selection) {
        return Ok(());
    }
    let mut plan = Settings { time_file: None, explain: false, ..settings.clone() };
    if !has_archive {
        let selected: HashSet<_> = settings.namespaces.iter().collect();
        plan.namespaces.extend(every.iter().filter(|ns| !selected.contains(ns)).cloned());
        plan.skipped.clear();
    }
    let trained =
        run(&mut Recipe { jvm, build: Some(&build), is_quick: true }.watched(&build, "train", &plan)?);
    let size = size_of_forms(&folder);
    if !has_archive || progress.archived.as_ref().is_some_and(|(_, then)| size > then * 2) {
        _ = archive(jvm, &build);
        progress.archived = Some((jars, size));
    }
    progress.selections.push(selection);
    memo.write(&progress);
    trained
}

fn pack_probe(jvm: &Jvm, folder: &Path) -> Result<Build> {
    let draft = tempfile::Builder::new().prefix("classes-").tempdir_in(Memo::folder()?)?;
    let jars: Vec<_> = jvm.jars().cloned().collect();
    run(probe::command(jvm, &jvm.flags_for_a_short_run(), &jars)?.arg("pack").arg(draft.path()).args(&jars))?;
    fs::remove_dir_all(draft.path().join("probe"))?;
    _ = fs::remove_dir_all(folder);
    fs::rename(draft.path(), folder)?;
    Build::find(jvm).context("a jar changed while the probe was compiled")
}

/// The JVM writes it on the way out, if it can. Those that have the old one mapped keep that.
fn archive(jvm: &Jvm, build: &Build) -> Result<()> {
    ensure!(!build.is_ordered, "no run could use it");
    let draft = build.folder.join("draft.jsa");
    let mut flags = jvm.flags_for_a_short_run();
    // A JDK that does not know these gets no archive.
    flags.extend(MAP_IN_PLACE.map(String::from));
    flags.push(format!("-XX:ArchiveClassesAtExit={}", draft.display()));
    run(build.command(jvm, &flags).arg("archive").arg(&build.folder))?;
    Ok(fs::rename(draft, build.folder.join(ARCHIVE))?)
}

/// The JVM passes over an archive if a jar has moved or has another time, as it may after a restore.
fn as_the_jvm_checks(jvm: &Jvm, build: &Build) -> String {
    let seconds = |jar: &Path| fs::metadata(jar).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok();
    let jars = build.classpath(jvm).into_iter().filter(|entry| entry.is_file());
    digest((
        build.is_ordered,
        jars.map(|jar| (seconds(&jar).map(|time| time.as_secs()), jar)).collect::<Vec<_>>(),
    ))
}

fn size_of_forms(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let forms = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "forms"));
    forms.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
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
