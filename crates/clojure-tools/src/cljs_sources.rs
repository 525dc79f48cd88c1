//! A project's ClojureScript files, and which of them hold tests.

use crate::source::{Declaration, source_root};
use crate::syntax::{Form, Reader};
use engine::files::is_scanned;
use engine::{Folder, text_of};
use ignore::DirEntry;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub const BUILD_FILES: &[&str] = &["deps.edn", "project.clj", "nbb.edn", "shadow-cljs.edn"];

/// A namespace that calls one of these and defines no test is there to run others.
const RUNNERS: &[&str] = &["run-tests", "run-all-tests", "doo-tests", "doo-all-tests"];

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub file: PathBuf,
    /// That of its `ns` form, which is to blame when a require fails.
    pub line: u32,
    /// Those in the metadata of its namespace.
    pub tags: Vec<String>,
    pub has_tests: bool,
    pub is_broken: bool,
}

/// Sorted by name.
pub struct Sources(pub Vec<Source>);

impl Sources {
    /// Several adapters ask as they detect, so the files are read once in a run.
    pub fn below(root: &Path) -> Self {
        static KNOWN: Mutex<BTreeMap<PathBuf, Vec<Source>>> = Mutex::new(BTreeMap::new());
        Self(KNOWN.lock().unwrap().entry(root.into()).or_insert_with(|| Self::read(root)).clone())
    }

    fn read(root: &Path) -> Vec<Source> {
        let mut all: Vec<Source> = read_below(root, ["cljs", "cljc"], ":cljs").collect();
        all.sort_by_cached_key(|source| (source.name.clone(), source.is_portable(), source.file.clone()));
        all.dedup_by(|a, b| a.file.with_extension("cljs") == b.file);
        all
    }

    pub fn tests(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().filter(|source| source.has_tests)
    }
}

/// The folders from which these sources can be required.
pub fn folders<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Vec<PathBuf> {
    let folders: indexmap::IndexSet<_> =
        sources.into_iter().filter_map(|one| source_root(&one.file, &one.name)).collect();
    folders.into_iter().map(PathBuf::from).collect()
}

/// Whether the project is set up for ClojureScript tests, and has none that the JVM could run.
pub fn is_clojurescript_only(folder: &Folder) -> bool {
    let needs_javascript = |test: &Source| !test.is_portable() || folder.has("nbb.edn");
    (folder.has("shadow-cljs.edn") || Sources::below(&folder.path).tests().any(needs_javascript))
        && !has_jvm_tests(&folder.path)
}

fn has_jvm_tests(root: &Path) -> bool {
    // A macro of any name may define tests, so in doubt there are some.
    let may_have = |file: &Path| file.starts_with(root.join("test")) && !text_of(file).contains("defmacro");
    read_below(root, ["clj", "cljc"], ":clj").any(|source| source.has_tests || may_have(&source.file))
}

/// Leaves out other projects further down, test data, and the copies that the compiler puts beside
/// its output. A folder such as `vendor` is no test data if it is part of a namespace's name.
fn read_below(root: &Path, extensions: [&str; 2], platform: &'static str) -> impl Iterator<Item = Source> {
    let is_dir = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let is_entered = move |entry: &DirEntry| {
        let is_in_code =
            || entry.path().iter().rev().take(entry.depth()).any(|part| part == "src" || part == "test");
        (is_scanned(entry) || is_in_code() && entry.file_name() != "node_modules")
            && !BUILD_FILES.iter().any(|name| entry.path().join(name).exists())
    };
    let mut walk = host::project::walker(root);
    walk.follow_links(true).filter_entry(move |entry| !is_dir(entry) || is_entered(entry));
    let mut data = Vec::new();
    walk.build().flatten().filter_map(move |entry| {
        let path = entry.path();
        data.extend((entry.depth() > 0 && is_dir(&entry) && !is_scanned(&entry)).then(|| path.to_owned()));
        path.extension().filter(|&end| extensions.iter().any(|one| end == *one))?;
        let source = Source::read(path.into(), root, platform)?;
        let is_data =
            data.iter().any(|folder| source_root(path, &source.name).unwrap_or(path).starts_with(folder));
        (!is_data && !path.with_extension("js.map").exists()).then_some(source)
    })
}

impl Source {
    fn read(file: PathBuf, root: &Path, platform: &'static str) -> Option<Self> {
        let text = text_of(&file);
        let mut reader = Reader::new(&text, platform);
        let declared = Declaration::find(&mut reader);
        let defines_tests = reader.by_ref().filter(defines_test).count() > 0;
        // A file that cannot be read must fail to load, and not vanish from the run.
        let stem = file.file_stem()?.to_string_lossy().replace('_', "-");
        let unnamed = || Declaration { name: stem, ..Declaration::default() };
        let Declaration { name, requires, .. } =
            declared.or_else(|| (reader.is_broken || defines_tests).then(unnamed))?;
        let is_in_tests = file.strip_prefix(root).is_ok_and(|path| path.iter().any(|part| part == "test"));
        let uses_library = requires.iter().any(|lib| lib == "cljs.test" || lib == "clojure.test");
        let is_runner = reader.symbols.iter().any(|symbol| RUNNERS.iter().any(|end| symbol.ends_with(end)));
        let has_tests = defines_tests
            || name.ends_with("-test") && (uses_library || is_in_tests) && !is_runner
            || reader.is_broken && uses_library;
        let tags = if has_tests { tags(&text) } else { Vec::new() };
        let line = 1 + text.lines().position(|line| line.starts_with("(ns")).unwrap_or(0) as u32;
        Some(Self { name, file, line, tags, has_tests, is_broken: reader.is_broken })
    }

    /// Whether the JVM can load it too.
    pub fn is_portable(&self) -> bool {
        self.file.extension().is_some_and(|end| end == "cljc")
    }
}

/// `deftest`, `defspec`, or a macro with a name like theirs, where it is evaluated.
fn defines_test(form: &Form) -> bool {
    let Some((head, arguments)) = form.call() else { return false };
    match head.rsplit('/').next().unwrap_or(head) {
        "comment" | "defmacro" => false,
        name if name.starts_with("def") && (name.contains("test") || name == "defspec") => true,
        _ => arguments.iter().any(defines_test),
    }
}

/// A compiled namespace keeps no metadata, so it is read here.
fn tags(text: &str) -> Vec<String> {
    // Without its carets, metadata is read like any other form.
    let text = text.replace('^', " ");
    let Some(form) = Reader::new(&text, ":cljs").find(|form| matches!(form.call(), Some(("ns", _)))) else {
        return Vec::new();
    };
    let is_set = |pair: &&[Form]| !matches!(pair[1], Form::Symbol("false" | "nil"));
    let keys = form.items().iter().flat_map(|item| match item {
        Form::Map(entries) => entries.chunks_exact(2).filter(is_set).map(|pair| &pair[0]).collect(),
        other => vec![other],
    });
    let tag = |key: &Form| match key {
        Form::Keyword(name) if *name != ":doc" => Some(name[1..].into()),
        _ => None,
    };
    keys.filter_map(tag).collect()
}
