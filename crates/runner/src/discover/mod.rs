//! Finding the suites that a query concerns.

mod faulty;
mod folders;

pub(crate) use folders::{is_foreign, is_scanned, neighbours, own_files};

use crate::adapter::Adapter;
use crate::adapters;
use crate::suite::{Folder, Suite, assign_prefixes};
use anyhow::{Context, Result, bail};
use folders::has_files_for;
use protocol::config::{self, Config, SuiteConfig};
use protocol::{Note, Query, SuiteId, project};
use std::cell::RefCell;
use std::path::Path;

const MOST_NAMED: usize = 5;

/// With a note of the tests that were found and that no adapter runs.
pub fn suites(query: &Query) -> Result<(Vec<Suite>, Option<Note>)> {
    let framework = query.framework.as_deref().map(adapters::named).transpose()?;
    let unsupported = &RefCell::default();
    let finder = Finder { project: query.project.as_ref(), framework, unsupported };
    let mut suites = match query.paths.as_slice() {
        _ if query.retest => finder.outstanding(query)?,
        [] => finder.around(query.cwd.as_ref()),
        paths => paths.iter().flat_map(|one| finder.under(one.path.as_ref())).collect(),
    };
    let mut seen = std::collections::HashSet::new();
    suites.retain(|suite| seen.insert(suite.id.clone()));
    if suites.iter().filter(|suite| suite.prefix.is_none()).count() > 1 {
        assign_prefixes(&mut suites);
    }
    Ok((suites, left_out(&unsupported.take()).filter(|_| framework.is_none())))
}

/// A report of the other suites must not pass over these in silence.
fn left_out(places: &[String]) -> Option<Note> {
    let (named, others) = places.split_at(places.len().min(MOST_NAMED));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    let text = format!("not run, for want of a command suite in verdikt.toml: {}{more}", named.join(", "));
    (!places.is_empty()).then(|| Note::new(text))
}

struct Finder<'a> {
    project: &'a Path,
    framework: Option<&'static dyn Adapter>,
    unsupported: &'a RefCell<Vec<String>>,
}

