//! busted suites. The harness takes the place of busted's runner, and keeps the project's luassert.

mod installed;
mod layout;

use super::harness::{Harness, is_source};
use super::interpreter::{Interpreter, words_of};
use super::{graph, worker};
use crate::adapter::{Adapter, Graph, Description};
use crate::engine::Job;
use crate::suite::{Folder, Suite, text_of};
use anyhow::Result;
use installed::Installed;
use layout::Layout;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const CONFIG: &str = ".busted";
const SPECS: &str = "spec";

pub struct Busted;

impl Adapter for Busted {
    fn describe(&self) -> Description {
        Description { name: "busted", extensions: &["lua"], file_namespaces: true, ..Description::default() }
    }

    fn detect(&self, folder: &Folder) -> bool {
        folder.has(CONFIG)
            || folder.has(SPECS) && layout::walk(&folder.path.join(SPECS), true).any(|file| is_spec(&file))
    }

    /// A folder without a `.busted` of its own belongs to a suite that may have it among its roots.
    fn owns(&self, outer: &Path, inner: &Path) -> bool {
        let config = text_of(&outer.join(CONFIG));
        let roots = config.split("ROOT").skip(1).filter_map(|rest| rest.split('}').next());
        let mut roots = roots.flat_map(graph::literals).chain([SPECS]);
        inner.starts_with(outer.join(SPECS))
            || !inner.join(CONFIG).exists()
                && roots.any(|root| inner.join(SPECS).starts_with(outer.join(root)))
    }

    fn run(&self, job: &Job) -> Result<()> {
        let root = &job.suite.root;
        let (chosen, installed) = (Interpreter::chosen(job)?, Installed::find(job.suite));
        // The options only set search paths, which `trees` does faster.
        let own = installed.lua.as_ref().map(|words| Interpreter::of_project(words[..1].into()));
        let mut harness = Harness::new(job, chosen.clone().or(own).unwrap_or_default())?;
        harness.options.extend(installed.lua.into_iter().flatten().skip(1).filter(|_| chosen.is_none()));
        harness.trees = installed.trees;

        let layout = Layout::of(job, &harness)?;
        if let (Some(line), None) = (&layout.lua, chosen) {
            (harness.interpreter, harness.options) =
                (Interpreter::of_project(words_of(line, root)?), Vec::new());
        }
        let is_plugin_test = |file: &Path| super::crucible::is_test(file) && root.join("init.lua").exists();
        harness.run("busted/run", layout.files(job)?, is_plugin_test)
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        Some(graph::graph(&suite.root, files, |file| is_spec(file) || super::crucible::is_test(file)))
    }

    /// The search paths, helpers and roots that `.busted` has above the suite.
    fn outside_inputs(&self, suite: &Suite) -> Vec<PathBuf> {
        let config = text_of(&suite.root.join(CONFIG));
        let templates = graph::literals(&config).flat_map(|literal| literal.split(';'));
        let places = templates.filter(|path| path.contains("../")).map(|path| match path.split_once('?') {
            Some((start, _)) => start.rsplit_once('/').map_or(start, |(folder, _)| folder),
            None => path,
        });
        places.map(|place| path_clean::clean(suite.root.join(place))).filter(|place| place.exists()).collect()
    }

    fn worker(&self, args: &[String]) -> Result<ExitCode> {
        worker::run(args)
    }
}

/// Whether busted would run the file by default.
pub fn is_spec(file: &Path) -> bool {
    is_source(file) && file.file_name().is_some_and(|name| name.to_string_lossy().contains("_spec"))
}
