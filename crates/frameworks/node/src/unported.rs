//! jest, vitest and node:test, each with a probe that `NODE_OPTIONS` preloads. See docs/javascript.md.

mod launch;
mod package;
mod purpose;
mod script;
mod tool;

use crate::adapter::{Adapter, Unit, Description};
use crate::engine::{Job, Step, install_probe};
use crate::suite::{Folder, Suite};
use crate::{coverage, discover};
use anyhow::Result;
use launch::Launch;
use serde_json::json;
use std::path::{Path, PathBuf};
use tool::Tool;

pub const ADAPTERS: &[&dyn Adapter] = &[&Tool::Jest, &Tool::Vitest, &Tool::Node];

/// Below a `node_modules`, the files are left alone by the project's transforms and coverage.
macro_rules! probe {
    ($($path:literal),*) => {
        &[$((concat!("node_modules/verdikt/", $path), include_str!(concat!("probe/", $path)))),*]
    };
}

const PROBE: &[(&str, &str)] = probe![
    "channel.cjs",
    "explain.cjs",
    "test-file.cjs",
    "jest/compiled.cjs",
    "jest/preload.cjs",
    "jest/reporter.cjs",
    "jest/runner.cjs",
    "jest/sequencer.cjs",
    "node/files.cjs",
    "node/preload.cjs",
    "node/tests.cjs",
    "node/wrap.cjs",
    "vitest/follower.cjs",
    "vitest/main.cjs",
    "vitest/preload.cjs",
    "vitest/runner.mjs",
    "vitest/spare.cjs"
];

impl Adapter for Tool {
    fn describe(&self) -> Description {
        // Loading a file costs more than its tests do, so shards take whole files.
        Description {
            name: self.name(),
            extensions: &["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"],
            file_namespaces: true,
            unit: Unit::Namespace,
            ..Description::default()
        }
    }

    fn detect(&self, folder: &Folder) -> bool {
        self.is_used_in(folder)
    }

    fn unsupported(&self, folder: &Folder) -> Option<String> {
        (*self == Self::Node).then(|| tool::other_in(folder))?
    }

    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        self.runs_member(outer, inner)
    }

    fn run(&self, job: &Job) -> Result<()> {
        // Files of another suite in the same folder are worth no build and no tool.
        let mut paths = job.selector.paths().peekable();
        if paths.peek().is_some() && paths.all(|path| discover::is_foreign(job.suite, path)) {
            return Ok(());
        }
        let file = install_probe(PROBE)?.join(format!("node_modules/verdikt/{}/preload.cjs", self.name()));
        let preload = format!("--require {}", json!(file));
        for launch in Launch::all(*self, job)? {
            if job.is_stopped() {
                coverage::report_unstarted(job);
                break;
            }
            launch.prepare(job)?;
            job.run_to_the_end(|_| {
                let greeting = Some(settings(job, &preload));
                Ok(Some(Step { greeting, ..Step::probed(launch.command(job, &preload)?) }))
            })?;
            launch.conclude(job)?;
        }
        Ok(())
    }

    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        discover::neighbours(suite)
    }
}

/// `Settings` in probe/channel.cjs.
fn settings(job: &Job, preload: &str) -> String {
    let query = job.query;
    json!({
        "root": job.suite.root,
        "preload": preload,
        "list": query.list,
        "whole": job.selector.wants_everything() && !query.list,
        "details": query.list || query.paths.iter().any(|one| one.line.is_some()),
        "failFast": job.fails_fast(),
        "jobs": query.jobs,
        "seed": query.seed,
    })
    .to_string()
}
