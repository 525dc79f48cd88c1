//! What a project runs its ClojureScript tests on.

use crate::shadow;
use clojure_tools::cljs_sources::{BUILD_FILES, Source, Sources};
use clojure_tools::syntax::{Form, Reader};
use engine::{Folder, Suite, text_of};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runtime {
    Nbb,
    Shadow,
    /// ClojureScript's own, on the project's classpath.
    Compiler,
}

pub fn is_project(folder: &Folder) -> bool {
    BUILD_FILES.iter().any(|name| folder.has(name)) || installs_nbb(folder)
}

fn installs_nbb(folder: &Folder) -> bool {
    folder.text("package.json").is_some_and(|text| text.contains("\"nbb\""))
}

impl Runtime {
    /// A test in a .cljs file always needs one. One in a .cljc file may be meant for the JVM alone,
    /// so it counts only where the project has set a runtime up for it.
    pub fn detected(folder: &Folder, sources: &Sources) -> Vec<Self> {
        let (has_jvm, has_shadow) =
            (folder.has("deps.edn") || folder.has("project.clj"), folder.has("shadow-cljs.edn"));
        let paths = nbb_paths(&folder.path);
        let is_for_nbb =
            |test: &Source| !has_jvm && !has_shadow || paths.iter().any(|path| test.file.starts_with(path));
        let mut found = Vec::new();
        found.extend((has_shadow && shadow::has_node_tests(&folder.path)).then_some(Self::Shadow));
        found.extend(sources.tests().any(is_for_nbb).then_some(Self::Nbb));
        if found.is_empty() && sources.tests().any(|test| !test.is_portable()) {
            found.push(Self::likeliest(folder));
        }
        found
    }

    /// The .cljs tests, if the project would have no runtime without them.
    pub fn evidence(folder: &Folder, sources: Sources) -> Vec<PathBuf> {
        let (own, rest): (Vec<_>, _) =
            sources.0.into_iter().partition(|one| one.has_tests && !one.is_portable());
        let are_decisive = Self::detected(folder, &Sources(rest)).is_empty();
        own.into_iter().filter(|_| are_decisive).map(|test| test.file).collect()
    }

    fn likeliest(folder: &Folder) -> Self {
        let has_jvm = folder.has("deps.edn") || folder.has("project.clj");
        let mentions_compiler = |name| folder.text(name).is_some_and(|text| text.contains("clojurescript"));
        match () {
            () if folder.has("shadow-cljs.edn") => Self::Shadow,
            () if mentions_compiler("deps.edn") || mentions_compiler("project.clj") => Self::Compiler,
            () if folder.has("nbb.edn") || installs_nbb(folder) || !has_jvm => Self::Nbb,
            () => Self::Compiler,
        }
    }

    /// The suite's `command` or `classpath` may say which.
    pub fn of(suite: &Suite, sources: &Sources) -> Vec<Self> {
        let (config, folder) = (&suite.config, Folder::read(&suite.root));
        let runs = |tool| config.command.iter().any(|word| Path::new(word).ends_with(tool));
        let classpath = suite.setting("classpath").unwrap_or_default();
        let has_jars = classpath.iter().any(|entry| entry.ends_with(".jar") || entry.ends_with('*'));
        match Self::detected(&folder, sources) {
            _ if runs("nbb") => vec![Self::Nbb],
            _ if runs("shadow-cljs") => vec![Self::Shadow],
            _ if has_jars => vec![Self::Compiler],
            found if found.is_empty() => vec![Self::likeliest(&folder)],
            found => found,
        }
    }
}

pub fn nbb_paths(root: &Path) -> Vec<PathBuf> {
    let text = text_of(&root.join("nbb.edn"));
    let config = Reader::new(&text, ":cljs").next();
    let paths = config.iter().filter_map(|config| config.get(":paths")).flat_map(Form::items);
    paths.filter_map(Form::word).map(|path| path_clean::clean(root.join(path))).collect()
}
