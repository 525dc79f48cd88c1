//! The compiled probe and libraries of one classpath, and the JVM's archive of their classes.

use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::stamp::{Inputs, Memo, touch};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const PROBE: &str = "probe.jar";
pub const LIBRARIES: &str = "libraries.jar";
pub const ARCHIVE: &str = "classes.jsa";
pub const RESOURCES: &str = "resources.txt";
pub const MAIN_CLASS: &str = "verdikt.Main";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Build {
    pub folder: PathBuf,
    /// The libraries that were tried, whether or not they could be compiled.
    pub tried: BTreeSet<String>,
    /// Each namespace that is safe to load early, with some of those that it loads.
    pub requires: BTreeMap<String, Vec<String>>,
    /// The namespace behind each class, reader tag and kind of assertion.
    pub providers: BTreeMap<String, String>,
    /// What the libraries read as they were loaded, and the files of the build.
    pub inputs: Inputs,
    /// A folder of the project has a resource that a jar has too, so the classpath keeps its order.
    #[serde(skip)]
    pub is_ordered: bool,
}

/// The worst that the project's folders hide in its jars.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shadow {
    Nothing,
    Resource,
    Code,
}

impl Build {
    pub fn memo(jvm: &Jvm) -> Result<Memo> {
        Memo::new("build", (jvm.identity(), crate::probe::FILES))
    }

    /// The build for this JVM, if all that went into it is still the same.
    pub fn find(jvm: &Jvm) -> Option<Self> {
        let build: Self = Self::memo(jvm).ok()?.read()?;
        let shadow = shadow(jvm, &build.folder);
        touch(&build.folder);
        let is_usable = shadow < Shadow::Code && build.inputs.hold(&jvm.environment);
        is_usable.then_some(Self { is_ordered: shadow == Shadow::Resource, ..build })
    }

    /// An archive serves only the jars at the start of a classpath.
    pub fn classpath(&self, jvm: &Jvm) -> Vec<PathBuf> {
        let mut entries = jvm.classpath.clone();
        entries.sort_by_key(|entry| !self.is_ordered && !entry.is_file());
        let ours = [PROBE, LIBRARIES].map(|name| self.folder.join(name));
        ours.into_iter().filter(|jar| jar.exists()).chain(entries).collect()
    }

    pub fn command(&self, jvm: &Jvm, flags: &[String]) -> Command {
        let (archive, mut flags) = (self.folder.join(ARCHIVE), flags.to_vec());
        if !self.is_ordered && archive.exists() {
            flags.extend([format!("-XX:SharedArchiveFile={}", archive.display()), "-Xlog:cds*=off".into()]);
        }
        let mut command = jvm.command(&flags, &self.classpath(jvm));
        command.arg(MAIN_CLASS);
        command
    }
}

/// Looks only into folders whose names the jars have too.
pub fn shadow(jvm: &Jvm, build_folder: &Path) -> Shadow {
    let listing = std::fs::read_to_string(build_folder.join(RESOURCES)).unwrap_or_default();
    let with_parents =
        listing.lines().flat_map(|name| name.match_indices('/').map(|(at, _)| &name[..=at]).chain([name]));
    let names: HashSet<&str> = with_parents.collect();
    jvm.folders().map(|folder| shadow_below(folder, "", &names)).max().unwrap_or(Shadow::Nothing)
}

fn shadow_below(folder: &Path, prefix: &str, names: &HashSet<&str>) -> Shadow {
    let of = |entry: std::fs::DirEntry| {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        let has = |name: String| names.contains(name.as_str());
        match name.rsplit_once('.') {
            _ if has(format!("{name}/")) => shadow_below(&entry.path(), &format!("{name}/"), names),
            // Clojure merges all of these.
            Some(("data_readers", _)) => Shadow::Nothing,
            Some(("project", "clj")) => Shadow::Nothing,
            Some((stem, "clj" | "cljc")) if has(format!("{stem}.clj")) || has(format!("{stem}.cljc")) => {
                Shadow::Code
            }
            Some((_, "class")) if has(format!("{prefix}*.class")) => Shadow::Code,
            _ if names.contains(name.as_str()) => Shadow::Resource,
            _ => Shadow::Nothing,
        }
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(of).max().unwrap_or(Shadow::Nothing)
}