impl Finder<'_> {
    /// The suite that `cwd` is in and those below its root, or else those below `cwd`.
    fn around(&self, cwd: &Path) -> Vec<Suite> {
        let nearest = if cwd == self.project { None } else { self.enclosing(cwd).into_iter().next() };
        self.under(nearest.as_ref().map_or(cwd, |suite| &suite.root))
    }

    /// The suites that hold tests at or below `path`.
    fn under(&self, path: &Path) -> Vec<Suite> {
        let enclosing = self.enclosing(path);
        let mut suites = Vec::new();
        for (at, suite) in enclosing.iter().enumerate() {
            let (nearer, further) = enclosing.split_at(at);
            let is_shadowed =
                nearer.iter().any(|inner| inner.traits().extensions == suite.traits().extensions);
            if suite.root == enclosing[0].root
                || is_faulty(suite)
                || !is_shadowed && has_files_for(suite, path)
            {
                // A member stands for its workspace.
                let owner =
                    |inner, outer| if !is_configured(inner) && runs(outer, inner) { outer } else { inner };
                suites.push(further.iter().fold(suite, owner).clone());
            }
        }
        if path.is_dir() {
            self.scan(path, &mut suites);
        }
        if let (Some(adapter), true) = (self.framework, suites.is_empty()) {
            let root = if path.starts_with(self.project) { self.project } else { path };
            let root = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
            suites.push(self.suite(adapter, root, SuiteConfig::default(), 0));
        }
        suites
    }

    /// The folders from `path` upwards, to the top of its project.
    fn upwards<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        let top = if path.starts_with(self.project) { self.project } else { project::root(path) };
        let depth = path.ancestors().take_while(|folder| folder.starts_with(top)).count();
        path.ancestors().take(depth)
    }

    /// The suites of every `verdikt.toml` at or above `path`.
    fn configured_above(&self, path: &Path) -> Vec<Suite> {
        self.upwards(path)
            .filter(|folder| folder.is_dir())
            .flat_map(|folder| self.configured(folder))
            .collect()
    }

    /// The suites with a root at or above `path`, the nearest first.
    fn enclosing(&self, path: &Path) -> Vec<Suite> {
        let configured = self.configured_above(path);
        let rooted_in = |folder: &Path| {
            let own: Vec<Suite> = configured.iter().filter(|suite| suite.root == folder).cloned().collect();
            if own.iter().any(is_configured) {
                own
            } else {
                [own, self.detected(&Folder::read(folder))].concat()
            }
        };
        self.upwards(path).flat_map(rooted_in).collect()
    }

    /// Adds the suites below `top`. Nothing is detected within a configured suite.
    fn scan(&self, top: &Path, suites: &mut Vec<Suite>) {
        suites.extend(self.configured_above(top).into_iter().filter(|suite| suite.root.starts_with(top)));
        let is_covered = |suites: &[Suite], folder: &Path| {
            suites.iter().any(|suite| is_configured(suite) && folder.starts_with(&suite.root))
        };
        if is_covered(suites, top) {
            return;
        }
        self.look_for_unsupported(&Folder::read(top), suites);
        let mut walk = project::walker(top);
        walk.ignore(true).sort_by_file_name(Ord::cmp).filter_entry(is_scanned);
        for entry in walk.build().flatten().filter(|entry| entry.depth() > 0) {
            if is_covered(suites, entry.path()) {
                continue;
            }
            let folder = Folder::read(entry.path());
            if folder.has(config::FILE_NAME) {
                suites.extend(self.configured(&folder.path));
            }
            for found in self.detected(&folder) {
                if !is_covered(suites, &found.root) && !suites.iter().any(|outer| runs(outer, &found)) {
                    suites.push(found);
                }
            }
            self.look_for_unsupported(&folder, suites);
        }
    }

    fn look_for_unsupported(&self, folder: &Folder, suites: &[Suite]) {
        let tool = adapters::all().find_map(|adapter| adapter.unsupported(folder));
        let tool = tool.filter(|_| suites.iter().all(|suite| suite.root != folder.path));
        let place = |tool| format!("{} ({tool})", project::relative(&folder.path, self.project));
        self.unsupported.borrow_mut().extend(tool.map(place));
    }

    /// The suites that a retest concerns. One that is no longer there is run all the same if its
    /// folder is, so that it says what it lacks. A faulty `verdikt.toml` kept its suites from running.
    fn outstanding(&self, query: &Query) -> Result<Vec<Suite>> {
        let (mut suites, mut described) = (Vec::<Suite>::new(), Vec::new());
        for target in &query.outstanding {
            if suites.iter().any(|suite| suite.id == target.suite) {
                continue;
            }
            let root = path_clean::clean(self.project.join(&target.suite.root));
            let adapter = if target.suite.framework == config::FILE_NAME {
                described.extend(self.under(&root));
                faulty::MENDED
            } else {
                adapters::named(&target.suite.framework)?
            };
            let found = self.enclosing(&root).into_iter().find(|suite| suite.id == target.suite);
            let suite = found
                .unwrap_or_else(|| self.suite(adapter, &root, SuiteConfig::default(), target.suite.ordinal));
            suites.push(Suite { prefix: target.prefix.clone(), ..suite });
        }
        suites.retain(|suite| is_faulty(suite) || self.is_wanted(suite.adapter));
        Ok([suites, described].concat())
    }

    fn detected(&self, folder: &Folder) -> Vec<Suite> {
        let found: Vec<_> =
            adapters::all().filter(|&one| self.is_wanted(one) && one.detect(folder)).collect();
        let is_replaced = |name| found.iter().any(|other| other.traits().replaces.contains(&name));
        let kept = found.iter().filter(|one| !is_replaced(one.traits().name));
        kept.map(|&adapter| self.suite(adapter, &folder.path, SuiteConfig::default(), 0)).collect()
    }

    /// The suites of the `verdikt.toml` in this folder. A faulty one keeps detection out of its root
    /// as a sound one does, since its tests may not be safe to run without their settings.
    fn configured(&self, folder: &Path) -> Vec<Suite> {
        let file = folder.join(config::FILE_NAME);
        let mut suites: Vec<Suite> = Vec::new();
        let mut add = |adapter: &'static dyn Adapter, root: Option<&Path>, config| {
            let name = adapter.traits().name;
            let config = SuiteConfig { framework: root.map(|_| name.into()), ..config };
            let root = root.unwrap_or(folder);
            let ordinal =
                suites.iter().filter(|other| other.root == root && other.id.framework == name).count();
            suites.push(self.suite(adapter, root, config, ordinal as u32));
        };
        let loaded = Config::load(folder)
            .inspect_err(|fault| add(faulty::adapter(fault), Some(folder), SuiteConfig::default()));
        for config in loaded.unwrap_or_default().suites {
            let given = folder.join(config.root.as_deref().unwrap_or("."));
            let root = given.canonicalize().ok().filter(|root| root.is_dir());
            let adapter = root
                .as_ref()
                .with_context(|| format!("no root {}", given.display()))
                .and_then(|root| self.adapter_for(&config, root))
                .unwrap_or_else(|fault| faulty::adapter(&fault.context(file.display().to_string())));
            add(adapter, root.as_deref(), config);
        }
        suites.retain(|suite| is_faulty(suite) || self.is_wanted(suite.adapter));
        suites
    }

    fn adapter_for(&self, config: &SuiteConfig, root: &Path) -> Result<&'static dyn Adapter> {
        if let Some(name) = &config.framework {
            return adapters::named(name);
        }
        match (Self { framework: None, ..*self }).detected(&Folder::read(root)).as_slice() {
            [only] => Ok(only.adapter),
            _ => bail!("say which `framework` the suite at {} has", root.display()),
        }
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

fn is_faulty(suite: &Suite) -> bool {
    suite.id.framework == config::FILE_NAME
}

/// Whether running `outer` already runs the tests of `inner`.
fn runs(outer: &Suite, inner: &Suite) -> bool {
    let is_same_kind =
        outer.id.framework == inner.id.framework || outer.traits().replaces.contains(&inner.traits().name);
    is_same_kind
        && inner.root.starts_with(&outer.root)
        && (outer.root == inner.root || outer.adapter.owns(&outer.root, &inner.root))
}
