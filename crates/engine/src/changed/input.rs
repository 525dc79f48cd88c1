//! One thing that a test used, and its digest.

use super::parts::Parts;
use super::tree::{self, Trees, is_born_since};
use crate::adapter::Suite;
use crate::stamp::{Stamp, hash, stamp};
use host::{os, project};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The digest of an input that changed while the tests ran. No other matches it.
pub const UNKNOWN: u64 = 0;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// The body of a function, without those within it. See [`Parts`] for its name.
    Function(PathBuf, String),
    /// A source file without the bodies of its functions.
    Outline(PathBuf),
    /// See [`crate::Outline::effects`].
    Effects(PathBuf),
    Contents(PathBuf),
    Presence(PathBuf),
    Listing(PathBuf),
    /// The stamps of the suite's files that git does not ignore.
    Suite,
    Variable(String),
    Environment,
    Everything,
    /// The same, but of a source file that has functions, only that it is there.
    Surroundings,
    /// The same of every file in the suite's language, and nothing of what its build has just made.
    AllButSources,
}

impl Input {
    pub fn path(&self) -> Option<&PathBuf> {
        use Input::*;
        match self {
            Function(path, _)
            | Outline(path)
            | Effects(path)
            | Contents(path)
            | Presence(path)
            | Listing(path) => Some(path),
            Suite | Variable(_) | Environment | Everything | Surroundings | AllButSources => None,
        }
    }
}

/// The digests of a suite's inputs at one time.
pub struct State<'a> {
    suite: &'a Suite,
    trees: &'a Trees<'a>,
    /// Once the tests are over: when they started.
    tests_started: Option<SystemTime>,
    digests: HashMap<Input, u64>,
    /// Each with its file's stamp from before it was read.
    parts: HashMap<PathBuf, (Option<Stamp>, Parts)>,
    top: &'a Path,
}

impl<'a> State<'a> {
    pub fn new(suite: &'a Suite, trees: &'a Trees<'a>) -> Self {
        let top = suite.folders().last().unwrap_or(&suite.root);
        Self { suite, trees, tests_started: None, digests: HashMap::new(), parts: HashMap::new(), top }
    }

    /// The state once the tests are over. It takes over the parts of the files that nobody has touched.
    pub fn after_tests(&mut self, started: SystemTime) -> Self {
        let mut parts = std::mem::take(&mut self.parts);
        parts.retain(|file, (known, _)| {
            let found = file.metadata().ok().filter(|found| !os::is_changed_since(found, started));
            found.is_some_and(|found| Some(os::file_stamp(&found)) == *known)
        });
        Self { tests_started: Some(started), parts, ..Self::new(self.suite, self.trees) }
    }

    pub fn digest(&mut self, input: &Input) -> u64 {
        if let Some(&known) = self.digests.get(input) {
            return known;
        }
        let digest = match input {
            Input::Function(file, name) => hash(self.parts(file).body(name)),
            Input::Outline(file) => self.parts(file).outline,
            Input::Effects(file) => hash(self.parts(file).effects.as_deref().unwrap_or_default()),
            Input::Contents(file) => hash(file.metadata().ok().map(|found| match found.is_dir() {
                true => os::mode(&found).into(),
                // There are many libraries, and nobody edits them back and forth.
                false => {
                    tree::contents(file, &found, file.starts_with(self.top) && !project::is_installed(file))
                }
            })),
            Input::Presence(path) => hash(path.metadata().ok().map(|found| found.is_dir())),
            Input::Listing(folder) => hash(self.entries(folder)),
            Input::Suite => project::files(&self.suite.root, None, Vec::new())
                .filter(|file| !self.trees.is_report(file))
                .fold(1u64, |sum, file| sum.wrapping_add(hash((stamp(&file), file)))),
            Input::Variable(name) => hash(self.suite.variable(name)),
            Input::Environment => tree::environment(),
            Input::Everything => self.everything(&[], &[]).unwrap_or(UNKNOWN),
            Input::Surroundings => {
                let sources = self.files_with_functions();
                self.everything(&sources, &[]).unwrap_or(UNKNOWN)
            }
            Input::AllButSources => {
                let description = self.suite.description();
                let is_built = |file: &Path| description.builds_first && project::is_built(file);
                let sources = self.files(|file| description.is_in_language(file) && !is_built(file));
                self.everything(&sources, &self.files(is_built)).unwrap_or(UNKNOWN)
            }
        };
        self.digests.insert(input.clone(), digest);
        digest
    }

    /// The digest once the tests are over, unless nobody knows what they saw. `before` is their start.
    pub fn settled_digest(&mut self, input: &Input, before: &State) -> u64 {
        let digest = self.digest(input);
        let has_changed = before.digests.get(input).is_some_and(|&earlier| earlier != digest);
        let is_sure = match input.path() {
            Some(path) if has_changed || self.is_written(input) => {
                self.trees.is_output(path, None, self.is_ignored(path), None)
            }
            _ => *input != Input::Suite || !has_changed,
        };
        if is_sure { digest } else { UNKNOWN }
    }

