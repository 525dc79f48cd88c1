//! Which files a test namespace can reach, for `--changed`. In doubt, it reaches more.

use super::namespaces::may_hold_tests;
use super::source::{Declaration, is_clojure, read_text};
use super::syntax::{Form, Reader, is_in_token};
use crate::adapter::Graph;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Functions that load whatever they are told to.
const LOADERS: &[&str] = &["require", "use", "requiring-resolve", "load", "load-file", "load-string"];

struct Source {
    at: usize,
    declared: Declaration,
    text: String,
}

pub fn of(root: &Path, files: &[PathBuf]) -> Graph {
    let read = |(at, file): (usize, &PathBuf)| {
        let text = read_text(file);
        Some(Source { at, declared: Declaration::find(&mut Reader::new(&text, ":clj"))?, text })
    };
    let sources: Vec<Source> =
        files.iter().enumerate().filter(|(_, file)| is_clojure(file)).filter_map(read).collect();
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for source in &sources {
        by_name.entry(source.declared.name.replace('_', "-")).or_default().push(source.at);
    }
    let mut graph = Graph::default();
    for Source { at, declared, text } in &sources {
        let mut reach = |name: &str| {
            let found =
                if name.contains('_') { by_name.get(&name.replace('_', "-")) } else { by_name.get(name) };
            graph.requires.extend(found.into_iter().flatten().map(|&other| (*at, other)));
        };
        declared.requires.iter().for_each(|name| reach(name));
        let mut loads = 0;
        // A var or a class is named in full where it is used without a require.
        for word in words(text).chain(declared.imports.iter().map(String::as_str)) {
            loads += usize::from(LOADERS.contains(&word.strip_prefix("clojure.core/").unwrap_or(word)));
            if word.contains(['.', '/']) {
                let name = word.split('/').next().unwrap_or(word).trim_end_matches('.');
                reach(name);
                reach(name.rsplit_once('.').map_or("", |(package, _)| package));
            }
        }
        if loads > 0 || declared.is_irregular {
            match loaded_later(text).filter(|_| !declared.is_irregular) {
                Some(names) => names.iter().for_each(|name| reach(name)),
                None => graph.requires.extend(sources.iter().map(|other| (*at, other.at))),
            }
        }
        if files[*at].starts_with(root) && may_hold_tests(&files[*at], root, declared) {
            graph.namespaces.push((declared.name.clone(), by_name[&declared.name.replace('_', "-")].clone()));
        }
    }
    // Clojure loads user.clj before any test.
    for &user in by_name.get("user").into_iter().flatten() {
        graph.namespaces.iter_mut().for_each(|(_, own)| own.push(user));
    }
    graph
}

/// Those in strings and comments too.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| c.is_ascii() && !is_in_token(c as u8));
    pieces.filter(|word| word.len() > 2).map(|word| word.trim_start_matches(['#', '\'', ':']))
}

/// The namespaces that calls outside the `ns` form load, unless one is worked out at run time.
fn loaded_later(text: &str) -> Option<Vec<String>> {
    let (mut found, mut is_known) = (Declaration::default(), true);
    for form in Reader::new(text, ":clj").filter(|form| !matches!(form.call(), Some(("ns" | "comment", _)))) {
        let (mut mentions, mut plain_calls) = (0, 0);
        form.walk(&mut |form| match (form, form.call()) {
            (Form::Symbol(name), _)
                if LOADERS.contains(&name.strip_prefix("clojure.core/").unwrap_or(name)) =>
            {
                mentions += 1;
            }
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
