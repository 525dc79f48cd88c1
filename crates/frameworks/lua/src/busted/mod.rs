//! busted suites. The harness takes the place of busted's runner, and keeps the project's luassert.

mod installed;
mod layout;

use crate::harness::Harness;
use crate::interpreter::{Interpreter, words_of};
use crate::names::{is_spec, is_test};
use crate::{graph, worker};
use anyhow::Result;
use engine::{Adapter, Description, Drivers, Folder, Graph, Job, Observation, Outline, Suite, text_of};
use installed::Installed;
use layout::{CONFIG, Layout, SPECS};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub struct Busted;

impl Adapter for Busted {
    fn describe(&self) -> Description {
        Description {
            name: "busted",
            extensions: &["lua"],
            file_namespaces: true,
            observation: Observation::OrEverything,
            ..Description::default()
        }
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

    fn open<'a>(&self, job: &'a Job) -> Result<Drivers<'a>> {
        let root = &job.suite.root;
        let (chosen, installed) = (Interpreter::chosen(job)?, Installed::find(job.suite));
        // The wrapper's `-e` options only set search paths, so they are dropped in favour of `trees`.
        let own = installed.lua.as_ref().map(|words| Interpreter::of_project(words[..1].into()));
        let mut harness = Harness::new(job, chosen.clone().or(own).unwrap_or_default())?;
        harness.options.extend(installed.lua.into_iter().flatten().skip(1).filter(|_| chosen.is_none()));
        harness.trees = installed.trees;

        let layout = Layout::of(job, &harness)?;
        if let (Some(line), None) = (&layout.lua, chosen) {
            (harness.interpreter, harness.options) =
                (Interpreter::of_project(words_of(line, root)?), Vec::new());
        }
        let is_plugin_test = |file: &Path| is_test(file) && root.join("init.lua").exists();
        harness.into_drivers("busted/run", layout.files(job)?, is_plugin_test)
    }

    fn graph(&self, suite: &Suite, files: &[PathBuf]) -> Option<Graph> {
        Some(graph::graph(&suite.root, files, |file| is_spec(file) || is_test(file)))
    }

    fn outline(&self, _suite: &Suite, file: &Path, text: &str) -> Option<Outline> {
        Some(graph::outline(text, is_spec(file) || is_test(file)))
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
