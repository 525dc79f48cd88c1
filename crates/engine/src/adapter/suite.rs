//! A suite: one framework at one root.

use super::{Adapter, Description};
use host::config::SuiteConfig;
use host::project;
use protocol::{Query, SuiteId};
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
    pub fn description(&self) -> Description {
        self.adapter.describe()
    }

    /// Its root and the folders above, up to the top of its repository, or else of the project.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let below_project =
            Path::new(&self.id.root).components().take_while(|part| matches!(part, Component::Normal(_)));
        let depth = self.root.ancestors().position(|folder| folder.join(".git").exists());
        self.root.ancestors().take(1 + depth.unwrap_or(below_project.count()))
    }

    /// A key of its `[[suite]]` that the framework's conventions add.
    pub fn setting(&self, key: &str) -> Option<&[String]> {
        self.config.settings.get(key).map(Vec::as_slice)
    }

    /// An environment variable as the suite's processes will see it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.config.env.get(name).map(OsString::from).or_else(|| std::env::var_os(name))
    }

    /// Whether a variable is set to a word for "no".
    pub fn is_off(&self, name: &str) -> bool {
        let value = self.variable(name).unwrap_or_default();
        ["0", "false", "off"].iter().any(|word| value.eq_ignore_ascii_case(word))
    }

    pub(crate) fn is_in_repl(&self, query: &Query) -> bool {
        query.repl.is_some() && self.description().runs_in_repl
    }

    pub(crate) fn keeps_spares(&self, query: &Query) -> bool {
        !query.cold && (self.variable("CI").is_none_or(|value| value.is_empty()) || self.is_off("CI"))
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
            _ if self.description().file_namespaces => Some(format!("{root}/")),
            _ => Some(folder),
        }
    }

    /// A name that the user gave, without this suite's prefix if it has that.
    pub(crate) fn local_names<'a>(&self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let prefixes = [true, false].into_iter().filter_map(|shares_root| self.prefix_among(shares_root));
        prefixes.filter_map(|prefix| name.strip_prefix(&prefix)).chain([name])
    }

    /// Makes a namespace that is a file relative to the root.
    pub(crate) fn localise(&self, ns: &mut String) {
        if ns.starts_with(['/', '.']) && self.description().file_namespaces {
            *ns = project::relative(&self.root.join(&ns), &self.root);
        }
    }

    /// A namespace as the run shows it.
    pub(crate) fn shown(&self, ns: &str) -> String {
        [self.prefix.as_deref().unwrap_or(""), ns].concat()
    }
}

/// Gives prefixes to the suites of a run that has several, so that no two tests share an id.
pub fn assign_prefixes(suites: &mut [Suite]) {
    if suites.len() < 2 {
        return;
    }
    for at in 0..suites.len() {
        let suite = &suites[at];
        // Files of different frameworks have different names already.
        let may_collide = |other: &&Suite| {
            let are_names = !suite.description().file_namespaces && !other.description().file_namespaces;
            other.root == suite.root && (are_names || other.id.framework == suite.id.framework)
        };
        suites[at].prefix = suite.prefix_among(suites.iter().filter(may_collide).count() > 1);
    }
}
