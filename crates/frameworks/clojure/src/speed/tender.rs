//! The detached process that gets ready for the next run, once a run has answered.

use super::super::jvm::Jvm;
use super::super::stamp::digest;
use super::build::Build;
use super::history::History;
use super::plan::{Load, Plan};
use super::recipe::Recipe;
use super::{spare, training};
use crate::adapter::WORKER_FLAG;
use anyhow::Result;
use host::os;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

pub const ROLE: &str = "tend";

/// The later stages of the run should not have to share the processors with a starting JVM.
const COURTESY: Duration = Duration::from_millis(15);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub jvm: Jvm,
    pub load: Load,
    /// All the namespaces of the suite.
    pub every: Vec<String>,
    pub may_keep_spares: bool,
    pub may_precompile: bool,
}

/// Until the tender has started its spares, its stdout is a lock that a next run waits for.
pub fn start(order: &Order) -> Result<()> {
    let promise = if order.may_keep_spares { spare::promise()?.into() } else { Stdio::null() };
    detach(ROLE, &order.jvm, order, promise)
}

/// Starts a worker that outlives this process, with the JVM's environment and `order` on its stdin.
pub fn detach(role: &str, jvm: &Jvm, order: &impl Serialize, stdout: Stdio) -> Result<()> {
    let mut file = tempfile::tempfile_in(os::runtime_dir()?)?;
    file.write_all(&serde_json::to_vec(order)?)?;
    file.rewind()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args([WORKER_FLAG, "clojure", role]).current_dir("/").env_clear().envs(&jvm.environment);
    os::detached(&mut command).stdin(file).stdout(stdout).spawn()?;
    Ok(())
}

/// The other end of [`detach`].
pub fn receive<T: DeserializeOwned>() -> Result<T> {
    os::close_inherited_descriptors();
    Ok(serde_json::from_reader(std::io::stdin().lock())?)
}

pub fn main() -> Result<()> {
    let mut order: Order = receive()?;
    order.jvm.environment = std::env::vars_os().collect();
    let _presence = spare::Presence::announce()?;
    std::thread::sleep(COURTESY);
    let find = || order.may_precompile.then(|| Build::find(&order.jvm)).flatten();
    let before = find();
    order.start_spares(before.as_ref())?;
    _ = os::unlock_stdout();
    // Nobody is there to hear of a failure, and the next run tries again.
    _ = order.may_precompile.then(|| order.train());
    if let Some(build) = find().filter(|now| before.is_none_or(|before| before.folder != now.folder)) {
        order.start_spares(Some(&build))?;
    }
    training::prune()
}

impl Order {
    /// One spare for a run like the last, and one that suits any run of the suite.
    fn start_spares(&self, build: Option<&Build>) -> Result<()> {
        let jvm = &self.jvm;
        if !self.may_keep_spares {
            return Ok(());
        }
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
        spare::provide(jvm, &recipes)
    }

    /// One suite is trained by one tender at a time.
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
