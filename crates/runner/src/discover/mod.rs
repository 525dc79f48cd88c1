//! Finding the suites that a query concerns.

mod ecosystems;
mod excludes;
mod faulty;
mod folders;
mod unseen;

use crate::frameworks;
use anyhow::{Context, Result, bail};
use engine::files::has_files_for;
use engine::{Adapter, Folder, Found, Suite, Unit, assign_prefixes};
use excludes::Excludes;
use folders::Folders;
use host::config::{self, Config, SuiteConfig};
use host::project;
use protocol::{Note, Query, SuiteId};
use std::path::{Path, PathBuf};

pub fn suites(query: &Query) -> Result<Found> {
    let framework = query.framework.as_deref();
    let finder = Finder { project: query.project.as_ref(), framework };
    let top = finder.top(query.cwd.as_ref());
    // Between them, the shards of a run are a whole run. `--changed` stands for one.
    let mut unsplit = Query { shard: None, changed: None, ..query.clone() };
    if query.paths.iter().any(|one| top.starts_with(&one.path)) {
        unsplit.paths.clear();
    }
    let is_whole = unsplit.selects_everything() && framework.is_none() && !query.list;
    let audit = is_whole.then(|| unseen::audit(top.clone(), finder.project.into()));
    let mut suites = match query.paths.as_slice() {
        _ if query.retest => finder.outstanding(query)?,
        [] => finder.under(&top),
        paths => paths.iter().flat_map(|one| finder.under(one.path.as_ref())).collect(),
    };
    // A name that no adapter has may be that of a suite's own, so it is refused only now.
    if suites.iter().all(is_faulty) {
        framework.map(frameworks::named).transpose()?;
    }
    let mut seen = std::collections::HashSet::new();
    suites.retain(|suite| seen.insert(suite.id.clone()));
    if suites.iter().filter(|suite| suite.prefix.is_none()).count() > 1 {
        assign_prefixes(&mut suites);
    }
    let remarks = Vec::from_iter((suites.is_empty() && !query.retest).then(|| nothing_detected(&top).into()));
    let extensions = frameworks::all().flat_map(|adapter| adapter.describe().extensions).copied().collect();
    Ok(Found { suites, remarks, extensions, audit })
}

fn nothing_detected(top: &Path) -> Note {
    let advice = "describe one in verdikt.toml, or use `verdikt run -- CMD`";
    Note::new(match ecosystems::missing_step(top) {
        Some(step) => format!("no test suite was detected here. {step} Otherwise {advice}"),
        None => format!("no test suite was detected here; {advice}"),
    })
}

struct Finder<'a> {
    project: &'a Path,
    framework: Option<&'a str>,
}

