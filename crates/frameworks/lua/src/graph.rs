//! What the text of Lua files tells: which require which, and which act on others as they load.

use engine::{Graph, Outline, text_of};
use host::project;
use memchr::{memchr3_iter, memmem, memrchr2};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Functions that may reach any file.
const OPEN_ENDED: &[&str] =
    &["dofile", "execute", "fixtures", "io.input", "io.lines", "io.open", "loadfile", "popen", "searchpath"];
/// Libraries that reach none.
const TEST_LIBRARIES: &[&str] = &["busted", "luassert", "say"];

/// For a comparison with a revision, where no run has been seen. A file reaches those that it requires by
/// name, on any search path. If it does more than that, or requires a library, it reaches them all.
pub fn graph(root: &Path, files: &[PathBuf], is_test: impl Fn(&Path) -> bool) -> Graph {
    let is_lua = |&at: &usize| files[at].extension().is_some_and(|extension| extension == "lua");
    let scripts: Vec<usize> = (0..files.len()).filter(is_lua).collect();
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for &at in &scripts {
        // A rockspec or a search path may put any prefix before a module, so only its end counts.
        let is_index = files[at].ends_with("init.lua");
        let names =
            [files[at].file_stem(), files[at].parent().and_then(Path::file_name).filter(|_| is_index)];
        for name in names.into_iter().flatten().filter_map(|name| name.to_str()) {
            by_name.entry(last_part(name)).or_default().push(at);
        }
    }
    let mut graph = Graph::default();
    // Files that can load anything all go through the first of them, which keeps the edges few.
    let mut hub = None;
    let mut sharers = Vec::new();
    for at in (0..files.len()).filter(|at| is_lua(at) || files[*at].ends_with(".busted")) {
        let text = text_of(&files[at]);
        let names: Vec<Option<&str>> = match is_lua(&at) {
            true => arguments_of(&text, "require").collect(),
            false => literals(&text).map(Some).collect(),
        };
        let files_of = |name: &str| by_name.get(last_part(name));
        let is_known = |name: &str| {
            files_of(name).is_some() || TEST_LIBRARIES.contains(&name.split('.').next().unwrap_or(name))
        };
        let mut named: Vec<usize> =
            names.iter().filter_map(|name| files_of((*name)?)).flatten().copied().collect();
        if is_lua(&at) && !names.iter().all(|name| name.is_some_and(is_known))
            || OPEN_ENDED.iter().any(|function| arguments_of(&text, function).next().is_some())
        {
            named.push(*hub.get_or_insert(at));
        }
        named.sort_unstable();
        named.dedup();
        graph.requires.extend(named.into_iter().map(|to| (at, to)));
        if is_test(&files[at]) {
            graph.namespaces.push((project::relative(&files[at], root), vec![at]));
        }
        sharers.extend((is_lua(&at) && acts_on_others(&text, is_test(&files[at]))).then_some(at));
    }
    graph.requires.extend(hub.into_iter().flat_map(|hub| scripts.iter().map(move |&to| (hub, to))));
    if let Some(&first) = sharers.first() {
        graph.requires.extend(sharers.iter().map(|&other| (first, other)));
        graph.requires.extend(graph.namespaces.iter().map(|(_, own)| (own[0], first)));
    }
    graph
}

/// An edit may make a file act on others where no run has seen it do so.
pub fn outline(text: &str, is_test: bool) -> Outline {
    let effects = Vec::from_iter(acts_on_others(text, is_test).then_some(0..text.len()));
    Outline { functions: Vec::new(), effects: Some(effects) }
}

fn acts_on_others(text: &str, is_test: bool) -> bool {
    shares_globals(text) || !is_test && changes_modules(text)
}

/// Whether a module, as it loads, calls or assigns to anything but the tables that it has made itself.
fn changes_modules(text: &str) -> bool {
    const HARMLESS: &[&str] = &["", "else", "elseif", "end", "local", "return", "setmetatable", "until"];
    let first_word =
        |line: &'_ str| line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len());
    let locals = text.lines().filter_map(|line| line.strip_prefix("local "));
    let own: Vec<&str> =
        locals.filter(|rest| !rest.contains("require")).map(|rest| &rest[..first_word(rest)]).collect();
    let statements = text.lines().map(|line| line.strip_prefix("function ").unwrap_or(line));
    statements
        .map(|line| &line[..first_word(line)])
        .any(|word| !HARMLESS.contains(&word) && !own.contains(&word))
}

/// Whether a file defines something for the files that run after it.
fn shares_globals(text: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let locals = text.lines().filter_map(|line| line.strip_prefix("local ")?.split(['=', '-']).next());
    let locals: Vec<&str> = locals.flat_map(|names| names.split(',')).map(str::trim).collect();
    let defines = |line: &str| {
        let head = line.strip_prefix("function ").map_or(line.split_once('='), |rest| rest.split_once('('));
        let name = head.map_or("", |(name, _)| name.trim_end());
        is_name(name.trim_start_matches("_G.")) && !locals.contains(&name)
    };
    text.lines().any(defines) || arguments_of(text, "expose").next().is_some()
}

/// Whatever stands between two quotes or brackets and could be a name, which takes in every such literal.
pub fn literals(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr3_iter(b'"', b'\'', b']', text.as_bytes()).filter_map(move |end| {
        let piece = &text[std::mem::replace(&mut start, end + 1)..end];
        let is_name = !matches!(piece.as_bytes().last()?, b' ' | b'(' | b'=' | b',' | b'\n');
        is_name.then(|| piece.rsplit_once('[').map_or(piece, |(_, inside)| inside))
    })
}

/// For each use of the function, its argument if that is one literal.
pub fn arguments_of<'a>(text: &'a str, function: &'a str) -> impl Iterator<Item = Option<&'a str>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    memmem::find_iter(text.as_bytes(), function).filter_map(move |at| {
        let (before, after) = (&text[..at], &text[at + function.len()..]);
        let is_comment = || {
            let line = before.rsplit('\n').next().unwrap_or("").trim_start();
            line.starts_with("--") && !line.contains("]]")
        };
        (!before.ends_with(is_word) && !after.starts_with(is_word) && !is_comment())
            .then(|| sole_literal(after))
    })
}

fn sole_literal(call: &str) -> Option<&str> {
    let inside = call.trim_start().strip_prefix('(');
    let argument = inside.unwrap_or(call).trim_start();
    let quote = argument.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let (literal, rest) = argument[1..].split_once(quote)?;
    (inside.is_none() || rest.trim_start().starts_with(')')).then_some(literal)
}

/// `c` of `a.b.c` and of `a/b/c.lua`.
fn last_part(name: &str) -> &str {
    let name = name.strip_suffix(".lua").unwrap_or(name);
    &name[memrchr2(b'.', b'/', name.as_bytes()).map_or(0, |at| at + 1)..]
}
