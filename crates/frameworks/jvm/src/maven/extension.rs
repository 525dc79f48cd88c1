//! What our extension prints among Maven's output.

use super::module::Module;
use serde::Deserialize;
use std::path::PathBuf;

const MARKER: &str = "[verdikt] ";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notice {
    /// The build's effective settings.
    Modules(Vec<Module>),
    /// An execution of Surefire. It skips the remaining tests after `most_failures`, unless that is 0.
    Started {
        reports: PathBuf,
        most_failures: Option<usize>,
        is_testng: bool,
    },
    Ended {
        reports: PathBuf,
        failure: Option<String>,
    },
}

/// The notice on a line, after any text that a test left there without a line ending.
pub fn notice(line: &str) -> Option<(&str, Notice)> {
    let (before, json) = line.split_once(MARKER)?;
    Some((before, serde_json::from_str(json).ok()?))
}
