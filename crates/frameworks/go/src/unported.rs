//! Go: one suite for each module, one namespace for each package.

mod events;
mod graph;
mod module;
mod places;
mod seen;
mod select;
mod source;

use super::command::{by_line, run_once};
use crate::adapter::{Adapter, Unit, Graph, Description};
use crate::engine::{Job, Step};
use crate::suite::{Folder, Suite};
use anyhow::Result;
use events::Events;
use module::Module;
use places::Places;
use protocol::{Outcome, Test, TestEnd};
use seen::{PackageRun, Seen};
use select::Batch;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub const ADAPTERS: &[&dyn Adapter] = &[&Go];

struct Go;

impl Adapter for Go {
    fn describe(&self) -> Description {
        Description { name: "go", extensions: &["go"], unit: Unit::Namespace, ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has("go.mod")
    }

    fn run(&self, job: &Job) -> Result<()> {
        let module = Module::at(&job.suite.root);
        let mut batches = match job.query.dry_run || job.selector.wants_everything() && !job.query.list {
            true => vec![Batch::default()],
            false => select::batches(job, &module)?,
        };
        batches.reverse();
        while let Some(batch) = batches.pop() {
            batches.extend(run_batch(job, &module, batch)?);
        }
        Ok(())
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        graph::of(&Module::at(&suite.root), files)
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        let module = Module::at(&suite.root);
        let inputs = module.inputs().into_iter().chain([module.root]);
        inputs.filter(|input| !input.starts_with(&suite.root)).collect()
    }
}

/// Returns what is left to run after a timeout.
fn run_batch(job: &Job, module: &Module, batch: Batch) -> Result<Vec<Batch>> {
    let shared = Arc::new(Mutex::new(Seen::default()));
    let events = Events::new(module.clone(), batch.parents(), job.query.timeout.is_some(), shared.clone())?;
    let mut places = Places::new(module.clone());
    let locate = Box::new(move |test: &mut TestEnd| places.locate(test));
    let step = Step { locate, ..by_line(batch.command(job, module)?, events) };
    let was_cut = run_once(job, step, |progress| shared.lock().unwrap().settle(progress))?.is_some();
    let seen = shared.lock().unwrap();
    let has_failure = || seen.packages.values().any(PackageRun::has_failure);
    let has_given_up = module::has_own_fail_fast(job) && has_failure();
    if has_given_up {
        job.give_up();
    }
    if job.is_stopped() || has_given_up {
        seen.report_prevented(job, &batch);
    } else {
        seen.unknown_subtests(job, &batch);
    }
    if !was_cut && seen.packages.values().all(|run| run.death.is_none()) {
        return Ok(Vec::new());
    }
    let (mut untouched, mut rest) = (Vec::new(), Vec::new());
    let deaths = || seen.packages.values().flat_map(|run| run.death.clone());
    let packages = module
        .packages(job)
        .inspect_err(|_| deaths().filter(|_| !job.is_stopped()).for_each(|death| job.emit(death)))?;
    for package in packages.into_iter().filter(|package| batch.has(&package.path)) {
        match seen.packages.get(&package.path) {
            Some(run @ PackageRun { death: Some(death), .. }) => {
                let mut prevented = package.tests();
                prevented.retain(|test| !run.has_started(&test.var) && batch.runs(test));
                if !prevented.is_empty() || !run.has_culprit() {
                    job.emit(death.clone());
                }
                run.held.iter().for_each(|test| job.emit(test.clone()));
                for Test { ns, var, file, line, .. } in prevented {
                    job.emit(TestEnd { file, line, ..TestEnd::new(ns, var, Outcome::NotRun) });
                }
            }
            Some(run) if was_cut && !run.is_over => rest.push(batch.without(&package.path, run.ended())),
            None if was_cut => untouched.push(package.path),
            _ => {}
        }
    }
    rest.extend((!untouched.is_empty()).then_some(Batch { packages: untouched, ..batch }));
    Ok(rest)
}

/// Whether the `go` tool looks into a folder of this name.
fn is_package_folder(name: &Path) -> bool {
    name.to_str().is_some_and(|name| name != "testdata" && name != "vendor" && !name.starts_with(['.', '_']))
}
