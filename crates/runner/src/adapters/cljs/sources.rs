//! A project's ClojureScript files, and which of them hold tests.

use crate::adapters::clojure::source::{Declaration, resource_name};
use crate::adapters::clojure::syntax::{Form, Reader};
use crate::discover::is_scanned;
use crate::suite::text_of;
use std::path::{Path, PathBuf};

pub const BUILD_FILES: &[&str] = &["deps.edn", "project.clj", "nbb.edn", "shadow-cljs.edn"];

pub struct Source {
    pub name: String,
    pub file: PathBuf,
    /// Those in the metadata of its namespace.
    pub tags: Vec<String>,
    pub has_tests: bool,
    pub is_broken: bool,
}

/// Sorted by name.
pub struct Sources(pub Vec<Source>);

impl Sources {
    pub fn below(root: &Path) -> Self {
        // The compiler puts a copy of each source beside its output.
        let own = files(root, ["cljs", "cljc"]).filter(|file| !file.with_extension("js.map").exists());
        let mut all: Vec<Source> = own.filter_map(|file| Source::read(file, root, ":cljs")).collect();
        all.sort_by_cached_key(|source| (source.name.clone(), source.is_portable(), source.file.clone()));
        all.dedup_by(|a, b| a.file.with_extension("cljs") == b.file);
        Self(all)
    }

    pub fn tests(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().filter(|source| source.has_tests)
    }
}

/// The folders from which these sources can be required.
pub fn folders<'a>(sources: impl IntoIterator<Item = &'a Source>) -> Vec<PathBuf> {
    let folders: indexmap::IndexSet<_> = sources.into_iter().filter_map(Source::folder).collect();
    folders.into_iter().map(PathBuf::from).collect()
}

pub fn has_jvm_tests(root: &Path) -> bool {
    let is_in_tests = |file: &Path| file.strip_prefix(root).is_ok_and(|path| path.starts_with("test"));
    // A macro of any name may define tests, so in doubt there are some.
    let may_test = |file: PathBuf| {
        is_in_tests(&file) && !text_of(&file).contains("defmacro")
            || Source::read(file, root, ":clj").is_some_and(|source| source.has_tests)
    };
    files(root, ["clj", "cljc"]).any(may_test)
}

/// Those of another project further down are that project's.
fn files(root: &Path, extensions: [&'static str; 2]) -> impl Iterator<Item = PathBuf> + use<> {
    let is_own_folder = |entry: &ignore::DirEntry| {
        is_scanned(entry) && !BUILD_FILES.iter().any(|name| entry.path().join(name).exists())
    };
    let mut walk = ignore::WalkBuilder::new(root);
    walk.require_git(false).follow_links(true);
    walk.filter_entry(move |entry| {
        entry.file_type().is_some_and(|kind| kind.is_file()) || is_own_folder(entry)
    });
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(move |path| path.extension().is_some_and(|end| extensions.iter().any(|one| end == *one)))
}

impl Source {
    fn read(file: PathBuf, root: &Path, platform: &'static str) -> Option<Self> {
        let text = text_of(&file);
        let mut reader = Reader::new(&text, platform);
        let declared = Declaration::find(&mut reader);
        let defines_tests = reader.by_ref().fold(false, |found, form| found || defines_test(&form));
        // A file that cannot be read must fail to load, and not vanish from the run.
        let stem = file.file_stem()?.to_string_lossy().replace('_', "-");
        let unnamed = || Declaration { name: stem, ..Declaration::default() };
        let Declaration { name, requires, .. } =
            declared.or_else(|| (reader.is_broken || defines_tests).then(unnamed))?;
        let is_in_tests = file.strip_prefix(root).is_ok_and(|path| path.iter().any(|part| part == "test"));
        let uses_library = requires.iter().any(|lib| lib == "cljs.test" || lib == "clojure.test");
        let has_tests = defines_tests
            || name.ends_with("-test") && (uses_library || is_in_tests)
            || reader.is_broken && uses_library;
        let tags = if has_tests { tags(&text) } else { Vec::new() };
        Some(Self { name, file, tags, has_tests, is_broken: reader.is_broken })
    }

    /// Whether the JVM can load it too.
    pub fn is_portable(&self) -> bool {
        self.file.extension().is_some_and(|end| end == "cljc")
    }

    fn folder(&self) -> Option<&Path> {
        let is_in_place = self.file.with_extension("").ends_with(resource_name(&self.name));
        self.file.ancestors().nth(self.name.split('.').count()).filter(|_| is_in_place)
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