    /// Whether it is the system's or a test's own, and so says nothing of the project.
    pub fn is_transient(&self, input: &Input) -> bool {
        let Some(path) = input.path().filter(|path| !path.starts_with(self.top)) else { return false };
        let temporary = [self.suite.variable("TMPDIR").map(PathBuf::from), Some("/tmp".into())];
        let mut temporary =
            temporary.into_iter().flatten().flat_map(|one| [one.canonicalize().ok(), Some(one)]);
        let is_new = |started| path.ancestors().any(|one| is_born_since(one, started));
        ["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder))
            || temporary.any(|folder| folder.is_some_and(|folder| path.starts_with(folder)))
                && (!path.parent().is_some_and(Path::exists)
                    || self.tests_started.is_some_and(is_new)
                    || self.is_written(input))
    }

    pub fn data_files(&self) -> Vec<PathBuf> {
        let is_prose = |file: &Path| file.extension().is_some_and(|end| end == "md" || end == "rst");
        let is_data =
            |file: &PathBuf| !self.trees.is_code(file) && !is_prose(file) && !self.trees.is_report(file);
        project::files(&self.suite.root, None, Vec::new()).filter(is_data).collect()
    }

    pub fn parts(&mut self, file: &Path) -> &Parts {
        &self.parts.entry(file.into()).or_insert_with(|| (stamp(file), Parts::read(self.suite, file))).1
    }

    /// Says that the input has changed, as a sentence's clause.
    pub fn describe(&mut self, input: &Input) -> String {
        let path = input.path().map(|path| match path.starts_with(self.top) {
            true => project::relative(path, &self.suite.root),
            false => path.display().to_string(),
        });
        let path = path.unwrap_or_default();
        match input {
            Input::Function(file, name) => match self.parts(file).line_of(name) {
                Some(line) => format!("the function at {path}:{line} has changed"),
                None => format!("{path} has changed"),
            },
            Input::Outline(file) if self.parts(file).has_functions() => {
                format!("{path} has changed outside the bodies of its functions")
            }
            Input::Effects(_) => format!("what {path} does as it loads has changed"),
            Input::Outline(_) | Input::Contents(_) => format!("{path} has changed"),
            Input::Presence(_) => format!("{path} has come or gone"),
            Input::Listing(_) => format!("the names in {path} have changed"),
            Input::Suite => "a file of the suite has changed".into(),
            Input::Variable(name) => format!("${name} has changed"),
            Input::Environment => "the environment has changed".into(),
            Input::Surroundings => "something besides the functions of its sources has changed".into(),
            Input::AllButSources => "something besides the text of its sources has changed".into(),
            Input::Everything => "something has changed, and not all that the tests use can be seen".into(),
        }
    }

    pub fn files_with_functions(&mut self) -> Vec<PathBuf> {
        let description = self.suite.description();
        let mut files = self.files(|file| description.is_in_language(file));
        files.retain(|file| self.parts(file).has_functions());
        files
    }

    fn files(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let trees = self.trees().unwrap_or_default();
        trees.iter().flat_map(|tree| tree.files.keys()).filter(|file| is_wanted(file)).cloned().collect()
    }

    /// Of the files that are `outlined`, only the paths count, and nothing of those that are `left_out`.
    fn everything(&self, outlined: &[PathBuf], left_out: &[PathBuf]) -> Option<u64> {
        let trees = self.trees()?;
        let contents =
            |path: &PathBuf| trees.iter().find_map(|tree| tree.files.get(path)).map_or(0, |file| file.hash);
        let files = outlined
            .iter()
            .fold(tree::total(&trees), |sum, path| sum.wrapping_sub(contents(path)).wrapping_add(hash(path)));
        let files = left_out.iter().map(contents).fold(files, u64::wrapping_sub);
        Some(hash((files, tree::environment(), tree::programs(self.suite))))
    }

    fn trees(&self) -> Option<Vec<std::sync::Arc<tree::Tree>>> {
        match self.tests_started {
            Some(_) => self.trees.after(self.suite),
            None => self.trees.before(self.suite),
        }
    }

    fn entries(&self, folder: &Path) -> Option<Vec<PathBuf>> {
        let paths = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let mut paths: Vec<_> =
            paths.filter(|path| !project::is_scratch(path) && !self.trees.is_report(path)).collect();
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Some(paths)
    }

    fn is_written(&self, input: &Input) -> bool {
        let (Some(started), Some(path)) = (self.tests_started, input.path()) else { return false };
        let Some(found) = path.metadata().ok().filter(|found| os::is_changed_since(found, started)) else {
            return false;
        };
        match input {
            Input::Listing(_) => self.entries(path).iter().flatten().any(|one| is_born_since(one, started)),
            Input::Presence(_) => is_born_since(path, started),
            _ => !found.is_dir() || is_born_since(path, started),
        }
    }

    fn is_ignored(&self, path: &Path) -> bool {
        let mut beside =
            path.parent().into_iter().flat_map(|folder| project::walk(folder, Some(1), Vec::new()));
        !beside.any(|entry| entry.path() == path)
    }
}
