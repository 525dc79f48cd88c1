//! Finding the suites that a query concerns.

use crate::adapter::Adapter;
use crate::adapters;
use crate::suite::{Folder, Suite, assign_prefixes};
use anyhow::{Context, Result, ensure};
use protocol::config::{self, Config, SuiteConfig};
use protocol::{Query, SuiteId, project};
use std::path::{Path, PathBuf};

/// Folders of other people's code and of test data, which only a path argument enters.
const NOT_SCANNED: &[&str] = &[
    "__fixtures__",
    "checkouts",
    "fixture",
    "fixtures",
    "lua_modules",
    "node_modules",
    "site-packages",
    "target",
    "test-data",
    "test-fixtures",
    "test-resources",
    "test_data",
    "testdata",
    "third-party",
    "third_party",
    "vendor",
];

pub fn suites(query: &Query) -> Result<Vec<Suite>> {
    let framework = query.framework.as_deref().map(adapters::named).transpose()?;
    let finder = Finder { project: query.project.as_ref(), framework };
    let mut suites = match query.paths.as_slice() {
        _ if query.retest => finder.outstanding(query)?,
        [] => finder.around(query.cwd.as_ref())?,
        paths => {
            paths.iter().map(|one| finder.under(one.path.as_ref())).collect::<Result<Vec<_>>>()?.concat()
        }
    };
    let mut seen = std::collections::HashSet::new();
    suites.retain(|suite| seen.insert(suite.id.clone()));
    if suites.iter().filter(|suite| suite.prefix.is_none()).count() > 1 {
        assign_prefixes(&mut suites);
    }
    Ok(suites)
}

/// Whether a walk in search of tests enters this folder.
pub(crate) fn is_scanned(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && !NOT_SCANNED.iter().any(|name| entry.file_name() == *name)
        && !entry.path().join("pyvenv.cfg").exists()
}

struct Finder<'a> {
    project: &'a Path,
    framework: Option<&'static dyn Adapter>,
}

