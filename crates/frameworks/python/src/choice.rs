//! Whether a folder's tests are for unittest or Django rather than for pytest.

use crate::environment::has_package;
use crate::project;
use engine::{Folder, text_of};
use std::path::{Path, PathBuf};

pub fn is_django(folder: &Folder) -> bool {
    if !folder.text("manage.py").is_some_and(|text| text.to_lowercase().contains("django")) {
        return false;
    }
    let around = folders_around(&folder.path);
    let files = Vec::from_iter(project::files_with_tests(&folder.path, is_test_name));
    !files.is_empty() && !has_package(&around, "pytest_django") && !needs_pytest(&around, &files)
}

pub fn is_unittest(folder: &Folder) -> bool {
    let mut files = project::suite_files(folder, is_test_name).peekable();
    if files.peek().is_none() {
        return false;
    }
    let around = folders_around(&folder.path);
    let is_part_of_another = || {
        let mut above = around[1..].iter().map(Folder::read);
        !project::is_project(folder) && above.any(|one| project::is_project(&one) || project::is_suite(&one))
    };
    // pytest finds nothing where there is only a `tests.py`.
    if has_package(&around, "pytest") && (project::is_suite(folder) || is_part_of_another()) {
        return false;
    }
    let files = Vec::from_iter(files);
    !needs_pytest(&around, &files) && files.iter().any(|file| text_of(file).contains("TestCase"))
}

pub fn is_test_name(name: &str) -> bool {
    name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py")
}

/// The folder and those above it, up to the top of its repository.
fn folders_around(folder: &Path) -> Vec<&Path> {
    let depth = folder.ancestors().position(|above| above.join(".git").exists());
    folder.ancestors().take(depth.map_or(usize::MAX, |depth| depth + 1)).collect()
}

/// Whether the project is set up for pytest, or has tests that unittest would pass over in silence.
fn needs_pytest(around: &[&Path], files: &[PathBuf]) -> bool {
    let is_set_up = |folder: Folder| {
        project::config(&folder).is_some()
            || folder.has("conftest.py")
            || folder.text(host::config::FILE_NAME).is_some_and(|text| text.contains("pytest"))
    };
    around.iter().map(Folder::read).any(is_set_up) || files.iter().any(|file| is_for_pytest(&text_of(file)))
}

fn is_for_pytest(source: &str) -> bool {
    source.lines().filter(|line| !line.starts_with(' ')).map(str::trim_end).any(|line| {
        let function = line.trim_start_matches("async ").strip_prefix("def test");
        let class = line.strip_prefix("class ").and_then(|rest| rest.split_once(':')).map(|(head, _)| head);
        let class = class.map(|head| head.trim_end_matches("(object)").trim_end_matches("()"));
        // A class without a base may be a mixin for real test cases.
        let is_mixin =
            |name: &str| name.contains("Mixin") || name.contains("Base") || source.matches(name).count() > 1;
        ["import pytest", "from pytest "].iter().any(|start| line.starts_with(start))
            || function.is_some_and(|rest| !rest.starts_with("_suite("))
            || class.is_some_and(|name| name.starts_with("Test") && !name.contains('(') && !is_mixin(name))
    })
}
