//! Which files a test namespace can reach, for `--changed`. In doubt, it reaches more.

use crate::namespaces::may_hold_tests;
use clojure_tools::source::{Declaration, is_clojure};
use clojure_tools::syntax::{Form, Reader, is_in_token};
use engine::Graph;
use engine::text_of;
use regex::Regex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Functions that load whatever they are told to.
const LOADERS: &[&str] = &["require", "use", "requiring-resolve", "load", "load-file", "load-string"];

/// They name namespaces that no test loads.
const TOOL_FILES: &[&str] = &["deps.edn", "bb.edn", "nbb.edn", "shadow-cljs.edn", ".clj-kondo", ".lsp"];

struct Source {
    at: usize,
    declared: Declaration,
    text: String,
}

pub fn of(root: &Path, files: &[PathBuf]) -> Graph {
    let read = |(at, file): (usize, &PathBuf)| {
        let text = text_of(file);
        Some(Source { at, declared: Declaration::find(&mut Reader::new(&text, ":clj"))?, text })
    };
    let sources: Vec<Source> =
        files.iter().enumerate().filter(|(_, file)| is_clojure(file)).filter_map(read).collect();
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for source in &sources {
        by_name.entry(source.declared.name.replace('_', "-")).or_default().push(source.at);
    }
    let files_of = |name: &str| {
        let found = if name.contains('_') { by_name.get(&name.replace('_', "-")) } else { by_name.get(name) };
        found.into_iter().flatten().copied()
    };
    let mut graph = Graph::default();
    for (at, file) in files.iter().enumerate().filter(|(_, file)| is_configuration(file)) {
        let text = text_of(file);
        let named = qualified_words(&text).flat_map(namespaces_behind).flat_map(files_of);
        graph.requires.extend(named.map(|other| (at, other)));
    }
    // As a word of prose, "use" is too common to parse a file for.
    let loader_hints = Regex::new(r"requir|load|[(/]use|apply use").expect("a valid pattern");
    for Source { at, declared, text } in &sources {
        let mut reach = |name: &str| graph.requires.extend(files_of(name).map(|other| (*at, other)));
        declared.requires.iter().for_each(|name| reach(name));
        // A var or a class is named in full where it is used without a require.
        let words = qualified_words(text).chain(declared.imports.iter().map(String::as_str));
        words.flat_map(namespaces_behind).for_each(&mut reach);
        let hints = loader_hints.find_iter(text).map(|found| found.end() - 1);
        if declared.is_irregular || words_at(text, hints).any(is_loader) {
            match loaded_later(text).filter(|_| !declared.is_irregular) {
                Some(names) => names.iter().for_each(|name| reach(name)),
                None => graph.requires.extend(sources.iter().map(|other| (*at, other.at))),
            }
        }
        if files[*at].starts_with(root) && may_hold_tests(&files[*at], root, declared) {
            graph.namespaces.push((declared.name.clone(), by_name[&declared.name.replace('_', "-")].clone()));
        }
    }
    graph.requires.extend(extensions(&sources));
    // Clojure loads user.clj before any test.
    let for_all = sources.iter().filter(|source| source.declared.name == "user" || acts_as_it_loads(source));
    let for_all: Vec<usize> = for_all.map(|source| source.at).collect();
    graph.namespaces.iter_mut().for_each(|(_, own)| own.extend(&for_all));
    graph
}

/// Whether a file does more than define its own vars, as when it registers a spec or extends a library. A
/// test sees that whoever has required it.
fn acts_as_it_loads(source: &Source) -> bool {
    const HARMLESS: &[&str] = &["comment", "declare", "import", "ns", "require", "set!", "use-fixtures"];
    Reader::new(&source.text, ":clj").any(|form| {
        form.call().is_some_and(|(head, arguments)| match head.rsplit('/').next().unwrap_or(head) {
            "def" => head != "def",
            // A multimethod of the file itself reaches no further than its other vars.
            "defmethod" => arguments
                .first()
                .and_then(Form::word)
                .is_none_or(|name| name.contains('/') || name.starts_with("print-")),
            name => !name.starts_with("def") && !HARMLESS.contains(&name),
        })
    })
}

