//! The require graph, for a comparison with a revision, where no run has been seen. A file reaches the
//! namespaces that its forms name. If it can load, find or read code in any other way, it reaches them all.

use crate::effects;
use crate::namespaces::may_hold_tests;
use clojure_tools::source::{Declaration, is_clojure};
use clojure_tools::syntax::{Form, Reader};
use engine::{Graph, text_of};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const OPEN_ENDED: &str = "all-ns eval exec file-seq find-ns find-var load load-file load-namespaces load-reader \
    load-string ns-resolve process ProcessBuilder. reader require requiring-resolve resolve sh slurp the-ns use";

/// They name namespaces that no test loads.
const TOOL_FILES: &[&str] = &["deps.edn", "bb.edn", "nbb.edn", "shadow-cljs.edn", ".clj-kondo", ".lsp"];

pub fn of(root: &Path, files: &[PathBuf]) -> Graph {
    let is_read = |(_, file): &(usize, &PathBuf)| is_clojure(file) || is_configuration(file);
    let read = |(at, file): (usize, &PathBuf)| {
        let text = text_of(file);
        (at, Declaration::find(&mut Reader::new(&text, ":clj")).unwrap_or_default(), text)
    };
    let sources: Vec<(usize, Declaration, String)> =
        files.iter().enumerate().filter(is_read).map(read).collect();
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, declared, _) in sources.iter().filter(|(_, declared, _)| !declared.name.is_empty()) {
        by_name.entry(declared.name.replace('_', "-")).or_default().push(*at);
    }
    let files_of = |name: &str| by_name.get(&name.replace('_', "-")).into_iter().flatten().copied();
    let (mut graph, mut for_all) = (Graph::default(), Vec::new());
    for (at, declared, text) in &sources {
        let mut named: Vec<usize> = declared.requires.iter().flat_map(|name| files_of(name)).collect();
        named.extend(declared.imports.iter().flat_map(|class| namespaces_behind(class)).flat_map(files_of));
        let mut is_open_ended = declared.is_irregular;
        for form in
            Reader::new(text, ":clj").filter(|form| !matches!(form.call(), Some(("ns" | "comment", _))))
        {
            form.walk(&mut |form| {
                if let Form::Symbol(word) | Form::Keyword(word) = form {
                    let name = word.rsplit('/').next().unwrap_or(word);
                    is_open_ended |= !word.starts_with(':') && OPEN_ENDED.split(' ').any(|one| one == name);
                    named.extend(namespaces_behind(word).flat_map(files_of));
                }
            });
        }
        named.extend(by_name.values().flatten().filter(|_| is_open_ended && is_clojure(&files[*at])));
        graph.requires.extend(named.into_iter().map(|other| (*at, other)));
        if !declared.name.is_empty()
            && files[*at].starts_with(root)
            && may_hold_tests(&files[*at], root, declared)
        {
            graph.namespaces.push((declared.name.clone(), files_of(&declared.name).collect()));
        }
        // Clojure loads user.clj before any test.
        if declared.name == "user" || effects::outline(text).effects.is_some_and(|all| !all.is_empty()) {
            for_all.push(*at);
        }
    }
    graph.namespaces.iter_mut().for_each(|(_, own)| own.extend(&for_all));
    graph
}

/// Libraries such as Integrant and Kaocha load the namespaces that such a file names.
fn is_configuration(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "edn")
        && !file.iter().any(|part| TOOL_FILES.iter().any(|name| part == *name))
}

/// The namespace of a var or a keyword, or that of a class.
fn namespaces_behind(word: &str) -> impl Iterator<Item = &str> {
    let name = word.split('/').next().unwrap_or(word).trim_matches([':', '.']);
    std::iter::once(name).chain(name.rsplit_once('.').map(|(package, _)| package))
}
