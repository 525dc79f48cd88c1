//! What can be told from tests.edn without running it. It is code, so only Kaocha knows the rest.

use crate::namespaces::Namespace;
use anyhow::{Result, ensure};
use clojure_tools::source::resource_name;
use clojure_tools::syntax::{Form, Reader};
use engine::Job;

/// The `--module`s that are suite ids. One that names no folder either is left for Kaocha to refuse.
pub fn claim_suites(job: &Job, config: &str, all: &[Namespace]) -> Result<Vec<String>> {
    if job.suite.config.command.iter().any(|word| word.contains("%s")) {
        return Ok(Vec::new());
    }
    let mut ids = Vec::new();
    for form in Reader::new(config, ":clj") {
        form.walk(&mut |form| {
            ids.extend(form.get(":id").or(form.get(":kaocha.testable/id")).and_then(Form::word))
        });
    }
    let is_suite = |module: &&String| {
        let folder = format!("/{}/", resource_name(module));
        let is_below = |one: &Namespace| {
            let path = one.file.strip_prefix(job.project).unwrap_or(&one.file).with_extension("");
            format!("/{}/", resource_name(&path.to_string_lossy())).contains(&folder)
        };
        ids.iter().any(|id| id[1..] == *module.trim_start_matches(':')) || !all.iter().any(is_below)
    };
    let suites: Vec<String> = job.scope.modules.iter().filter(is_suite).cloned().collect();
    ensure!(
        suites.is_empty() || suites.len() == job.scope.modules.len(),
        "give --module either Kaocha suites or folders, not both"
    );
    ensure!(!suites.iter().any(|id| id.starts_with('-')), "a suite's id cannot start with a dash");
    suites.iter().for_each(|id| job.claim_module(id));
    Ok(suites)
}
