//! The files that tests in a REPL need, and what each one's loaded code was made from.

use crate::source::{Declaration, source_root};
use crate::syntax::{Form, Reader};
use engine::stamp::{hash, stamp};
use engine::text_of;
use indexmap::IndexMap;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Code that uses one of these keeps the old definition until it is loaded again itself.
const COMPILED_IN: [&str; 5] = ["(defmacro", "(defprotocol", "(defrecord", "(deftype", "(definterface"];
/// Loading these again would take no value from another namespace.
const DEFERRED: [&str; 9] =
    ["comment", "declare", "defn", "defn-", "defonce", "defrecord", "deftest", "deftype", "ns"];

/// A selected namespace, or one of the project's that a selected one needs.
pub struct File {
    pub ns: String,
    pub path: PathBuf,
    pub(super) requires: Vec<String>,
    pub(super) is_selected: bool,
    /// Of its text, and of the macros, types and values that loading it takes from other files.
    pub(super) version: Version,
    /// Of its text and all that it requires.
    deep_version: Version,
    is_compiled_in: bool,
    defined: HashSet<String>,
}

/// The state of some files.
#[derive(Clone, Copy, Default)]
pub(super) struct Version {
    pub hash: u64,
    /// When the last of them was saved, in milliseconds since 1970.
    pub saved: i64,
}

impl Version {
    fn of(path: &Path, text: &str) -> Self {
        let saved = stamp(path).map_or(i64::MAX, |[.., seconds, nanos]| seconds * 1000 + nanos / 1_000_000);
        Self { hash: hash(text), saved }
    }

    fn add(&mut self, other: Self) {
        *self = Self { hash: hash((self.hash, other.hash)), saved: self.saved.max(other.saved) };
    }
}

/// What the top-level forms of a namespace's files say.
#[derive(Default)]
struct Contents {
    version: Version,
    requires: Vec<String>,
    is_compiled_in: bool,
    defined: HashSet<String>,
    /// The names, without their namespaces, in the code that runs as it loads.
    evaluated: HashSet<String>,
}

impl Contents {
    /// Takes in a file, and those that it names in `load`. `root` is the folder of the classpath.
    fn read(&mut self, path: &Path, root: &Path, platform: &'static str, met: &mut HashSet<PathBuf>) {
        let Some(text) = met.insert(path_clean::clean(path)).then(|| text_of(path)) else { return };
        self.version.add(Version::of(path, &text));
        // The reader would pass over the macros that ClojureScript takes from a branch for the JVM.
        self.is_compiled_in |= COMPILED_IN.iter().any(|start| text.contains(start));
        let mut parts = Vec::new();
        for form in Reader::new(&text, platform) {
            self.requires.extend(Declaration::of(&form).into_iter().flat_map(|declared| declared.requires));
            let (head, arguments) = form.call().unwrap_or_default();
            let is_definition = head.starts_with("def") && head != "defmethod";
            self.defined
                .extend(arguments.first().filter(|_| is_definition).and_then(Form::word).map(String::from));
            form.walk(&mut |form| {
                if let Some(("load" | ":load", names)) = form.call() {
                    parts.extend(names.iter().filter_map(Form::word));
                }
            });
            if !DEFERRED.contains(&head) {
                let code = if is_definition { arguments.get(1..).unwrap_or_default() } else { arguments };
                self.evaluated.insert(unqualified(head));
                code.iter().for_each(|form| {
                    form.walk(&mut |form| self.evaluated.extend(form.word().map(unqualified)))
                });
            }
        }
        for part in parts {
            let place = part.strip_prefix('/').map_or(path.with_file_name(part), |name| root.join(name));
            let files = ["clj", "cljc"].map(|extension| place.with_added_extension(extension));
            files.iter().filter(|file| file.is_file()).for_each(|file| self.read(file, root, platform, met));
        }
    }
}

fn unqualified(symbol: &str) -> String {
    symbol.rsplit('/').next().unwrap_or(symbol).into()
}

impl File {
    /// Each comes after those that it requires. `locate` gives the files of one of the project's own
    /// namespaces: in ClojureScript, it may have a second with its macros, or only that.
    pub fn needed_by(
        selected: &[&str],
        platform: &'static str,
        locate: impl Fn(&str) -> Vec<PathBuf>,
    ) -> Vec<Self> {
        let mut search = Search { platform, locate: &locate, met: HashSet::new(), files: IndexMap::new() };
        selected.iter().for_each(|ns| search.visit(ns));
        let is_loadable =
            |file: &Self| platform == ":clj" || file.path.extension().is_some_and(|end| end != "clj");
        let files = search.files.into_values().filter(is_loadable);
        files.map(|file| Self { is_selected: selected.contains(&&*file.ns), ..file }).collect()
    }
}

struct Search<'a> {
    platform: &'static str,
    locate: &'a dyn Fn(&str) -> Vec<PathBuf>,
    met: HashSet<String>,
    files: IndexMap<String, File>,
}

impl Search<'_> {
    fn visit(&mut self, ns: &str) {
        let paths = if self.met.insert(ns.into()) { (self.locate)(ns) } else { return };
        let Some(path) = paths.first().cloned() else { return };
        let root = source_root(&path, ns).unwrap_or(&path);
        let (mut contents, mut met) = (Contents::default(), HashSet::new());
        paths.iter().for_each(|one| contents.read(one, root, self.platform, &mut met));
        let Contents { mut version, requires, is_compiled_in, defined, evaluated } = contents;
        requires.iter().for_each(|required| self.visit(required));
        let mut deep_version = version;
        for required in requires.iter().filter_map(|ns| self.files.get(ns)) {
            deep_version.add(required.deep_version);
            if !required.defined.is_disjoint(&evaluated) {
                version.add(required.deep_version);
            } else if required.is_compiled_in {
                version.add(required.version);
            }
        }
        let (ns, is_selected) = (String::from(ns), false);
        let file = File { ns, path, requires, is_selected, version, deep_version, is_compiled_in, defined };
        self.files.insert(file.ns.clone(), file);
    }
}
