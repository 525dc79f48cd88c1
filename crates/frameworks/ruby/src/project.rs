//! Telling RSpec's projects and files from those of minitest and test-unit, which may look the same.

use engine::files::own_files;
use engine::{Folder, text_of};
use std::path::{Path, PathBuf};

const GEMFILES: &[&str] = &["Gemfile", "gems.rb"];

/// What loads minitest or test-unit, or makes a test of theirs.
const UNIT_TEST_MARKS: &[&str] = &[
    "minitest/autorun",
    "minitest/spec",
    "maxitest/autorun",
    "Minitest::Test",
    "Test::Unit::TestCase",
    "test_helper'",
    "test_helper\"",
];

pub fn is_suite(folder: &Folder) -> bool {
    let options = folder.text(".rspec");
    let looks_elsewhere = |text: &String| text.contains("--default-path") || text.contains("--pattern");
    if options.as_ref().is_some_and(looks_elsewhere) {
        return true;
    }
    let Some(first) = folder.has("spec").then(|| spec_files(&folder.path).next()).flatten() else {
        return false;
    };
    let code = text_of(&first) + &text_of(&folder.path.join("spec/spec_helper.rb"));
    let names_rspec = |name: &String| lists_gems(name) && text_of(&folder.path.join(name)).contains("rspec");
    code.contains("RSpec")
        || !has_unit_test_mark(&code) && (options.is_some() || folder.names.iter().any(names_rspec))
}

pub fn lists_gems(name: &str) -> bool {
    GEMFILES.contains(&name) || name.ends_with(".gemspec")
}

pub fn has_gemfile(folder: &Path) -> bool {
    GEMFILES.iter().any(|name| folder.join(name).exists())
}

/// Those that RSpec finds by default.
pub fn spec_files(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    own_files(&root.join("spec"), GEMFILES).filter(|file| is_spec(file))
}

pub fn is_spec(file: &Path) -> bool {
    file.to_string_lossy().ends_with("_spec.rb")
}

/// Whether the file is written for minitest or test-unit. It is relative to `root`.
pub fn is_unit_test(root: &Path, file: &Path) -> bool {
    if file.starts_with("spec") && is_spec(file) {
        return false;
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_named_so = name.ends_with("_test.rb") || file.starts_with("test");
    let code = text_of(&root.join(file));
    (is_named_so || has_unit_test_mark(&code)) && !code.contains("RSpec.")
}

fn has_unit_test_mark(code: &str) -> bool {
    UNIT_TEST_MARKS.iter().any(|mark| code.contains(mark))
}

/// Whether SimpleCov is set to fail a run that covers too little.
pub fn has_coverage_threshold(root: &Path) -> bool {
    let helpers = own_files(&root.join("spec"), GEMFILES).filter(|file| !is_spec(file));
    let mut code =
        helpers.filter(|file| file.extension().is_some_and(|it| it == "rb")).chain([root.join(".simplecov")]);
    code.any(|file| {
        let text = text_of(&file);
        text.contains("minimum_coverage") || text.contains("coverage_drop")
    })
}
