//! What the frameworks that run on Node share: part of their probes, and finding packages.

use anyhow::Result;
use std::path::{Path, PathBuf};

/// Below a `node_modules`, a probe is left alone by the project's transforms and coverage.
const PROBE_FOLDER: &str = "node_modules/verdikt";

/// Installs a framework's probe beside `channel.cjs` and `errors.cjs`, and returns their folder.
/// Those two need `root` and `limits` ([`engine::LIMITS`]) in the greeting.
pub fn install_probe(own: &[(&str, &str)]) -> Result<PathBuf> {
    let shared: &[(&str, &str)] = engine::probe_files!("channel.cjs" "errors.cjs");
    let files = shared.iter().chain(own).map(|(path, text)| (format!("{PROBE_FOLDER}/{path}"), *text));
    let files: Vec<(String, &str)> = files.collect();
    let files: Vec<(&str, &str)> = files.iter().map(|(path, text)| (path.as_str(), *text)).collect();
    Ok(engine::install_probe(&files)?.join(PROBE_FOLDER))
}

/// The folders in which Node looks for the packages of code at `root`, nearest first.
pub fn node_modules(root: &Path) -> impl Iterator<Item = PathBuf> {
    root.ancestors().map(|folder| folder.join("node_modules")).filter(|folder| folder.is_dir())
}

/// The project's own copy of a program from npm.
pub fn installed_program(root: &Path, name: &str) -> Option<PathBuf> {
    node_modules(root).map(|folder| folder.join(".bin").join(name)).find(|file| file.exists())
}
