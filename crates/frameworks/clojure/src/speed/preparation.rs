//! Getting ready for the next run, in the engine's background process.

use super::build::Build;
use super::edits::{Edits, tops};
use super::history::History;
use super::recipe::Recipe;
use super::training;
use crate::probe::Settings;
use anyhow::Result;
use clojure_tools::jvm::Jvm;
use clojure_tools::source::locate;
use engine::spare::{Spare, Spares};
use engine::stamp::digest;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct LastRun {
    pub jvm: Jvm,
    /// That of the JVM, as pairs: a key in JSON must be text.
    pub environment: Vec<(OsString, OsString)>,
    pub settings: Settings,
    /// All the namespaces that the suite runs by default.
    pub every: Vec<String>,
    /// Those that hold the project's sources.
    pub folders: Vec<PathBuf>,
    pub may_precompile: bool,
}

/// Starts spares with the caches that there are, fills those, and starts the spares that this has made possible.
pub fn prepare(data: &str, spares: &mut Spares) -> Result<()> {
    let mut last: LastRun = serde_json::from_str(data)?;
    last.jvm.environment = last.environment.drain(..).collect();
    let edits = Edits::update(&last.jvm.root, &last.folders)?;
    let before = last.spares(&edits)?;
    spares.provide(&before)?;
    if !last.may_precompile {
        return Ok(());
    }
    let trained = training::train(&last, &edits.digest());
    let after = last.spares(&edits)?;
    let words =
        |spares: &[Spare]| digest(spares.iter().flat_map(|one| one.command.get_args()).collect::<Vec<_>>());
    if words(&before) != words(&after) {
        spares.provide(&after)?;
    }
    trained
}

impl LastRun {
    /// Three depths. The first waits before the form that was last edited. The second waits at the top of the
    /// first file that is likely to be. The third waits before the project's code, and so suits any selection.
    fn spares(&self, edits: &Edits) -> Result<Vec<Spare>> {
        let Self { jvm, settings, .. } = self;
        let (build, history) = (self.may_precompile.then(|| Build::find(jvm)).flatten(), History::of(jvm)?);
        let recipe = Recipe { jvm, build: build.as_ref(), is_quick: history.is_short(&settings.namespaces) };
        let plan = |stops| Settings { stops, explain: true, time_file: None, ..settings.clone() };
        if build.is_none() {
            // It starts as clojure.main does, with user.clj.
            return jvm.user_file().is_none().then(|| recipe.spare(settings)).into_iter().collect();
        }
        let folders: Vec<_> = self.folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
        let files = |name: fn(&String) -> Option<&str>| -> Vec<PathBuf> {
            settings.namespaces.iter().filter_map(|ns| locate(name(ns)?, &folders)).collect()
        };
        // Kaocha's namespaces are all that could hold tests, so the usual names come first.
        let usual = files(|ns| ns.ends_with("-test").then_some(ns));
        let tests = if usual.is_empty() { files(|ns| Some(ns)) } else { usual };
        let tested = files(|ns| ns.strip_suffix("-test"));
        let deep =
            Some(edits.latest_forms()).filter(|stops| !stops.is_empty()).unwrap_or_else(|| tops(&tests));
        let middle = tops(tests.iter().chain(&tested).chain(edits.recent_files()));
        let general = Settings {
            avoids_project: true,
            kaocha: settings.kaocha.as_ref().map(|_| Vec::new()),
            prelude: settings.prelude.clone(),
            selector: settings.selector.clone(),
            classpath: settings.classpath.clone(),
            explain: true,
            ..Settings::default()
        };
        let mut spares = vec![recipe.spare(&plan(deep.clone()))?];
        spares.extend((middle != deep).then(|| recipe.spare(&plan(middle))).transpose()?);
        spares.push(Recipe { is_quick: history.is_short(&self.every), ..recipe }.spare(&general)?);
        Ok(spares)
    }
}
