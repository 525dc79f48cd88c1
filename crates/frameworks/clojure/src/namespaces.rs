//! Finding the namespaces that hold tests.

use anyhow::{Result, ensure};
use clojure_tools::project::Project;
use clojure_tools::source::{Declaration, is_clojure, source_root};
use clojure_tools::syntax::Reader;
use engine::{Role, Suite, text_of};
use regex::RegexSet;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Where tests are kept by custom, even if the classpath leaves the folder out.
const USUAL_FOLDERS: &[&str] = &["test/clj", "test/cljc", "test/clojure", "test", "src/test/clojure"];

#[derive(Clone, Debug)]
pub struct Namespace {
    pub name: String,
    pub file: PathBuf,
    /// The project's own runner would run it. Any other runs only when it is named.
    pub is_default: bool,
}

/// Whether a file is in a folder for tests, or uses a library that defines them.
pub fn may_hold_tests(file: &Path, root: &Path, declared: &Declaration) -> bool {
    let mut folders = file.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
    folders.any(|folder| folder == "test")
        || declared.name.ends_with("-test")
        || declared.requires.iter().any(|lib| lib == "clojure.test" || lib.ends_with(".clojure-test"))
}

/// Settles where the tests are, and puts those folders on the classpath.
pub fn place_tests(project: &mut Project, suite: &Suite) -> Result<()> {
    if !suite.config.test_paths.is_empty() {
        let paths = suite.config.test_paths.iter().map(|path| path_clean::clean(suite.root.join(path)));
        project.test_paths = paths.collect();
        for path in &project.test_paths {
            ensure!(path.is_dir(), "`test-paths` has {}, which is not a folder", path.display());
        }
    }
    let usual =
        USUAL_FOLDERS.iter().map(|name| suite.root.join(name)).filter(|_| project.test_paths.is_empty());
    for folder in usual.chain(project.test_paths.iter().cloned()).filter(|folder| folder.is_dir()) {
        let overlaps =
            |entry: &PathBuf| entry.starts_with(&folder) || folder.starts_with(entry) && *entry != suite.root;
        if !project.classpath.iter().any(overlaps) && is_source_root(&folder) {
            project.classpath.push(folder);
        }
    }
    Ok(())
}

/// False if the names of its namespaces start above or below it.
fn is_source_root(folder: &Path) -> bool {
    sources(folder).any(|file| {
        let declared = Declaration::find(&mut Reader::new(&text_of(&file), ":clj"));
        declared.is_none_or(|declared| declared.name.replace('_', "-") == name_by_path(&file, folder))
    })
}

/// The Clojure files below a folder, whatever git ignores: the JVM sees those too.
pub fn sources(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).follow_links(true).build();
    walk.flatten().map(ignore::DirEntry::into_path).filter(|file| is_clojure(file))
}

fn name_by_path(file: &Path, folder: &Path) -> String {
    let path = file.strip_prefix(folder).unwrap_or(file).with_extension("");
    path.to_string_lossy().replace('/', ".").replace('_', "-")
}

/// The namespaces in the project's own folders, sorted by name. With `patterns`, only those that match
/// one run by default.
pub fn find(project: &Project, root: &Path, patterns: Option<&RegexSet>) -> Vec<Namespace> {
    let is_nested_project = |folder: &Path| {
        let mut above = folder.ancestors().take_while(|above| *above != root);
        above.any(|above| above.join("deps.edn").exists() || above.join("project.clj").exists())
    };
    let mut folders = project.test_paths.clone();
    for folder in project.folders() {
        if folder.starts_with(root) && !folders.contains(&folder) && !is_nested_project(&folder) {
            folders.push(folder);
        }
    }
    let mut found = BTreeMap::<String, Namespace>::new();
    for (folder, file) in folders.iter().flat_map(|folder| sources(folder).map(move |file| (folder, file))) {
        let text = text_of(&file);
        let mut reader = Reader::new(&text, ":clj");
        // A file that cannot be read must fail to load, and not vanish from the run.
        let unreadable = || Declaration { name: name_by_path(&file, folder), ..Declaration::default() };
        let Some(declared) = Declaration::find(&mut reader).or_else(|| reader.is_broken.then(unreadable))
        else {
            continue;
        };
        let is_default = match project.test_paths.as_slice() {
            [] => may_hold_tests(&file, root, &declared),
            paths => paths.contains(folder) && patterns.is_none_or(|set| set.is_match(&declared.name)),
        };
        let namespace = Namespace { name: declared.name.clone(), file, is_default };
        let known = found.entry(declared.name).or_insert_with(|| namespace.clone());
        if known.file.with_extension("clj") == namespace.file {
            *known = namespace;
        }
    }
    found.into_values().collect()
}

/// Every namespace below `root` that git does not ignore, for a framework that knows its own folders.
pub fn anywhere(root: &Path) -> Vec<Namespace> {
    let read = |file: PathBuf| {
        let declared = Declaration::find(&mut Reader::new(&text_of(&file), ":clj"))?;
        Some(Namespace { is_default: may_hold_tests(&file, root, &declared), name: declared.name, file })
    };
    let files = host::project::files(root, None, Vec::new()).filter(|file| is_clojure(file));
    let mut found: Vec<Namespace> = files.filter_map(read).collect();
    found.sort_by(|a, b| (&a.name, &a.file).cmp(&(&b.name, &b.file)));
    found.dedup_by(|a, b| a.name == b.name);
    found
}

impl Namespace {
    /// `other` is its role if the project does not run it by default.
    pub fn listed(&self, other: Role) -> engine::Namespace {
        let role = if self.is_default { Role::Tests } else { other };
        engine::Namespace { role, ..engine::Namespace::new(&self.name, &self.file) }
    }

    /// The folder that its name starts from.
    pub fn source_root(&self) -> Option<PathBuf> {
        source_root(&self.file, &self.name).map(PathBuf::from)
    }
}
