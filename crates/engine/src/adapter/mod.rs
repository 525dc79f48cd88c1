//! The interface between the engine and a framework.
//!
//! An [`Adapter`] finds suites, and opens a [`Driver`] for each run of one. A driver lists what there
//! is, and turns [`Work`] into a [`Launch`]. It never sees the query, and starts no test itself.

mod decoder;
pub mod files;
mod job;
mod launch;
mod listing;
mod message;
mod probe;
mod remembered;
mod reports;
mod step;
mod suite;
mod used;
mod work;

pub use decoder::Decoder;
pub use files::{Folder, text_of};
pub use host::conventions::{Conventions, Flag};
pub(crate) use job::DryRun;
pub use job::{Job, Reply, Scope, WORKER_FLAG};
pub use launch::{Launch, Output};
pub use listing::{Certainty, Discovery, Listing, Listings, Namespace, Role};
pub use message::{Crash, Message, Offer, Phase};
pub(crate) use probe::is_probe_file;
pub use probe::{LIMITS, Limits, install_probe};
pub use protocol::WHOLE_SUITE;
pub(crate) use protocol::stands_for_namespace;
pub use remembered::Remembered;
pub use reports::Reports;
pub use step::Step;
pub use suite::{Suite, assign_prefixes};
pub use used::{Function, Observation, Outline, Used};
pub(crate) use work::is_within;
pub use work::{Fit, Part, Share, Subtest, Work};

use crate::spare::Spares;
use anyhow::{Result, bail};
use protocol::Test;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

pub trait Adapter: Sync {
    fn describe(&self) -> Description;

    /// Whether a suite has its root in this folder. Called for every folder of a project.
    fn detect(&self, _folder: &Folder) -> bool {
        false
    }

    /// The test files that alone make the folder a suite, if it shares its build file with another.
    /// There is no suite if `exclude` names them all.
    fn evidence(&self, _folder: &Folder) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the suite at `outer` already runs the one detected at `inner`, further down.
    fn owns(&self, _outer: &Path, _inner: &Path) -> bool {
        false
    }

    /// Whether a test file in the suite's language is written for a tool that this one does not run, and so
    /// needs another suite. `file` is relative to `root`.
    fn is_for_another_tool(&self, _root: &Path, _file: &Path) -> bool {
        false
    }

    /// Gets ready to run a suite. Most suites have one driver; one that runs its tests under several
    /// configurations has one for each, and they run in turn.
    ///
    /// An error, here or from a driver, becomes a suite error. It should say what is missing and how
    /// to get it.
    fn open<'a>(&self, job: &'a Job<'a>) -> Result<Drivers<'a>>;

    /// Where the project's own command runs more than the tool: the command for that part of it.
    /// Its last argument, such as a shell's text, names it in a failure.
    fn step(&self, _suite: &Suite, _step: Step) -> Option<Command> {
        None
    }

    /// For `--changed`: which of the suite's `files` each test namespace can reach.
    /// With `None`, any change selects the whole suite. Where tests are observed, only a comparison with a
    /// revision goes by it.
    fn graph(&self, _suite: &Suite, _files: &[PathBuf]) -> Option<Graph> {
        None
    }

    /// For `--changed`: folders and files outside its root that the suite's build names. The rest of its
    /// repository counts too, but is not given to [`Self::graph`] where it belongs to another suite.
    fn outside_inputs(&self, _suite: &Suite) -> Vec<PathBuf> {
        Vec::new()
    }

    /// For `--changed`: the functions in the text of a source file that tests have [`Used`]. With `None`, any
    /// edit of it selects all the tests that loaded it.
    fn outline(&self, _suite: &Suite, _file: &Path, _text: &str) -> Option<Outline> {
        None
    }

    /// With [`Description::builds_first`]: brings the compiled files that tests have [`Used`] up to date.
    /// After an error all tests run, and their launch is left to report it.
    fn build(&self, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Provides spares and fills caches, in the background process of [`Job::prepare_next_run`].
    fn prepare(&self, _data: &str, _spares: &mut Spares) -> Result<()> {
        Ok(())
    }

    /// The body of a process of the adapter's own, started with [`Job::worker`].
    fn worker(&self, _args: &[String]) -> Result<ExitCode> {
        bail!("this framework has no worker")
    }
}

pub type Drivers<'a> = Vec<Box<dyn Driver + 'a>>;

/// A test tool, set up for one suite.
pub trait Driver: Sync {
    fn discovery(&self) -> Discovery;

    /// The suite's namespaces, in the order in which the tool runs them.
    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(Vec::new())
    }

    /// The tests of these namespaces, where [`Discovery`] says that the driver lists them. It may be
    /// called without [`Self::namespaces`] first. A namespace that is left out is not run.
    fn tests(&self, _namespaces: &[&str]) -> Result<Vec<Listing>> {
        Ok(Vec::new())
    }

    /// Whether a listed test, or a subtest of one, may make a subtest whose name holds this text.
    fn may_have_subtest(&self, _test: &Test, _text: &str) -> bool {
        false
    }

    /// Splits work that one process cannot run.
    fn split(&self, work: Work) -> Vec<Work> {
        vec![work]
    }

    /// The process that runs the work, or `None` if there is nothing in it for this tool.
    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>>;

    /// Called when the processes for some work have ended, with the time that they took.
    fn after(&self, _work: &Work, _time: Duration) {}
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Description {
    /// As `--framework` and `verdikt.toml` spell it.
    pub name: &'static str,
    /// Those of its test files. A path argument that holds one selects the suite, even within
    /// the folder of a suite in another language.
    pub extensions: &'static [&'static str],
    /// Frameworks that give way to this one when both are detected in one folder.
    pub replaces: &'static [&'static str],
    /// A namespace is a file. It may be given as an absolute path, and is shown from the root.
    pub file_namespaces: bool,
    pub unit: Unit,
    /// A listed test may make subtests or cases as it runs: `VAR/NAME` or `VAR[NAME]`.
    pub has_subtests: bool,
    /// The tool takes `-j` itself, so the engine starts one process at a time.
    pub is_parallel: bool,
    /// The tool does not say which test is running. After a crash, each test without a result gets a
    /// process of its own, which shows the one at fault.
    pub hides_running_test: bool,
    /// The probe's `output` is a copy of what the process prints too, so `-s` has shown it already.
    pub copies_output: bool,
    /// Arguments that ask the tool to print something. With one, its output is shown on a green run too.
    pub printing_flags: &'static [&'static str],
    pub observation: Observation,
    /// A run that records calls [`Adapter::build`] before it looks at what has changed.
    pub builds_first: bool,
    /// It heeds [`Job::repl`]. Under `--repl`, the suites of other frameworks run as usual.
    pub runs_in_repl: bool,
}

impl Description {
    pub fn is_in_language(&self, file: &Path) -> bool {
        file.extension().is_some_and(|own| self.extensions.iter().any(|one| own == *one))
    }
}

/// The smallest part of a suite that is known cheaply before it runs, and so is given to a shard.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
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
    /// Their code may read any file as it runs, so any change selects the namespaces that reach one.
    pub readers: Vec<usize>,
}
