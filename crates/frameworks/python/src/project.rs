//! Which folders are suites, and which of them an outer one collects.

use crate::choice;
use crate::environment::virtualenv;
use engine::{Folder, text_of};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Where pytest looks for its settings, in its order, with the text that shows them to be there.
const CONFIGS: &[(&str, &str)] = &[
    ("pytest.toml", ""),
    (".pytest.toml", ""),
    ("pytest.ini", ""),
    (".pytest.ini", ""),
    ("pyproject.toml", "[tool.pytest"),
    ("tox.ini", "[pytest]"),
    ("setup.cfg", "[tool:pytest]"),
];

const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"];

pub fn is_suite(folder: &Folder) -> bool {
    config(folder).is_some() || suite_files(folder, is_test_name).next().is_some()
}

/// The files that would make the folder a suite: those with tests anywhere in a project, and else only nearby.
pub fn suite_files(folder: &Folder, is_test: fn(&str) -> bool) -> Box<dyn Iterator<Item = PathBuf> + '_> {
    if is_project(folder) {
        return Box::new(files_with_tests(&folder.path, is_test));
    }
    let loose = folder.names.iter().filter(move |name| is_test(name)).map(|name| folder.path.join(name));
    let folders = ["tests", "test"].into_iter().filter(|name| folder.has(name));
    let below = folders.flat_map(move |name| files_with_tests(&folder.path.join(name), is_test));
    Box::new(loose.filter(|file| defines_tests(file)).chain(below))
}

/// Those below `top`, but for those that a `manage.py` further down runs.
pub fn files_with_tests(top: &Path, is_test: fn(&str) -> bool) -> impl Iterator<Item = PathBuf> + use<> {
    outside_sites(top, named_files(top, is_test).filter(|file| defines_tests(file)))
}

/// The same, with those whose tests may all be inherited or generated.
pub fn files_with_cases(top: &Path, is_test: fn(&str) -> bool) -> impl Iterator<Item = PathBuf> + use<> {
    let has_cases = |file: &PathBuf| {
        let (text, is_case) =
            (text_of(file), |line: &str| line.starts_with("class ") && line.contains("Test"));
        text.contains("def test") || text.contains("def load_tests") || text.lines().any(is_case)
    };
    outside_sites(top, named_files(top, is_test).filter(has_cases))
}

fn outside_sites<I: Iterator<Item = PathBuf>>(
    top: &Path,
    files: I,
) -> impl Iterator<Item = PathBuf> + use<I> {
    let (depth, mut is_django) = (top.components().count(), HashMap::new());
    files.filter(move |file| {
        let mut between = file.ancestors().take(file.components().count() - depth).skip(1);
        let is_site =
            |folder: &Path| folder.join("manage.py").exists() && choice::is_django(&Folder::read(folder));
        !between.any(|folder| *is_django.entry(folder.to_owned()).or_insert_with(|| is_site(folder)))
    })
}

pub fn is_project(folder: &Folder) -> bool {
    has_manifest(folder) || folder.has("requirements.txt")
}

/// Whether unittest or Django, run from above, is to take in the tests of this folder.
pub fn is_plain_folder(path: &Path) -> bool {
    let folder = Folder::read(path);
    !has_manifest(&folder)
        && !folder.has("manage.py")
        && config(&folder).is_none()
        && virtualenv(path).is_none()
}

/// Whether `inner` is part of the suite at `outer`. If not, that suite is told to ignore it.
pub fn collects(outer: &Path, inner: &Path) -> bool {
    let (folder, below) = (Folder::read(inner), inner.strip_prefix(outer).unwrap_or(inner));
    let stands_alone = config(&folder).is_some() || virtualenv(inner).is_some();
    match test_paths(&Folder::read(outer)).as_slice() {
        _ if !stands_alone && !has_manifest(&folder) => true,
        [] => !stands_alone,
        patterns => patterns.iter().any(|pattern| overlaps(pattern, below)),
    }
}

/// The files below `top` that pytest's default patterns match, but not those of other projects.
pub fn test_files(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    named_files(top, is_test_name)
}

fn named_files(top: &Path, is_test: fn(&str) -> bool) -> impl Iterator<Item = PathBuf> + use<> {
    let is_named = move |file: &PathBuf| file.file_name().and_then(|name| name.to_str()).is_some_and(is_test);
    engine::files::own_files(top, MANIFESTS).filter(is_named)
}

fn is_test_name(name: &str) -> bool {
    name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
}

/// A script may be called `test_connection.py`, and importing it would run it.
fn defines_tests(file: &Path) -> bool {
    text_of(file).contains("def test")
}

fn has_manifest(folder: &Folder) -> bool {
    MANIFESTS.iter().any(|name| folder.has(name))
}

/// The name and the text of the file with pytest's settings.
pub fn config(folder: &Folder) -> Option<(&'static str, String)> {
    let read = |&(name, section)| Some((name, folder.text(name).filter(|text| text.contains(section))?));
    CONFIGS.iter().find_map(read)
}

fn test_paths(folder: &Folder) -> Vec<String> {
    let Some((name, text)) = config(folder) else { return Vec::new() };
    let words = |text: &str| shell_words::split(text).unwrap_or_default();
    if name.ends_with(".toml") {
        let all = toml::from_str::<serde_json::Value>(&text).unwrap_or_default();
        let tables = [&all["pytest"], &all["tool"]["pytest"], &all["tool"]["pytest"]["ini_options"]];
        let value = tables.into_iter().find_map(|table| table.get("testpaths")).cloned().unwrap_or_default();
        return value
            .as_str()
            .map_or_else(|| serde_json::from_value(value.clone()).unwrap_or_default(), words);
    }
    let mut lines = text.lines().skip_while(|line| !line.starts_with("testpaths"));
    let first = lines.next().and_then(|line| line.split_once(['=', ':'])).map(|(_, value)| value);
    let continued = lines.take_while(|line| line.starts_with([' ', '\t', '#']) || line.is_empty());
    first.into_iter().chain(continued).flat_map(words).collect()
}

/// Whether a pattern of `testpaths` names the folder, one above it, or something within it.
fn overlaps(pattern: &str, folder: &Path) -> bool {
    let parts = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).take_while(|part| *part != "**");
    parts
        .zip(folder)
        .all(|(part, name)| globset::Glob::new(part).is_ok_and(|glob| glob.compile_matcher().is_match(name)))
}
