//! Rust: one suite for each workspace, one namespace for each test binary and each library's doctests.
//!
//! A full run is one `cargo test`. For anything else Cargo builds and lists the binaries, and
//! shows how it starts each, so that they can be run directly.

mod binary;
mod clock;
mod harness;
mod invocation;
mod listing;
mod manifest;
mod printed;
mod source;
mod target;
mod transcript;

use crate::adapter::{Adapter, Description};
use crate::engine::Job;
use crate::suite::{Folder, Suite};
use anyhow::Result;
use invocation::Invocation;
use protocol::Test;
use std::path::{Path, PathBuf};
use target::Target;

pub const ADAPTERS: &[&dyn Adapter] = &[&Cargo];

struct Cargo;

impl Adapter for Cargo {
    fn describe(&self) -> Description {
        Description { name: "cargo", extensions: &["rs"], ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        // A package of fuzz targets has no tests, and takes minutes to build.
        folder.text(manifest::FILE_NAME).is_some_and(|text| !text.contains("cargo-fuzz = true"))
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        manifest::is_member(outer, inner)
    }

    fn run(&self, job: &Job) -> Result<()> {
        let (cargo, query) = (Invocation::new(job), job.query);
        let is_plain =
            job.selector.wants_everything() && !query.list && query.timeout.is_none() && query.jobs.is_none();
        if is_plain || query.dry_run { run_everything(&cargo) } else { run_selection(&cargo) }
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        manifest::outside_inputs(&suite.root)
    }
}

fn run_everything(cargo: &Invocation) -> Result<()> {
    let job = cargo.job;
    let (targets, tallies): (Vec<_>, Vec<_>) = transcript::run(cargo, cargo.as_given()?)?.into_iter().unzip();
    if job.is_stopped() {
        return Ok(());
    }
    let binaries = listing::binaries(cargo, &targets)?;
    for (target, mut tally) in targets.iter().zip(tallies) {
        match binaries.iter().find(|binary| binary.target == *target) {
            Some(binary) => {
                binary.run_singly(job, binary.plan(job, |name| !tally.ended.contains(name)), tally)?
            }
            None => tally.trouble.take().into_iter().for_each(|error| job.emit(error)),
        }
    }
    Ok(())
}

fn run_selection(cargo: &Invocation) -> Result<()> {
    let job = cargo.job;
    let (listable, own_harness): (Vec<_>, Vec<_>) =
        target::wanted(cargo)?.into_iter().partition(|it| it.has_harness);
    let binaries = listing::binaries(cargo, &listable)?;
    let plans: Vec<_> = binaries.iter().map(|binary| (binary, binary.plan(job, |_| true))).collect();
    let own_harness: Vec<&Target> = own_harness.iter().filter(|target| wants_whole(job, target)).collect();
    if job.query.list {
        return Ok(());
    }
    job.in_parallel(plans, |(binary, names)| binary.run(job, names))?;
    for target in own_harness {
        for (_, tally) in transcript::run(cargo, cargo.alone(target)?)? {
            tally.trouble.into_iter().for_each(|error| job.emit(error));
        }
    }
    Ok(())
}

/// A binary with `harness = false` cannot be listed, so it is one test until it shows otherwise.
fn wants_whole(job: &Job, target: &Target) -> bool {
    let file = Some(target.source.display().to_string());
    let test = Test {
        ns: target.ns(),
        var: transcript::WHOLE_BINARY.into(),
        file,
        line: Some(1),
        ..Test::default()
    };
    if job.query.list {
        return !job.plan(vec![test]).is_empty();
    }
    job.selector.named_in(&test.ns).is_some_and(|names| !names.is_empty()) || job.selector.pick(&[test])[0]
}
