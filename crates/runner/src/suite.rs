//! A suite: one framework at one root.

use crate::adapter::{Adapter, Traits};
use protocol::SuiteId;
use protocol::config::SuiteConfig;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Suite {
    pub id: SuiteId,
    /// Absolute.
    pub root: PathBuf,
    /// Empty unless `verdikt.toml` describes the suite.
    pub config: SuiteConfig,
    pub adapter: &'static dyn Adapter,
    /// Put before its namespaces where the run has several suites.
    pub prefix: Option<String>,
}

impl Suite {
    pub fn traits(&self) -> Traits {
        self.adapter.traits()
    }

    /// Its root and the folders above, up to the top of its repository, or else of the project.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let below_project =
            Path::new(&self.id.root).components().take_while(|part| matches!(part, Component::Normal(_)));
        let depth = self.root.ancestors().position(|folder| folder.join(".git").exists());
        self.root.ancestors().take(1 + depth.unwrap_or(below_project.count()))
    }

    /// An environment variable as the suite's processes will see it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.config.env.get(name).map(OsString::from).or_else(|| std::env::var_os(name))
    }

    /// A command that runs in the suite's root, with its configured environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        // A relative path would be looked up from our directory on some systems.
        let is_path = Path::new(&program).components().count() > 1;
        let mut command =
            Command::new(if is_path { self.root.join(program.as_ref()) } else { program.as_ref().into() });
        command.current_dir(&self.root).env("PWD", &self.root).envs(&self.config.env);
        command
    }

    /// The prefix that tells this suite from others by its folder, and from others in the same
    /// folder by its framework.
    pub(crate) fn prefix_among(&self, shares_root: bool) -> Option<String> {
        let SuiteId { framework, root, ordinal } = &self.id;
        let folder = if root == "." { String::new() } else { format!("{root}:") };
        match (shares_root, ordinal) {
            (true, 0) => Some(format!("{folder}{framework}:")),
            (true, _) => Some(format!("{folder}{framework}-{}:", ordinal + 1)),
            _ if root == "." => None,
            _ if self.traits().file_namespaces => Some(format!("{root}/")),
            _ => Some(folder),
        }
    }

    /// A name that the user gave, without this suite's prefix if it has that.
    pub(crate) fn local_names<'a>(&self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let prefixes = [true, false].into_iter().filter_map(|shares_root| self.prefix_among(shares_root));
        prefixes.filter_map(|prefix| name.strip_prefix(&prefix)).chain([name])
    }

    /// A namespace as the run shows it.
    pub(crate) fn shown(&self, ns: &str) -> String {
        [self.prefix.as_deref().unwrap_or(""), ns].concat()
    }
}

/// Gives prefixes to the suites of a run that has several, so that no two tests share an id.
pub(crate) fn assign_prefixes(suites: &mut [Suite]) {
    if suites.len() < 2 {
        return;
    }
    for at in 0..suites.len() {
        let suite = &suites[at];
        // Files of different frameworks have different names already.
        let may_collide = |other: &&Suite| {
            let are_names = !suite.traits().file_namespaces && !other.traits().file_namespaces;
            other.root == suite.root && (are_names || other.id.framework == suite.id.framework)
        };
        suites[at].prefix = suite.prefix_among(suites.iter().filter(may_collide).count() > 1);
    }
}

/// A folder and the names in it, read once for all adapters.
pub struct Folder {
    pub path: PathBuf,
    pub names: Vec<String>,
}

impl Folder {
    /// A folder that cannot be read is empty.
    pub fn read(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let entries = std::fs::read_dir(&path).into_iter().flatten().flatten();
        Self { names: entries.filter_map(|entry| entry.file_name().into_string().ok()).collect(), path }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|found| found == name)
    }

    /// The text of a file in the folder, if it is there.
    pub fn text(&self, name: &str) -> Option<String> {
        self.has(name).then(|| text_of(&self.path.join(name)))
    }
}

/// The text of a source file. One that cannot be read is empty.
pub fn text_of(file: &Path) -> String {
    encoding_rs::UTF_8.decode(&std::fs::read(file).unwrap_or_default()).0.into()
}
