//! Adapters that are programs of their own: a `verdikt-adapter-NAME` on PATH, or a suite's `adapter`.
//!
//! They answer the engine's calls as JSON Lines. docs/adapters.md is the guide to writing one.

mod adapter;
pub mod calls;
mod connection;
mod driver;
mod marker;
mod program;

use adapter::External;
use engine::Adapter;
use host::config::SuiteConfig;
use protocol::{Body, SuiteError};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

static INSTALLED: OnceLock<Vec<&External>> = OnceLock::new();
/// By their root and their settings.
static CONFIGURED: Mutex<BTreeMap<(PathBuf, String), &External>> = Mutex::new(BTreeMap::new());

/// The adapters on PATH whose names are not taken. The first call starts them, side by side.
pub fn installed(is_taken: impl Fn(&str) -> bool) -> impl Iterator<Item = &'static dyn Adapter> {
    let start = |(name, path): (String, PathBuf)| {
        std::thread::spawn(move || External::start(&name, path.display().to_string(), Command::new(path)))
    };
    let all = INSTALLED.get_or_init(|| {
        let threads: Vec<_> =
            host::programs::adapters().into_iter().filter(|(name, _)| !is_taken(name)).map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("starting an adapter panicked")).collect()
    });
    all.iter().map(|&adapter| adapter as &dyn Adapter)
}

/// The adapter that a `[[suite]]` gives as its `adapter`, if it gives one. It starts in the suite's root.
pub fn configured(config: &SuiteConfig, root: &Path) -> Option<&'static dyn Adapter> {
    let (program, args) = config.adapter.split_first()?;
    // The name is not asked of the program, so that a suite keeps its id while its adapter is broken.
    let in_words = || config.adapter.iter().find_map(|word| host::programs::adapter_name(word));
    let name = config.framework.as_deref().or_else(in_words).unwrap_or("external");
    let start = || {
        let mut command =
            Command::new(if program.contains('/') { root.join(program) } else { program.into() });
        command.args(args).current_dir(root).envs(&config.env);
        External::start(name, format!("`{}`", config.adapter.join(" ")), command)
    };
    let key = (root.into(), format!("{:?}", (name, &config.adapter, &config.env)));
    Some(*CONFIGURED.lock().unwrap().entry(key).or_insert_with(start))
}

/// One error for each adapter on PATH that was needed in the search for suites, and failed.
pub fn detection_errors() -> impl Iterator<Item = Body> {
    let errors =
        INSTALLED.get().into_iter().flatten().filter_map(|one| one.detection_error.lock().unwrap().take());
    errors.map(|error| SuiteError::from(error).into())
}

/// Ends the processes of all the adapters.
pub fn stop() {
    let configured = CONFIGURED.lock().unwrap();
    for adapter in INSTALLED.get().into_iter().flatten().chain(configured.values()) {
        adapter.program.close("has been stopped");
    }
}
