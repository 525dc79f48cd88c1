//! A workspace's targets, from `cargo metadata`, and which of them a path argument may concern.

use crate::build_error::build_error;
use crate::invocation::Invocation;
use crate::manifest::Manifest;
use crate::target::{CargoTarget, Target};
use anyhow::{Context, Result};
use engine::{Namespace, text_of};
use host::project;
use serde::Deserialize;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Workspace {
    /// Those of the packages under test.
    pub targets: Vec<Target>,
    /// The namespaces of those that have `required-features`.
    pub need_features: Vec<String>,
    /// `cargo test` builds a target that it does not run, such as an example.
    pub has_untested: bool,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    manifest_path: PathBuf,
    targets: Vec<CargoTarget>,
}

impl Workspace {
    /// A broken manifest is reported, and gives a workspace without targets.
    pub fn read(cargo: &Invocation) -> Result<Self> {
        let (mut command, mut workspace) = (cargo.cargo(), Self::default());
        command.args(["metadata", "--no-deps", "--format-version=1", "--color=never"]);
        let reply = cargo.job.ask(command)?;
        if !reply.end.succeeded() {
            cargo.job.report(build_error(&reply.stderr, &cargo.job.suite.root));
            return Ok(workspace);
        }
        let Metadata { packages, workspace_default_members } =
            serde_json::from_str(&reply.stdout).context("cannot read what `cargo metadata` printed")?;
        let takes_any = cargo.takes_workspace || cargo.chooses_packages();
        for package in packages.iter().filter(|it| takes_any || workspace_default_members.contains(&it.id)) {
            let folder = package.manifest_path.parent().context("a manifest has no folder")?;
            let manifest = Manifest::read(folder);
            for described in package.targets.iter().filter(|it| it.kind != ["custom-build"]) {
                let target = Target::new(&manifest, folder, described);
                workspace
                    .need_features
                    .extend((!described.required_features.is_empty()).then(|| target.ns()));
                workspace.has_untested |= !described.test && described.kind != ["bench"];
                let doctests = described.doctest.then(|| target.doctests());
                let is_run = described.test || !cargo.targets.is_empty();
                workspace.targets.extend(is_run.then_some(target).into_iter().chain(doctests));
            }
        }
        let targets = &mut workspace.targets;
        for at in 0..targets.len() {
            targets[at].has_ambiguous_flags = !targets[at].has_harness
                && targets.iter().filter(|other| other.flags() == targets[at].flags()).count() > 1;
        }
        Ok(workspace)
    }

    /// One for each target. Its places are its root file, and those of the `paths` that may hold its modules.
    pub fn namespaces(&self, paths: &[&Path]) -> Vec<Namespace> {
        let mut outside_files: HashMap<&Path, Vec<PathBuf>> = HashMap::new();
        let mut namespaces = Vec::new();
        for target in &self.targets {
            let mut namespace = Namespace::new(target.ns(), &target.source);
            for &path in paths.iter().filter(|path| self.targets.iter().all(|it| it.source != **path)) {
                let is_in_tree = |target: &Target| path.starts_with(target.module_folder());
                // Other packages' sources are searched only for a file that nothing else explains.
                let may_include = path.starts_with(&target.folder) || !self.targets.iter().any(is_in_tree);
                let mut is_included = || {
                    let places = outside_files
                        .entry(target.module_folder())
                        .or_insert_with(|| named_by_path(target.module_folder()));
                    places.iter().any(|place| path.starts_with(place) || place.starts_with(path))
                };
                namespace
                    .places
                    .extend((is_in_tree(target) || may_include && is_included()).then(|| path.into()));
            }
            namespaces.push(namespace);
        }
        namespaces
    }
}

/// What the sources in a folder bring in from outside it: the folders of `#[path]` modules, and included files.
fn named_by_path(tree: &Path) -> Vec<PathBuf> {
    let mut places = Vec::new();
    for file in project::files(tree, None, Vec::new()).filter(|file| file.extension() == Some("rs".as_ref()))
    {
        for line in text_of(&file).lines() {
            let is_module = line.contains("#[") && line.contains("path");
            let literals =
                line.split('"').skip(1).step_by(2).filter(|_| is_module || line.contains("include"));
            for literal in literals.filter(|literal| literal.contains("..")) {
                let named = path_clean::clean(file.with_file_name(literal));
                places.push(if is_module && named.is_file() { named.with_file_name("") } else { named });
            }
        }
    }
    places
}
