//! What the runner needs to know of a framework. docs/adding-a-framework.md is the guide.

use crate::engine::Job;
use crate::suite::{Folder, Suite};
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// `verdikt-runner --worker FRAMEWORK ARG…` calls [`Adapter::worker`].
pub const WORKER_FLAG: &str = "--worker";

/// An adapter describes commands and reads results. The [`Job`] spawns, times, stops and reports.
pub trait Adapter: Sync {
    fn traits(&self) -> Traits;

    /// Whether a suite has its root in this folder. Called for every folder of a project.
    fn detect(&self, folder: &Folder) -> bool;

    /// The tool that runs the tests of a folder in which nothing is detected, if it is a neighbour of this one.
    fn unsupported(&self, _folder: &Folder) -> Option<String> {
        None
    }

    /// Whether the suite at `outer` already runs the one detected at `inner`, further down.
    fn owns(&self, _outer: &Path, _inner: &Path) -> bool {
        false
    }

    /// Runs the tests that the job selects, or only plans them if the query says `list`.
    /// An error becomes a suite error, so it should say what is missing and how to get it.
    fn run(&self, job: &Job) -> Result<()>;

    /// For `--changed`: which of the suite's `files` each test namespace can reach.
    /// With `None`, any change selects the whole suite.
    fn graph(&self, _suite: &Suite, _files: &[PathBuf]) -> Option<Graph> {
        None
    }

    /// For `--changed`: folders and files outside its root that the suite reads. An adapter that
    /// cannot tell gives `discover::neighbours`.
    fn outside_inputs(&self, _suite: &Suite) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The body of a process of the adapter's own, started with [`Job::worker`].
    fn worker(&self, _args: &[String]) -> Result<ExitCode> {
        bail!("this framework has no worker")
    }

    /// `verdikt stop`: ends whatever the adapter keeps running between runs.
    fn stop(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// As `--framework` and `verdikt.toml` spell it.
    pub name: &'static str,
    /// A namespace is a file. It may be given as an absolute path, and is shown from the root.
    pub file_namespaces: bool,
    /// Those of its test files. A path argument that holds one selects the suite, even within
    /// the folder of a suite in another language.
    pub extensions: &'static [&'static str],
    pub grain: Grain,
    /// Frameworks that give way to this one when both are detected in one folder.
    pub replaces: &'static [&'static str],
}

impl Traits {
    pub fn is_in_language(&self, file: &Path) -> bool {
        file.extension().is_some_and(|own| self.extensions.iter().any(|one| own == *one))
    }
}

/// The smallest part of a suite that its adapter sees before running it, and so can shard by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grain {
    #[default]
    Test,
    Namespace,
    Suite,
}

/// Files are given by their position in the list that [`Adapter::graph`] received.
/// A change to a file that no namespace reaches selects the whole suite.
#[derive(Debug, Default)]
pub struct Graph {
    /// Every namespace that may hold tests, with its own files.
    pub namespaces: Vec<(String, Vec<usize>)>,
    /// `(a, b)`: loading `a` may load `b`.
    pub requires: Vec<(usize, usize)>,
}
