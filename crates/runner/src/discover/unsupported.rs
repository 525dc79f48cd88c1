//! Tests that no adapter runs, which a report of the others must not pass over in silence.

use crate::suite::Folder;
use protocol::Note;
use std::path::Path;

const JAVASCRIPT_TOOLS: &[&str] =
    &["ava", "cypress", "jasmine", "karma", "mocha", "playwright", "tap", "tape", "uvu"];
const MOST_NAMED: usize = 5;

/// The well-known tool that runs the tests of this folder, where no suite was detected.
pub fn tool_in(folder: &Folder) -> Option<&'static str> {
    if (folder.has("build.gradle") || folder.has("build.gradle.kts")) && folder.path.join("src/test").is_dir()
    {
        return Some("Gradle");
    }
    let package: serde_json::Value = serde_json::from_str(&folder.text("package.json")?).ok()?;
    let mut words = package["scripts"]["test"].as_str()?.split_whitespace();
    words.find_map(|word| JAVASCRIPT_TOOLS.iter().copied().find(|tool| Path::new(word).ends_with(tool)))
}

/// Each place is a folder with its tool.
pub fn note(places: &[String]) -> Option<Note> {
    let (named, others) = places.split_at(places.len().min(MOST_NAMED));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    let text = format!("not run, for want of a command suite in verdikt.toml: {}{more}", named.join(", "));
    (!places.is_empty()).then(|| Note::new(text))
}
