//! The caches of one JDK and set of jars: the compiled probe, the compiled forms, and the JVM's archive of classes.

use crate::probe;
use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::stamp::{Memo, digest, touch};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROBE: &str = "probe.jar";
const AGENT: &str = "agent.jar";
pub const ARCHIVE: &str = "classes.jsa";
/// Without these, the JVM maps the archive at a random address, and rewrites all of it as it starts.
pub const MAP_IN_PLACE: [&str; 3] =
    ["-XX:+UnlockDiagnosticVMOptions", "-XX:ArchiveRelocationMode=0", "-XX:-UnlockDiagnosticVMOptions"];
/// Lists what the jars hold.
const RESOURCES: &str = "resources.txt";

pub struct Build {
    pub folder: PathBuf,
    /// A folder of the project has a resource that a jar has too, so the classpath keeps its order.
    pub is_ordered: bool,
}

impl Build {
    /// It is named by contents alone, so that it serves on another machine.
    pub fn folder_for(jvm: &Jvm) -> Result<PathBuf> {
        Ok(Memo::folder()?.join(format!("classes-{}", digest((jvm.contents()?, probe::FILES)))))
    }

    pub fn find(jvm: &Jvm) -> Option<Self> {
        let folder = Self::folder_for(jvm).ok()?;
        let listing = std::fs::read_to_string(folder.join(RESOURCES)).ok()?;
        touch(&folder);
        let is_whole = [PROBE, AGENT].iter().all(|jar| folder.join(jar).is_file());
        is_whole.then(|| Self { is_ordered: hides_any(jvm, &listing), folder })
    }

    /// An archive serves only the jars at the start of a classpath.
    pub fn classpath(&self, jvm: &Jvm) -> Vec<PathBuf> {
        let mut entries = jvm.classpath.clone();
        entries.sort_by_key(|entry| !self.is_ordered && !entry.is_file());
        [vec![self.folder.join(PROBE)], entries].concat()
    }

    pub fn archive_flags(&self) -> Vec<String> {
        let archive = self.folder.join(ARCHIVE);
        let flags = [format!("-XX:SharedArchiveFile={}", archive.display()), "-Xlog:cds*=off".into()];
        let flags = flags.into_iter().chain(MAP_IN_PLACE.map(String::from));
        if !self.is_ordered && archive.exists() { flags.collect() } else { Vec::new() }
    }

    /// With this, the probe can see what its JVM reads and is about to change.
    pub fn agent_flag(&self) -> String {
        format!("-javaagent:{}", self.folder.join(AGENT).display())
    }

    /// Every JVM has the agent on its boot path, as an archive serves only the path that it was made with.
    pub fn command(&self, jvm: &Jvm, flags: &[String]) -> Command {
        let boot_path = format!("-Xbootclasspath/a:{}", self.folder.join(AGENT).display());
        let mut command = jvm.command(&[flags, &[boot_path]].concat(), &self.classpath(jvm));
        command.arg("verdikt.Main");
        command
    }
}

/// Whether the project's folders have any of the listed resources. It looks only into folders that the jars have too.
fn hides_any(jvm: &Jvm, listing: &str) -> bool {
    let with_parents =
        listing.lines().flat_map(|name| name.match_indices('/').map(|(at, _)| &name[..=at]).chain([name]));
    let names: HashSet<&str> = with_parents.collect();
    jvm.folders().any(|folder| hides_below(folder, "", &names))
}

fn hides_below(folder: &Path, prefix: &str, names: &HashSet<&str>) -> bool {
    std::fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        let has = |name: String| names.contains(name.as_str());
        match name.rsplit_once('.') {
            _ if has(format!("{name}/")) => hides_below(&entry.path(), &format!("{name}/"), names),
            // Clojure merges all data readers, and loads no project.clj.
            Some(("data_readers", _) | ("project", "clj")) => false,
            Some((_, "class")) => has(format!("{prefix}*.class")),
            _ => has(name),
        }
    })
}
