//! One run of a workspace: its binaries as namespaces, and the process for some work.

use crate::binary::Binary;
use crate::harness::HarnessDecoder;
use crate::invocation::Invocation;
use crate::metadata::Workspace;
use crate::pass_output::PassOutput;
use crate::schedule::Schedule;
use crate::transcript::{Transcript, WHOLE_BINARY};
use crate::usage::{self, Log, Recorder};
use crate::{listing, target::Target};
use anyhow::Result;
use engine::{Certainty, Decoder, Discovery, Driver, Job, Launch, Listing, Namespace, Part, Work};
use protocol::Test;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

/// Keeps a command line well within the system's limit.
const NAMES_PER_PROCESS: usize = 2000;

pub struct CargoDriver<'a> {
    cargo: Invocation<'a>,
    workspace: OnceLock<Workspace>,
    /// Those that have been listed, by namespace.
    binaries: Mutex<HashMap<String, Binary>>,
    /// The library that records what tests use, if this run records and it could be built.
    probe: Option<PathBuf>,
}

impl<'a> CargoDriver<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let probe = job.records.then(|| usage::library(job).ok()).flatten();
        Self { cargo: Invocation::new(job), workspace: OnceLock::new(), binaries: Mutex::default(), probe }
    }

    fn workspace(&self) -> Result<&Workspace> {
        match self.workspace.get() {
            Some(workspace) => Ok(workspace),
            None => Workspace::read(&self.cargo).map(|workspace| self.workspace.get_or_init(|| workspace)),
        }
    }

    fn through_cargo(&self, command: std::process::Command) -> Launch<'_> {
        self.decoded(command, Transcript::new(&self.cargo.base))
    }

    fn decoded(&self, command: std::process::Command, decoder: impl Decoder + 'static) -> Launch<'_> {
        match self.cargo.job.verbose {
            true => Launch::decoded(command, PassOutput::new(decoder)),
            false => Launch::decoded(command, decoder),
        }
    }

    fn directly(&self, binary: &Binary, part: &Part, is_isolated: bool) -> Result<Launch<'_>> {
        let job = self.cargo.job;
        let wanted = binary.names_of(part.tests.as_deref());
        let (mut command, order) = binary.command(job, &wanted);
        let log = self.probe.as_ref().and_then(|probe| Log::of(binary, &mut command, probe, job));
        let mut harness = HarnessDecoder::new(&binary.target, &self.cargo.base)?;
        harness.wanted = Some(wanted.into_iter().map(|name| (name.into(), false)).collect());
        harness.is_isolated = is_isolated;
        harness.schedule =
            (is_isolated || job.timeout.is_some()).then(|| Schedule::new(order, binary.threads(job)));
        Ok(self.decoded(command, Recorder::new(harness, log)))
    }
}

impl Driver for CargoDriver<'_> {
    /// `--timeout` needs the order of the tests, and recording needs each binary to be started directly.
    fn discovery(&self) -> Discovery {
        if self.cargo.job.timeout.is_some() || self.probe.is_some() {
            Discovery::Tests
        } else {
            Discovery::TestsOnDemand
        }
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.workspace()?.namespaces(&self.cargo.job.scope.paths))
    }

    fn tests(&self, namespaces: &[&str]) -> Result<Vec<Listing>> {
        let mut binaries = self.binaries.lock().unwrap();
        let unlisted: Vec<&str> =
            namespaces.iter().copied().filter(|ns| !binaries.contains_key(*ns)).collect();
        let (listable, own_harness): (Vec<&Target>, _) =
            listing::tested(&self.cargo, self.workspace()?, &unlisted)?
                .into_iter()
                .partition(|it| it.has_harness);
        binaries
            .extend(listing::binaries(&self.cargo, &listable)?.into_iter().map(|it| (it.target.ns(), it)));
        let listed = namespaces.iter().filter_map(|ns| binaries.get(*ns)).map(|binary| Listing {
            ns: binary.target.ns(),
            tests: binary.tests.iter().map(|(_, test)| test.clone()).collect(),
            ..Listing::default()
        });
        Ok(listed.chain(own_harness.into_iter().map(as_one_test)).collect())
    }

    fn split(&self, work: Work) -> Vec<Work> {
        let binaries = self.binaries.lock().unwrap();
        let pieces = |part: &Part| match &part.tests {
            Some(tests) if binaries.get(&part.ns).is_some_and(|binary| tests.len() < binary.tests.len()) => {
                let piece = |tests: &[Test]| Part { tests: Some(tests.into()), ..Part::whole(&part.ns) };
                tests.chunks(NAMES_PER_PROCESS).map(piece).collect()
            }
            _ => vec![part.clone()],
        };
        let works = work.parts.iter().flat_map(pieces).map(|part| work.only(vec![part]));
        if work.is_open { vec![work] } else { works.collect() }
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let [part] = &work.parts[..] else { return Ok(Some(self.through_cargo(self.cargo.as_given()))) };
        if let Some(binary) = self.binaries.lock().unwrap().get(&part.ns) {
            return self.directly(binary, part, work.is_isolated).map(Some);
        }
        let target = self.workspace()?.targets.iter().find(|target| target.ns() == part.ns);
        Ok(target.map(|target| self.through_cargo(self.cargo.alone(target))))
    }
}

/// A binary with `harness = false` cannot be listed, so it is one test until it shows otherwise.
fn as_one_test(target: &Target) -> Listing {
    let file = Some(target.source.display().to_string());
    let test = Test { var: WHOLE_BINARY.into(), file, line: Some(1), ..Test::default() };
    Listing { ns: target.ns(), tests: vec![test], certainty: Certainty::Approximate, ..Listing::default() }
}
