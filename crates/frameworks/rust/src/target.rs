//! What Cargo builds tests from, as `cargo metadata` and its build messages describe it.

use crate::manifest::Manifest;
use serde::Deserialize;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq)]
pub struct Target {
    pub package: String,
    /// The package's folder.
    pub folder: PathBuf,
    /// As Cargo's flag spells it: `lib`, `bin`, `test`, `example`, `bench` or `doc`.
    kind: &'static str,
    pub name: String,
    /// The root file of its crate.
    pub source: PathBuf,
    pub has_harness: bool,
    /// It has `harness = false`, and its flags also choose another package's target.
    pub has_ambiguous_flags: bool,
}

#[derive(Deserialize)]
pub struct CargoTarget {
    pub kind: Vec<String>,
    name: String,
    src_path: PathBuf,
    pub test: bool,
    pub doctest: bool,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
}

impl Target {
    pub fn new(manifest: &Manifest, folder: &Path, described: &CargoTarget) -> Self {
        let kinds = ["bin", "test", "example", "bench"];
        let kind =
            kinds.into_iter().find(|kind| described.kind.iter().any(|own| own == kind)).unwrap_or("lib");
        Self {
            package: manifest
                .get(&["package", "name"])
                .and_then(toml::Value::as_str)
                .unwrap_or_default()
                .into(),
            folder: folder.into(),
            kind,
            name: described.name.clone(),
            source: described.src_path.clone(),
            has_harness: manifest.has_harness(kind, &described.name),
            has_ambiguous_flags: false,
        }
    }

    pub fn doctests(&self) -> Self {
        Self { kind: "doc", has_harness: true, ..self.clone() }
    }

    pub fn is_doc(&self) -> bool {
        self.kind == "doc"
    }

    pub fn ns(&self) -> String {
        let Self { package, name, kind, .. } = self;
        match *kind {
            "lib" => package.clone(),
            "doc" => format!("{package} (doc)"),
            "test" => format!("{package}::{name}"),
            _ => format!("{package}::{kind}/{name}"),
        }
    }

    pub fn flags(&self) -> Vec<&str> {
        match self.kind {
            "lib" => vec!["--lib"],
            "doc" => vec!["--doc"],
            "bin" => vec!["--bin", &self.name],
            "test" => vec!["--test", &self.name],
            "bench" => vec!["--bench", &self.name],
            _ => vec!["--example", &self.name],
        }
    }

    /// The folder of its modules.
    pub fn module_folder(&self) -> &Path {
        self.source.parent().unwrap_or(&self.folder)
    }
}

/// The test binaries and documented libraries that Cargo has reported so far.
#[derive(Default)]
pub struct Built {
    /// By the name of the executable.
    pub binaries: HashMap<String, Target>,
    pub libraries: Vec<Target>,
    pub is_finished: bool,
    manifests: HashMap<PathBuf, Manifest>,
}

impl Built {
    /// Returns whether the line is one of Cargo's JSON messages.
    pub fn read(&mut self, line: &str) -> bool {
        #[derive(Deserialize)]
        struct Artifact {
            manifest_path: PathBuf,
            target: CargoTarget,
            profile: Profile,
            executable: Option<PathBuf>,
        }
        #[derive(Deserialize)]
        struct Profile {
            test: bool,
        }
        let Some(message) = line.strip_prefix("{\"reason\":").filter(|_| !self.is_finished) else {
            return false;
        };
        self.is_finished = message.starts_with("\"build-finished\"");
        let is_local = message.contains("path+file://");
        let Some(artifact) = is_local.then(|| serde_json::from_str::<Artifact>(line).ok()).flatten() else {
            return true;
        };
        let folder = artifact.manifest_path.parent().unwrap_or(&artifact.manifest_path);
        let manifest = self.manifests.entry(folder.into()).or_insert_with(|| Manifest::read(folder));
        let target = Target::new(manifest, folder, &artifact.target);
        if artifact.target.doctest && !self.libraries.contains(&target.doctests()) {
            self.libraries.push(target.doctests());
        }
        if let Some(name) =
            artifact.executable.as_deref().and_then(Path::file_name).filter(|_| artifact.profile.test)
        {
            self.binaries.insert(name.to_string_lossy().into(), target);
        }
        true
    }

    /// The target of the executable at the end of this path, the first time that it is asked for.
    pub fn take_binary(&mut self, path: &str) -> Option<Target> {
        self.binaries.remove(path.rsplit('/').next()?)
    }
}