impl Finder<'_> {
    /// The suite that `cwd` is in and those below its root, or else those below `cwd`.
    fn around(&self, cwd: &Path) -> Result<Vec<Suite>> {
        let nearest = if cwd == self.project { None } else { self.enclosing(cwd)?.into_iter().next() };
        self.under(nearest.as_ref().map_or(cwd, |suite| &suite.root))
    }

    /// The suites that hold tests at or below `path`.
    fn under(&self, path: &Path) -> Result<Vec<Suite>> {
        let enclosing = self.enclosing(path)?;
        let mut suites = Vec::new();
        for (at, suite) in enclosing.iter().enumerate() {
            let (nearer, further) = enclosing.split_at(at);
            let is_shadowed =
                nearer.iter().any(|inner| inner.traits().extensions == suite.traits().extensions);
            if suite.root == enclosing[0].root || !is_shadowed && has_files_for(suite, path) {
                // A member stands for its workspace.
                let owner =
                    |inner, outer| if !is_configured(inner) && runs(outer, inner) { outer } else { inner };
                suites.push(further.iter().fold(suite, owner).clone());
            }
        }
        if path.is_dir() {
            self.scan(path, &mut suites)?;
        }
        if let (Some(adapter), true) = (self.framework, suites.is_empty()) {
            let root = if path.starts_with(self.project) { self.project } else { path };
            let root = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
            suites.push(self.suite(adapter, root, SuiteConfig::default(), 0));
        }
        Ok(suites)
    }

    /// The folders from `path` upwards, to the top of its project.
    fn upwards<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        let top = if path.starts_with(self.project) { self.project } else { project::root(path) };
        let depth = path.ancestors().take_while(|folder| folder.starts_with(top)).count();
        path.ancestors().take(depth)
    }

    /// The suites of every `verdikt.toml` at or above `path`.
    fn configured_above(&self, path: &Path) -> Result<Vec<Suite>> {
        let files = self.upwards(path).filter(|folder| folder.is_dir()).map(|folder| self.configured(folder));
        Ok(files.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The suites with a root at or above `path`, the nearest first.
    fn enclosing(&self, path: &Path) -> Result<Vec<Suite>> {
        let configured = self.configured_above(path)?;
        let rooted_in = |folder: &Path| {
            let own: Vec<Suite> = configured.iter().filter(|suite| suite.root == folder).cloned().collect();
            if own.is_empty() { self.detected(&Folder::read(folder)) } else { own }
        };
        Ok(self.upwards(path).flat_map(rooted_in).collect())
    }

    /// Adds the suites below `top`. Nothing is detected within a configured suite.
    fn scan(&self, top: &Path, suites: &mut Vec<Suite>) -> Result<()> {
        suites.extend(self.configured_above(top)?.into_iter().filter(|suite| suite.root.starts_with(top)));
        let is_covered = |suites: &[Suite], folder: &Path| {
            suites.iter().any(|suite| is_configured(suite) && folder.starts_with(&suite.root))
        };
        if is_covered(suites, top) {
            return Ok(());
        }
        let mut walk = ignore::WalkBuilder::new(top);
        walk.require_git(false).sort_by_file_name(Ord::cmp).filter_entry(is_scanned);
        for entry in walk.build().flatten().filter(|entry| entry.depth() > 0) {
            if is_covered(suites, entry.path()) {
                continue;
            }
            let folder = Folder::read(entry.path());
            if folder.has(config::FILE_NAME) {
                suites.extend(self.configured(&folder.path)?);
            }
            for found in self.detected(&folder) {
                if !is_covered(suites, &found.root) && !suites.iter().any(|outer| runs(outer, &found)) {
                    suites.push(found);
                }
            }
        }
        Ok(())
    }

    /// The suites that a retest concerns. One that is no longer there is run all the same if its
    /// folder is, so that it says what it lacks.
    fn outstanding(&self, query: &Query) -> Result<Vec<Suite>> {
        let mut suites: Vec<Suite> = Vec::new();
        for target in &query.outstanding {
            if suites.iter().any(|suite| suite.id == target.suite) {
                continue;
            }
            let root = path_clean::clean(self.project.join(&target.suite.root));
            let adapter = adapters::named(&target.suite.framework)?;
            let found = self.enclosing(&root)?.into_iter().find(|suite| suite.id == target.suite);
            let suite = found
                .unwrap_or_else(|| self.suite(adapter, &root, SuiteConfig::default(), target.suite.ordinal));
            suites.push(Suite { prefix: target.prefix.clone(), ..suite });
        }
        suites.retain(|suite| self.is_wanted(suite.adapter));
        Ok(suites)
    }

    fn detected(&self, folder: &Folder) -> Vec<Suite> {
        let found: Vec<_> =
            adapters::all().filter(|&one| self.is_wanted(one) && one.detect(folder)).collect();
        let is_replaced = |name| found.iter().any(|other| other.traits().replaces.contains(&name));
        let kept = found.iter().filter(|one| !is_replaced(one.traits().name));
        kept.map(|&adapter| self.suite(adapter, &folder.path, SuiteConfig::default(), 0)).collect()
    }

    /// The suites of the `verdikt.toml` in this folder.
    fn configured(&self, folder: &Path) -> Result<Vec<Suite>> {
        let file = folder.join(config::FILE_NAME);
        let mut suites: Vec<Suite> = Vec::new();
        for mut config in Config::load(folder)?.suites {
            let root = folder.join(config.root.as_deref().unwrap_or("."));
            let root = root
                .canonicalize()
                .with_context(|| format!("{}: no root {}", file.display(), root.display()))?;
            let adapters = match &config.framework {
                Some(name) => vec![adapters::named(name).with_context(|| file.display().to_string())?],
                None => Self { framework: None, ..*self }
                    .detected(&Folder::read(&root))
                    .iter()
                    .map(|suite| suite.adapter)
                    .collect(),
            };
            ensure!(
                adapters.len() == 1,
                "{}: say which `framework` the suite at {} has",
                file.display(),
                root.display()
            );
            let name = adapters[0].traits().name;
            config.framework = Some(name.into());
            let ordinal =
                suites.iter().filter(|other| other.root == root && other.id.framework == name).count();
            suites.push(self.suite(adapters[0], &root, config, ordinal as u32));
        }
        suites.retain(|suite| self.is_wanted(suite.adapter));
        Ok(suites)
    }

    fn is_wanted(&self, adapter: &dyn Adapter) -> bool {
        self.framework.is_none_or(|wanted| wanted.traits().name == adapter.traits().name)
    }

    fn suite(&self, adapter: &'static dyn Adapter, root: &Path, config: SuiteConfig, ordinal: u32) -> Suite {
        let id = SuiteId {
            framework: adapter.traits().name.into(),
            root: project::relative(root, self.project),
            ordinal,
        };
        Suite { id, root: root.into(), config, adapter, prefix: None }
    }
}

fn is_configured(suite: &Suite) -> bool {
    suite.config.framework.is_some()
}

/// Whether running `outer` already runs the tests of `inner`.
fn runs(outer: &Suite, inner: &Suite) -> bool {
    let is_same_kind =
        outer.id.framework == inner.id.framework || outer.traits().replaces.contains(&inner.traits().name);
    is_same_kind
        && inner.root.starts_with(&outer.root)
        && (outer.root == inner.root || outer.adapter.owns(&outer.root, &inner.root))
}

/// Whether a file at or below `path` is in the suite's language.
fn has_files_for(suite: &Suite, path: &Path) -> bool {
    let known = suite.traits().extensions;
    let is_known = |file: PathBuf| file.extension().is_some_and(|own| known.iter().any(|one| own == *one));
    !known.is_empty() && project::files(path, None, Vec::new()).any(is_known)
}
