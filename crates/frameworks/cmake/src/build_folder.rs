//! Finding a project's build folder, and reading what CMake has written there.

use anyhow::{Context, Result, ensure};
use engine::{Folder, Suite, text_of};
use indexmap::IndexSet;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

pub const CACHE: &str = "CMakeCache.txt";
/// The key of a `[[suite]]` that names the folder.
pub const SETTING: &str = "build-folder";
const TEST_LIST: &str = "CTestTestfile.cmake";
/// How the lines begin that CMake writes to declare tests.
const PLAIN_LINES: &[&str] =
    &["#", "add_test(", "set_tests_properties(", "set_directory_properties(", "set(", "else()", "endif()"];

pub struct BuildFolder {
    pub path: PathBuf,
    cache: String,
}

impl BuildFolder {
    pub fn of(suite: &Suite) -> Result<Self> {
        let Some(given) = suite.setting(SETTING) else {
            let advice = "no build folder has tests; configure one, as with `cmake -B build`";
            return Self::all_of(&suite.root).into_iter().next().context(advice);
        };
        ensure!(given.len() == 1, "`{SETTING}` takes one folder");
        let folder = Self::read(suite.root.join(&given[0]), &suite.root);
        folder.with_context(|| format!("CMake has not configured {} for {}", given[0], suite.root.display()))
    }

    /// Those that have tests: `build` first, and then the last to be configured. They are looked for in the
    /// root, in its folders, and in such places as `build/debug` and `out/build/debug`.
    pub fn all_of(root: &Path) -> Vec<Self> {
        let within =
            |folder: PathBuf| Folder::read(&folder).names.into_iter().map(move |name| folder.join(name));
        let parents = ["", "build", "_build", "builds", "out", "out/build"].map(|name| root.join(name));
        let places = parents.into_iter().flat_map(within).chain([root.into()]);
        let mut found: Vec<Self> =
            places.filter_map(|path| Self::read(path, root)).filter(Self::has_tests).collect();
        let configured = |folder: &Self| folder.path.join(CACHE).metadata().and_then(|it| it.modified()).ok();
        found.sort_by_key(|folder| (folder.path != root.join("build"), Reverse(configured(folder))));
        found
    }

    /// A folder that was copied with its project would still build the original's sources.
    fn read(path: PathBuf, root: &Path) -> Option<Self> {
        let folder = Self { cache: text_of(&path.join(CACHE)), path };
        is_same(folder.variable("CMAKE_HOME_DIRECTORY")?, root).then_some(folder)
    }

    /// From a line such as `CMAKE_BUILD_TYPE:STRING=Debug`.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let line = self.cache.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
        Some(line.split_once('=')?.1).filter(|value| !value.is_empty())
    }

    /// CMake leaves the old lists of tests behind when testing is turned off, and their programs go stale.
    pub fn is_testing_off(&self) -> bool {
        let (file, target) = match self.variable("CMAKE_GENERATOR") {
            Some("Ninja") => ("build.ninja", "\nbuild test:"),
            Some("Unix Makefiles") => ("Makefile", "\ntest:"),
            _ => return false,
        };
        !text_of(&self.path.join(file)).contains(target)
    }

    /// Whether a folder of the sources is a part of this build.
    pub fn takes_in(&self, sources: &Path) -> bool {
        let is_for_it =
            |list: &str| list.strip_prefix("# Source directory: ").is_some_and(|own| is_same(own, sources));
        self.scripts(&[TEST_LIST]).any(|(_, text)| text.lines().any(is_for_it))
    }

    fn has_tests(&self) -> bool {
        let adds_tests =
            |line: &str| ["add_test(", "include("].iter().any(|call| line.trim_start().starts_with(call));
        self.scripts(&[TEST_LIST]).any(|(_, text)| text.lines().any(adds_tests))
    }

    /// Every file that CTest reads for its tests, unless one of them runs a program or reads anything else.
    pub fn plain_scripts(&self) -> Option<Vec<PathBuf>> {
        let is_plain = |file: &Path, line: &str| match named_by(file, line) {
            Some(other) => !other.to_string_lossy().contains(['$', '"', '\\']),
            None => line.trim().is_empty() || PLAIN_LINES.iter().any(|it| line.trim_start().starts_with(it)),
        };
        let scripts = self.scripts(&[TEST_LIST, "CTestCustom.cmake", "CTestCustom.ctest"]);
        scripts.map(|(file, text)| text.lines().all(|line| is_plain(&file, line)).then_some(file)).collect()
    }

    /// These files of the folder and all that they lead to, each with its text.
    fn scripts(&self, names: &[&str]) -> impl Iterator<Item = (PathBuf, String)> {
        let mut files = IndexSet::<PathBuf>::from_iter(names.iter().map(|name| self.path.join(name)));
        (0..).map_while(move |at| {
            let file = files.get_index(at)?.clone();
            let text = text_of(&file);
            files.extend(text.lines().filter_map(|line| named_by(&file, line)));
            Some((file, text))
        })
    }
}

/// The script that a line of another leads to.
fn named_by(script: &Path, line: &str) -> Option<PathBuf> {
    match line.trim().strip_suffix("\")")?.split_once('"')? {
        ("subdirs(", folder) => Some(script.with_file_name(folder).join(TEST_LIST)),
        ("include(" | "if(EXISTS ", file) if file.starts_with('/') => Some(file.into()),
        _ => None,
    }
}

fn is_same(written: &str, folder: &Path) -> bool {
    Path::new(written).canonicalize().is_ok_and(|path| folder.canonicalize().is_ok_and(|own| own == path))
}
