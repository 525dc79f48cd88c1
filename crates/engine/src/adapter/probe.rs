//! Probes: the small programs, in the tested language, that report from within a test process.

use crate::stamp::{digest, write_whole};
use anyhow::{Context, Result};
use host::project;
use std::path::PathBuf;

/// How much of a failure is reported. The engine cuts to these. A probe gets them in its greeting only
/// so that it can stop printing a huge value, or the details of endless failures.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Limits {
    /// Characters of a value or a message.
    pub text: usize,
    /// Failed assertions of one test that keep their details.
    pub failures: usize,
    pub causes: usize,
    /// Frames of each cause.
    pub frames: usize,
}

pub const LIMITS: Limits = Limits { text: 32 << 10, failures: 100, causes: 16, frames: 100 };

/// Embeds files of the crate's `probe` folder, as [`install_probe`] takes them.
#[macro_export]
macro_rules! probe_files {
    ($($path:literal)*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/probe/", $path)))),*]
    };
}

/// Writes embedded sources, as `(path, text)`, to a folder named by their contents.
pub fn install_probe(files: &[(&str, &str)]) -> Result<PathBuf> {
    let folder = project::cache_dir()?.join("probes").join(digest(files));
    for (path, text) in files {
        let path = folder.join(path);
        if !path.exists() {
            write_whole(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(folder)
}

/// Whether the file is in a folder that [`install_probe`] made. Runtimes resolve links in the path above it.
pub(crate) fn is_probe_file(file: &str) -> bool {
    let is_digest = |name: &str| name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    file.split("/probes/").skip(1).any(|rest| rest.split('/').next().is_some_and(is_digest))
}