/// Each file that defines a multimethod or a protocol, with each that extends one of that name. A caller
/// need not require the extension itself.
fn extensions(sources: &[Source]) -> Vec<(usize, usize)> {
    let pattern = r"\((?:(defmulti|defprotocol)|defmethod|extend-protocol|extend(?:-type)?_W)_(?:\^W_)*(W)";
    let pattern = pattern.replace('_', r"[ \t\r\n]+").replace('W', r"[^ \t\r\n()]+");
    let pattern = Regex::new(&pattern).expect("a valid pattern");
    let mut files: HashMap<&str, [Vec<usize>; 2]> = HashMap::new();
    for Source { at, text, .. } in sources {
        for found in pattern.captures_iter(text) {
            let name = found.get(2).and_then(|name| name.as_str().rsplit('/').next()).unwrap_or_default();
            let [defining, extending] = files.entry(name).or_default();
            if found.get(1).is_some() { defining } else { extending }.push(*at);
        }
    }
    let pairs = files.values().flat_map(|[defining, extending]| {
        defining.iter().flat_map(|&from| extending.iter().map(move |&to| (from, to)))
    });
    pairs.collect()
}

/// Libraries such as Integrant and Kaocha load the namespaces that such a file names.
fn is_configuration(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "edn")
        && !file.iter().any(|part| TOOL_FILES.iter().any(|name| part == *name))
}

fn qualified_words(text: &str) -> impl Iterator<Item = &str> {
    words_at(text, text.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'.' | b'/')).map(|(at, _)| at))
}

/// The namespace of a var or a keyword, or that of a class.
fn namespaces_behind(word: &str) -> impl Iterator<Item = &str> {
    let name = word.split('/').next().unwrap_or(word).trim_matches(['#', '\'', ':', '.']);
    std::iter::once(name).chain(name.rsplit_once('.').map(|(package, _)| package))
}

/// The words around these rising positions, each once. Those in strings and comments count too.
fn words_at(text: &str, positions: impl Iterator<Item = usize>) -> impl Iterator<Item = &str> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    positions.filter_map(move |at| {
        if at < end {
            return None;
        }
        let start = bytes[..at].iter().rposition(|&byte| !is_in_token(byte)).map_or(0, |gap| gap + 1);
        end = at + bytes[at..].iter().take_while(|&&byte| is_in_token(byte)).count();
        Some(&text[start..end])
    })
}

fn is_loader(word: &str) -> bool {
    LOADERS.contains(&word.trim_start_matches(['#', '\'']).trim_start_matches("clojure.core/"))
}

/// The namespaces that calls outside the `ns` form load, unless one is worked out at run time.
fn loaded_later(text: &str) -> Option<Vec<String>> {
    let (mut found, mut is_known) = (Declaration::default(), true);
    for form in Reader::new(text, ":clj").filter(|form| !matches!(form.call(), Some(("ns" | "comment", _)))) {
        let (mut mentions, mut plain_calls) = (0, 0);
        form.walk(&mut |form| match (form, form.call()) {
            (Form::Symbol(name), _) if is_loader(name) => mentions += 1,
            (_, Some((name @ ("require" | "use" | "requiring-resolve"), arguments)))
                if arguments.iter().all(|one| matches!(one, Form::Marked("'", _) | Form::Keyword(_))) =>
            {
                plain_calls += 1;
                found.add(name, arguments);
            }
            _ => {}
        });
        is_known &= mentions == plain_calls;
    }
    is_known.then_some(found.requires)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_acts_if_it_does_more_than_define_its_own_vars() {
        let acts = |text: &str| {
            acts_as_it_loads(&Source { at: 0, declared: Declaration::default(), text: text.into() })
        };
        assert!(!acts("(ns a) (def x 1) (t/deftest y) (defmethod area :a [_]) (comment (run))"));
        for text in ["(s/def :user/id int?)", "(defmethod ig/init-key :db [_ _])", "(swap! b/all conj 1)"] {
            assert!(acts(text), "{text}");
        }
    }

    #[test]
    fn a_definition_reaches_its_extensions() {
        let texts = [
            "(ns shape) (defmulti ^:api area :kind) (defprotocol Named (label [_]))",
            "(ns square) (defmethod shape/area :square [_] 1)",
            "(ns text) (extend-type String\n  s/Named (label [_] 1))",
            "(ns other) (defmethod print-method Object [_ _])",
        ];
        let source =
            |(at, text): (usize, &str)| Source { at, declared: Declaration::default(), text: text.into() };
        let mut found = extensions(&Vec::from_iter(texts.into_iter().enumerate().map(source)));
        found.sort_unstable();
        assert_eq!(found, [(0, 1), (0, 2)]);
    }
}
