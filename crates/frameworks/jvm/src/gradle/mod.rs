//! Gradle: one suite for each build. See docs/gradle.md.
//!
//! An init script tells the test tasks' settings, narrows the tasks, and records their results. A
//! listener in the test JVM tells which test is under way.

mod build;
mod console;
mod errors;
mod task;

use crate::source::{self, LANGUAGES};
use anyhow::Result;
use engine::files::own_files;
use engine::{Adapter, Conventions, Description, Drivers, Folder, Job, Suite, Unit};
use std::path::{Path, PathBuf};

pub const ADAPTERS: &[&dyn Adapter] = &[&Gradle];

pub const CONVENTIONS: Conventions = Conventions {
    markers: &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
    generated: &[".gradle", ".kotlin"],
    build_folder: Some("build"),
    settings: &[TASKS],
    daemons: &[
        "org.gradle.launcher.daemon.bootstrap.GradleDaemon",
        "Gradle Worker Daemon",
        "KotlinCompileDaemon",
    ],
    ..Conventions::NONE
};

/// These mark the top of a build.
const SETTINGS_FILES: &[&str] = CONVENTIONS.markers.split_at(2).0;
/// The key of a `[[suite]]` that replaces the task `test`.
const TASKS: &str = "tasks";

struct Gradle;

impl Adapter for Gradle {
    fn describe(&self) -> Description {
        Description {
            name: "gradle",
            extensions: LANGUAGES,
            unit: Unit::Namespace,
            has_subtests: true,
            is_parallel: true,
            ..Description::default()
        }
    }

    /// Many builds have no tests, such as one of build logic or the Android shell of an app.
    fn detect(&self, folder: &Folder) -> bool {
        CONVENTIONS.markers.iter().any(|name| folder.has(name)) && test_files(&folder.path).next().is_some()
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        let is_of_another_build =
            |folder: &Path| has_any(folder, SETTINGS_FILES) || folder.ends_with("buildSrc");
        has_any(inner, CONVENTIONS.markers)
            && !inner.ancestors().take_while(|folder| *folder != outer).any(is_of_another_build)
    }

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        Ok(vec![Box::new(build::Build::new(job))])
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        Vec::from_iter(Some(top_of(&suite.root).into()).filter(|top| *top != suite.root))
    }
}

fn has_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).exists())
}

/// The top of the build that a project is in.
fn top_of(project: &Path) -> &Path {
    project.ancestors().find(|folder| has_any(folder, SETTINGS_FILES)).unwrap_or(project)
}

/// The sources that are named or placed as tests are.
fn test_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    own_files(root, SETTINGS_FILES).filter(move |file| {
        let path = file.strip_prefix(root).unwrap_or(file).to_string_lossy();
        source::is_source(file) && ["test", "Test", "Spec."].iter().any(|word| path.contains(word))
    })
}
