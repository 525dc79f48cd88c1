//! What Cargo builds tests from, as `cargo metadata` and its build messages describe it.

use super::invocation::Invocation;
use super::manifest::Manifest;
use super::{listing, source};
use anyhow::{Context, Result};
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
    /// Its flags also choose another package's target.
    pub has_namesake: bool,
}

#[derive(Deserialize)]
struct Described {
    kind: Vec<String>,
    name: String,
    src_path: PathBuf,
    test: bool,
    doctest: bool,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

impl Target {
    fn new(manifest: &Manifest, folder: &Path, described: &Described) -> Self {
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
            has_namesake: false,
        }
    }

    fn doctests(&self) -> Self {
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
    fn tree(&self) -> &Path {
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
    pub fn take(&mut self, line: &str) -> bool {
        #[derive(Deserialize)]
        struct Artifact {
            manifest_path: PathBuf,
            target: Described,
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
    pub fn claim(&mut self, path: &str) -> Option<Target> {
        self.binaries.remove(path.rsplit('/').next()?)
    }
}

/// The targets that `cargo test` would run and that may hold a selected test.
pub fn wanted(cargo: &Invocation) -> Result<Vec<Target>> {
    let selector = &cargo.job.selector;
    let (mut targets, needs_features) = declared(cargo)?;
    let roots: Vec<PathBuf> = targets.iter().map(|target| target.source.clone()).collect();
    targets.retain(|target| {
        let may_hold = |path: &&Path| {
            path.starts_with(target.tree())
                && (*path == target.source || !roots.iter().any(|root| root == path))
        };
        let paths: Vec<&Path> = selector.paths().filter(may_hold).collect();
        let places = paths.iter().copied().chain([&*target.source]);
        // Listing doctests takes a run of rustdoc.
        let has_tests = || match paths.is_empty() {
            _ if !target.is_doc() => true,
            true => source::may_have_doctests(target.tree()),
            false => paths.iter().any(|path| source::may_have_doctests(path)),
        };
        places.filter(|place| selector.wants_namespace(&target.ns(), Some(place))).count() > 0 && has_tests()
    });
    if cargo.targets.contains(&"--doc") {
        targets.retain(Target::is_doc);
    } else if cargo.chooses_packages()
        // A whole run also builds the examples.
        || selector.wants_everything() && !cargo.job.query.list
        || !cargo.targets.is_empty()
        || targets.iter().any(|target| needs_features.contains(&target.ns()))
    {
        // Only Cargo knows what the user's flags and features leave of them.
        let built = listing::built(cargo)?;
        let is_tested = |target: &Target| built.binaries.values().any(|one| one.ns() == target.ns());
        let is_documented = |target: &Target| {
            cargo.targets.is_empty() && built.libraries.iter().any(|one| one.ns() == target.ns())
        };
        targets.retain(|target| is_tested(target) || is_documented(target));
    }
    Ok(targets)
}

/// The targets of the packages under test, and the namespaces of those that require features.
fn declared(cargo: &Invocation) -> Result<(Vec<Target>, Vec<String>)> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
        workspace_default_members: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Package {
        id: String,
        manifest_path: PathBuf,
        targets: Vec<Described>,
    }
    let mut command = cargo.cargo()?;
    command.args(["metadata", "--no-deps", "--format-version=1", "--color=never"]);
    let reply = cargo.job.ask(command)?;
    if !reply.end.succeeded() {
        cargo.job.emit(listing::build_error(&reply.stderr, &cargo.job.suite.root));
        return Ok(Default::default());
    }
    let metadata: Metadata =
        serde_json::from_str(&reply.stdout).context("cannot read what `cargo metadata` printed")?;
    let (mut targets, mut needs_features) = (Vec::new(), Vec::new());
    let takes_any = cargo.takes_workspace || cargo.chooses_packages();
    for package in
        metadata.packages.iter().filter(|it| takes_any || metadata.workspace_default_members.contains(&it.id))
    {
        let folder = package.manifest_path.parent().context("a manifest has no folder")?;
        let manifest = Manifest::read(folder);
        for described in &package.targets {
            let target = Target::new(&manifest, folder, described);
            needs_features.extend((!described.required_features.is_empty()).then(|| target.ns()));
            let doctests = described.doctest.then(|| target.doctests());
            let is_built = described.test || !cargo.targets.is_empty() && described.kind != ["custom-build"];
            targets.extend(is_built.then_some(target).into_iter().chain(doctests));
        }
    }
    for at in 0..targets.len() {
        targets[at].has_namesake = !targets[at].has_harness
            && targets.iter().filter(|other| other.flags() == targets[at].flags()).count() > 1;
    }
    Ok((targets, needs_features))
}