impl Finder<'_> {
    /// Where a run without paths starts: the root of the suite that `cwd` is in, or else `cwd`.
    fn top(&self, cwd: &Path) -> PathBuf {
        let nearest = if cwd == self.project { None } else { self.enclosing(cwd).into_iter().next() };
        nearest.map_or(cwd.into(), |suite| suite.root)
    }

    /// The suites that hold tests at or below `path`.
    fn under(&self, path: &Path) -> Vec<Suite> {
        let enclosing = self.enclosing(path);
        let mut suites = Vec::new();
        for (at, suite) in enclosing.iter().enumerate() {
            let (nearer, further) = enclosing.split_at(at);
            let is_shadowed =
                nearer.iter().any(|inner| inner.description().extensions == suite.description().extensions);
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
        if let Some(Ok(adapter)) = self.framework.filter(|_| suites.is_empty()).map(frameworks::named) {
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
        let (configured, mut excludes) = (self.configured_above(path), Excludes::below(self.project));
        // A path that leads into an excluded folder is a request for it.
        let is_requested = path != self.project;
        let rooted_in = |folder: &Path| {
            let mut own: Vec<Suite> =
                configured.iter().filter(|suite| suite.root == folder).cloned().collect();
            if !excludes.has(folder) || is_requested && own.is_empty() {
                let folder = Folder::read(folder);
                let mut detected = self.detected(&folder);
                if self.framework.is_none() && !(is_requested && excludes.has(path)) {
                    detected.retain(|found| !excludes.has_tests_of(found, &folder));
                }
                detected.retain(|found| !own.iter().any(|suite| stands_for(suite, found)));
                own.extend(detected);
            }
            own
        };
        self.upwards(path).flat_map(rooted_in).collect()
    }

    /// Adds the suites below `top`.
    fn scan(&self, top: &Path, suites: &mut Vec<Suite>) {
        suites.extend(self.configured_above(top).into_iter().filter(|suite| suite.root.starts_with(top)));
        let mut excludes = Excludes::below(self.project);
        let obeys_excludes = top == self.project || !excludes.has(top);
        let mut folders = Folders::below(top);
        while let Some(folder) = folders.next(suites) {
            if folder.has(config::FILE_NAME) && !(obeys_excludes && excludes.has_from_above(&folder.path)) {
                suites.extend(self.configured(&folder.path));
            }
            for found in self.detected(&folder) {
                let is_known = suites.iter().any(|other| stands_for(other, &found) || runs(other, &found));
                let mut is_excluded = || excludes.has(&found.root) || excludes.has_tests_of(&found, &folder);
                if !(is_known || obeys_excludes && is_excluded()) {
                    suites.push(found);
                }
            }
        }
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
            let found = self.enclosing(&root).into_iter().find(|suite| suite.id == target.suite);
            let adapter = if target.suite.framework == config::FILE_NAME {
                described.extend(self.under(&root));
                faulty::FIXED
            } else {
                found
                    .as_ref()
                    .map_or_else(|| frameworks::named(&target.suite.framework), |one| Ok(one.adapter))?
            };
            let suite = found.unwrap_or_else(|| {
                let suite = self.suite(adapter, &root, SuiteConfig::default(), target.suite.ordinal);
                // A command that has been taken out of verdikt.toml takes its failures with it.
                if suite.description().unit == Unit::Suite {
                    Suite { adapter: faulty::FIXED, ..suite }
                } else {
                    suite
                }
            });
            suites.push(Suite { prefix: target.prefix.clone(), ..suite });
        }
        suites.retain(|suite| is_faulty(suite) || self.is_wanted(suite.adapter));
        Ok([suites, described].concat())
    }

    fn detected(&self, folder: &Folder) -> Vec<Suite> {
        let found: Vec<_> =
            frameworks::all().filter(|&one| self.is_wanted(one) && one.detect(folder)).collect();
        let is_replaced = |name| found.iter().any(|other| other.describe().replaces.contains(&name));
        let kept = found.iter().filter(|one| !is_replaced(one.describe().name));
        kept.map(|&adapter| self.suite(adapter, &folder.path, SuiteConfig::default(), 0)).collect()
    }

    /// The suites of the `verdikt.toml` in this folder.
    fn configured(&self, folder: &Path) -> Vec<Suite> {
        let file = folder.join(config::FILE_NAME);
        let mut suites: Vec<Suite> = Vec::new();
        let mut add = |adapter: &'static dyn Adapter, root: Option<&Path>, config| {
            let name = adapter.describe().name;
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
        if let Some(adapter) = external::configured(config, root) {
            return Ok(adapter);
        }
        if let Some(name) = &config.framework {
            return frameworks::named(name);
        }
        match (Self { framework: None, ..*self }).detected(&Folder::read(root)).as_slice() {
            [only] => Ok(only.adapter),
            _ => bail!("say which `framework` the suite at {} has", root.display()),
        }
    }

    fn is_wanted(&self, adapter: &dyn Adapter) -> bool {
        self.framework.is_none_or(|wanted| wanted.eq_ignore_ascii_case(adapter.describe().name))
    }

    fn suite(&self, adapter: &'static dyn Adapter, root: &Path, config: SuiteConfig, ordinal: u32) -> Suite {
        let id = SuiteId {
            framework: adapter.describe().name.into(),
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

/// Whether a configured suite takes the place of a detected one. A faulty one does so for all of its
/// folder, since those tests may not be safe to run without their settings.
fn stands_for(configured: &Suite, detected: &Suite) -> bool {
    let (ours, theirs) = (configured.description(), detected.description());
    let is_same_kind = ours.name == theirs.name
        || ours.replaces.contains(&theirs.name)
        || theirs.replaces.contains(&ours.name);
    is_configured(configured)
        && detected.root.starts_with(&configured.root)
        && (is_faulty(configured) || is_same_kind && configured.root == detected.root)
}

/// Whether running `outer` already runs the tests of `inner`.
fn runs(outer: &Suite, inner: &Suite) -> bool {
    let is_same_kind = outer.id.framework == inner.id.framework
        || outer.description().replaces.contains(&inner.description().name);
    is_same_kind
        && inner.root.starts_with(&outer.root)
        && (outer.root == inner.root || outer.adapter.owns(&outer.root, &inner.root))
}
