//! Starts the stages that a pipeline needs, in order.

use crate::program::{Program, sibling};
use crate::stage::{Role, Stage, Started};
use crate::{Origin, Pipeline, Swaps, past};
use anyhow::{Result, ensure};
use host::args::Outputs;
use host::os;
use protocol::{Event, QUERY_VARIABLE, Query, failed_run};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::NamedTempFile;

/// Systems limit the length of a variable; a longer query goes in a file.
const LONGEST_QUERY: usize = 32 << 10;

#[derive(Default)]
pub struct Chain {
    pub stages: Vec<Started>,
    /// How many stages come before the point where the stream is folded.
    pub before_fold: usize,
    /// The stream of a run that could not start, in which case only a reporter is running.
    pub preface: Vec<Event>,
    pub marker: String,
    pub stall_timeout: Option<Duration>,
    /// How long a swapped runner may be silent besides, if it has been told to time its tests.
    pub test_timeout: Option<Duration>,
    guard: Option<Child>,
    query_file: Option<NamedTempFile>,
}

impl Chain {
    pub fn start(pipeline: Pipeline) -> Self {
        let Pipeline { origin, project, swaps, outputs, .. } = pipeline;
        let mut chain = Self::default();
        (chain.marker, chain.stall_timeout) = (os::new_marker(), swaps.stall_timeout);
        let Err(error) = chain.start_all(origin, &project, &swaps, outputs.as_ref()) else { return chain };
        chain.abandon();
        let message = format!("{error:#}");
        chain.preface = failed_run(error);
        // Our own reporter is the last resort for showing the error.
        let mut reporters = [swaps.reporter.as_ref(), None].into_iter();
        if outputs
            .as_ref()
            .is_some_and(|outputs| !reporters.any(|swap| chain.start_reporter(swap, outputs).is_ok()))
        {
            eprintln!("verdikt: {message}");
        }
        chain
    }

    fn start_all(
        &mut self,
        origin: Origin,
        project: &Path,
        swaps: &Swaps,
        outputs: Option<&Outputs>,
    ) -> Result<()> {
        let in_project = |command: &mut Command| _ = command.arg("--project").arg(project);
        let (filters, is_stored) = match origin {
            Origin::Failure(error) => return Err(error),
            Origin::Tests(mut query) => {
                past::resolve(&mut query, swaps.runner.is_none())?;
                ensure!(
                    !query.interactive || swaps.runner.is_none(),
                    "a swapped runner cannot be interactive"
                );
                self.start_runner(swaps.runner.as_ref(), &query)?;
                self.push("parser", Role::Middle, swaps.parser.as_ref(), |_| ())?;
                (swaps.filters.as_slice(), !query.list && !query.dry_run)
            }
            Origin::Logs { args, store } => {
                match &swaps.parser {
                    Some(program) => {
                        self.push_swapped("parser", Role::Reading, program, |command| _ = command.args(args))?
                    }
                    None => self.push("parser", Role::Reading, None, |command| _ = command.args(args))?,
                }
                (swaps.filters.as_slice(), store)
            }
            Origin::Stored { args } => {
                self.push("cache", Role::Reading, None, |command| {
                    _ = command.arg("--project").arg(project).arg("show").args(args)
                })?;
                (&[][..], false)
            }
        };
        filters.iter().try_for_each(|filter| self.push_swapped("filter", Role::Middle, filter, |_| ()))?;
        self.before_fold = self.stages.len();
        if is_stored {
            self.push("cache", Role::Middle, swaps.cache.as_ref(), in_project)?;
        }
        outputs.map_or(Ok(()), |outputs| self.start_reporter(swaps.reporter.as_ref(), outputs))
    }

    fn start_runner(&mut self, swap: Option<&Program>, query: &Query) -> Result<()> {
        let Some(program) = swap else {
            let mark = |command: &mut Command| _ = command.env(os::RUN_MARKER, &self.marker);
            self.stages.push(Stage::ours("runner", Role::Runner, query.interactive, mark)?);
            // If the runner is gone already, its relay says so.
            _ = self.stages[0].input.take().map(|mut input| input.send_value(query));
            return Ok(());
        };
        self.test_timeout = query.timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let mut given = serde_json::to_string(query)?;
        if given.len() > LONGEST_QUERY {
            let file = self.query_file.insert(NamedTempFile::new_in(os::runtime_dir()?)?);
            std::fs::write(file.path(), &given)?;
            given = file.path().to_string_lossy().into();
        }
        self.push_swapped("runner", Role::Runner, program, |command| _ = command.env(QUERY_VARIABLE, given))
    }

    /// Beside a swapped reporter, ours still writes the files of `--out`.
    fn start_reporter(&mut self, swap: Option<&Program>, outputs: &Outputs) -> Result<()> {
        self.push("reporter", Role::Reporter, swap, |command| _ = command.args(outputs.to_args()))?;
        if swap.is_none() || outputs.files.is_empty() {
            return Ok(());
        }
        self.push("reporter", Role::Reporter, None, |command| {
            command.args(outputs.to_args()).arg("--files-only");
        })
    }

    /// Starts the swapped program as it is, or else our own with what `configure` adds.
    fn push(
        &mut self,
        name: &str,
        role: Role,
        swap: Option<&Program>,
        configure: impl FnOnce(&mut Command),
    ) -> Result<()> {
        match swap {
            Some(program) => self.push_swapped(name, role, program, |_| ()),
            None => Stage::ours(name, role, role == Role::Reading, configure)
                .map(|started| self.stages.push(started)),
        }
    }

    fn push_swapped(
        &mut self,
        name: &str,
        role: Role,
        program: &Program,
        configure: impl FnOnce(&mut Command),
    ) -> Result<()> {
        // Our stages end when the coordinator dies. Others may not, so a guard waits to end them.
        if self.guard.is_none() {
            let mut guard = sibling("runner");
            guard
                .args(["--guard", &self.marker])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            self.guard = os::in_own_group(&mut guard).spawn().ok();
        }
        let started = Stage::swapped(name, role, program, |command| {
            configure(command.env(os::RUN_MARKER, &self.marker))
        })?;
        self.stages.push(started);
        Ok(())
    }

    fn abandon(&mut self) {
        for mut started in self.stages.drain(..) {
            started.stage.kill();
            _ = started.child.wait();
            os::kill_marked(&self.marker);
        }
        self.before_fold = 0;
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        if let Some(mut guard) = self.guard.take() {
            _ = guard.kill();
            _ = guard.wait();
        }
    }
}
