//! Which files a test namespace can reach, for `--changed`. A file reaches every namespace that it
//! mentions, on any platform, as macros are loaded on one and expanded for another.

use clojure_tools::cljs_sources::Sources;
use clojure_tools::source::{Declaration, is_clojure};
use clojure_tools::syntax::{Reader, is_in_token};
use engine::{Graph, text_of};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

pub fn of(sources: &Sources, files: &[PathBuf]) -> Graph {
    let is_source = |file: &PathBuf| is_clojure(file) || file.extension().is_some_and(|end| end == "cljs");
    let read = |(at, file): (usize, &PathBuf)| {
        let text = is_source(file).then(|| text_of(file))?;
        Some((at, Declaration::find(&mut Reader::new(&text, ":cljs"))?, text))
    };
    let all: Vec<_> = files.iter().enumerate().filter_map(read).collect();
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    all.iter().for_each(|(at, declared, _)| by_name.entry(&declared.name).or_default().push(*at));
    let own = |name: &str| by_name.get(name).cloned().unwrap_or_default();
    let mut graph = Graph::default();
    for (at, declared, text) in &all {
        let words = text.split(|c: char| c == '/' || c == '\'' || c.is_ascii() && !is_in_token(c as u8));
        let names: HashSet<&str> = words.chain(declared.requires.iter().map(String::as_str)).collect();
        let reached: Vec<usize> = match names.contains("load-file") || names.contains("load-string") {
            true => all.iter().map(|(other, ..)| *other).collect(),
            false => names.into_iter().flat_map(own).collect(),
        };
        graph.requires.extend(reached.into_iter().map(|other| (*at, other)));
    }
    let place = |file: &PathBuf| files.iter().position(|other| other == file);
    let test_files = |name: &str, file| {
        Some(own(name)).filter(|own| !own.is_empty()).unwrap_or_else(|| Vec::from_iter(place(file)))
    };
    graph.namespaces =
        sources.tests().map(|test| (test.name.clone(), test_files(&test.name, &test.file))).collect();
    graph
}
