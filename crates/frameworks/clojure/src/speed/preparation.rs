//! Getting ready for the next run, in the engine's background process.

use super::build::Build;
use super::history::History;
use super::plan::{Load, Plan};
use super::recipe::Recipe;
use super::training;
use anyhow::Result;
use clojure_tools::jvm::Jvm;
use engine::spare::Spares;
use engine::stamp::digest;
use host::os;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::fs::File;

#[derive(Serialize, Deserialize)]
pub struct LastRun {
    pub jvm: Jvm,
    /// That of the JVM, as pairs: a key in JSON must be text.
    pub environment: Vec<(OsString, OsString)>,
    pub load: Load,
    /// All the namespaces that the suite runs by default.
    pub every: Vec<String>,
    pub may_precompile: bool,
}

/// Starts spares with the build that there is, and again if a new one had to be made.
pub fn prepare(data: &str, spares: &mut Spares) -> Result<()> {
    let mut last: LastRun = serde_json::from_str(data)?;
    last.jvm.environment = last.environment.drain(..).collect();
    let find = || last.may_precompile.then(|| Build::find(&last.jvm)).flatten();
    let before = find();
    last.start_spares(before.as_ref(), spares)?;
    if last.may_precompile {
        last.train()?;
    }
    match find().filter(|now| before.is_none_or(|before| before.folder != now.folder)) {
        Some(build) => last.start_spares(Some(&build), spares),
        None => Ok(()),
    }
}

impl LastRun {
    /// One spare for a run like the last, and one that suits any run of the suite.
    fn start_spares(&self, build: Option<&Build>, spares: &mut Spares) -> Result<()> {
        let jvm = &self.jvm;
        let mut recipes = vec![Recipe::best(jvm, &self.load, build)];
        let general = Recipe {
            is_quick: History::of(jvm)?.is_short(&self.every),
            ..Recipe::best(jvm, &Load { namespaces: Vec::new(), ..self.load.clone() }, build)
        };
        // Without a build, the training is about to need the processors.
        let is_of_use = general.preload != recipes[0].preload || recipes[0].is_quick && !general.is_quick;
        recipes.extend((is_of_use && build.is_some()).then_some(general));
        // A spare without a build starts as clojure.main does, with user.clj.
        recipes.retain(|recipe| recipe.build.is_some() || jvm.user_file().is_none());
        spares.provide(&recipes.iter().map(|recipe| recipe.spare(jvm)).collect::<Result<Vec<_>>>()?)
    }

    /// One suite is trained by one process at a time.
    fn train(&self) -> Result<()> {
        let jvm = &self.jvm;
        let lock = File::create(os::runtime_dir()?.join(format!("training-{}", &digest(&jvm.root)[..1])))?;
        lock.lock()?;
        let namespaces = [self.load.namespaces.as_slice(), &self.every].concat();
        let libraries = Plan::of(jvm, &Load { namespaces, ..self.load.clone() }, &Build::default()).libraries;
        let is_current = Build::memo(jvm)?.read().is_some_and(|build: Build| {
            build.inputs.hold(&jvm.environment) && libraries.iter().all(|name| build.tried.contains(name))
        });
        if is_current || !jvm.root.is_dir() { Ok(()) } else { training::train(jvm, libraries) }
    }
}
