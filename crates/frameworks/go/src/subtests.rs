//! What a package's source tells of the code that each test uses, and of the subtests that it may make.
//!
//! A test is taken to use every declaration whose name appears in it, and so on from there.

use crate::source::{self, Declaration, Kind};
use crate::tool::Tool;
use engine::tokens::Tokens;
use engine::{Folder, text_of};
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// Declarations, by the names through which other code gets to them.
pub struct Index<'a>(HashMap<&'a str, Vec<&'a Declaration>>);

impl<'a> Index<'a> {
    pub fn of(declarations: impl IntoIterator<Item = &'a Declaration>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for declaration in declarations {
            declaration.keys().into_iter().for_each(|key| index.entry(key).or_default().push(declaration));
        }
        Self(index)
    }

    pub fn usage(&self, test: &'a Declaration) -> Usage<'a> {
        let code = self.used_by(test, |one| !one.is_test_method());
        // A suite is run by one call: `suite.Run(t, …)`, or a loop over its methods.
        let is_suite = match Vec::from_iter(code.iter().flat_map(|one| runs(&one.text))).as_slice() {
            [arguments] => arguments.starts_with("t,") || arguments.contains("Method("),
            _ => false,
        };
        let all = self.used_by(test, |_| true);
        let methods: Vec<_> = all.iter().copied().filter(|one| is_suite && one.is_test_method()).collect();
        let runner = if methods.is_empty() { Vec::new() } else { code };
        Usage { all, methods, runner }
    }

    fn used_by(&self, test: &'a Declaration, follows: impl Fn(&Declaration) -> bool) -> Vec<&'a Declaration> {
        let (mut used, mut seen) = (vec![test], HashSet::from([test.name()]));
        let mut at = 0;
        while let Some(&next) = used.get(at) {
            let found = source::words(&next.text).filter_map(|word| self.0.get_key_value(word));
            used.extend(
                found.filter(|(key, _)| seen.insert(key)).flat_map(|(_, all)| all).filter(|one| follows(one)),
            );
            at += 1;
        }
        used
    }
}

/// The code of one test.
pub struct Usage<'a> {
    /// The test itself comes first.
    pub all: Vec<&'a Declaration>,
    /// If it runs a suite, the methods that become its subtests, and the code that runs them.
    pub methods: Vec<&'a Declaration>,
    runner: Vec<&'a Declaration>,
}

/// What the names of a test's subtests may be, apart from those that the listing has.
pub struct Names {
    written: Vec<String>,
    /// Some are put together at run time, or made by a library.
    has_unknown: bool,
    /// How deep they may nest.
    pub depth: usize,
}

impl Names {
    pub fn may_hold(&self, text: &str) -> bool {
        // Looking for `TestCart` among names that are made at run time would run most of a suite.
        let is_function = text
            .split('/')
            .any(|piece| ["Test", "Example", "Fuzz"].iter().any(|prefix| source::is_named(prefix, piece)));
        // Go joins names with `/`, adds `#01` to a repeated one, and escapes what cannot be printed.
        let first = text.trim_start_matches('/').split(['/', '#', '\\']).next().unwrap_or_default();
        self.has_unknown && !is_function || self.written.iter().any(|name| name.contains(first))
    }
}

impl Usage<'_> {
    pub fn names(&self) -> Names {
        let is_runner = |one: &Declaration| self.runner.iter().any(|own| std::ptr::eq(*own, one));
        let texts = || self.all.iter().filter(|one| !is_runner(one)).map(|one| one.text.as_str());
        // The listing has the methods in test files.
        let is_unlisted = |one: &&&Declaration| one.place.file.iter().all(|file| !file.ends_with("_test.go"));
        let is_method =
            |one: &&&Declaration| one.is_test_method() && (self.methods.is_empty() || is_unlisted(one));
        let mut written: Vec<String> =
            self.all.iter().filter(is_method).map(|one| one.name().into()).collect();
        let calls: Vec<&str> = texts().flat_map(runs).collect();
        let callbacks: usize = texts().map(callbacks).sum();
        if calls.is_empty() && callbacks == 0 {
            return Names { written, has_unknown: false, depth: 1 };
        }
        let is_written = |arguments: &&str| {
            let name = arguments.split(',').next().unwrap_or_default();
            is_lone_literal(arguments)
                || name.split_once('.').is_some_and(|(_, field)| is_literal_field(field, texts()))
        };
        let literals = texts().flat_map(source::strings);
        written.extend(literals.map(|name| name.replace(char::is_whitespace, "_")));
        let is_own_work = callbacks <= calls.len() && runs(&self.all[0].text).count() == calls.len();
        Names {
            written,
            has_unknown: callbacks > calls.len() || !calls.iter().all(is_written),
            depth: if is_own_work && self.methods.is_empty() { depth(&self.all[0].text) } else { usize::MAX },
        }
    }
}

/// The declarations in other files that these may use to make subtests: those that import `testing`, in
/// the package itself, in the packages that it imports, and so on from there.
pub fn helpers(tool: &Tool, package: &str, declarations: &[Declaration]) -> Vec<Declaration> {
    let (mut helpers, mut seen) = (Vec::new(), HashSet::new());
    let mut paths: Vec<String> = imports(declarations).chain([package.into()]).collect();
    while !paths.is_empty() {
        // testify's runner is understood without its source.
        paths.retain(|path| !path.ends_with("testify/suite") && seen.insert(path.clone()));
        let known = helpers.len();
        for folder in tool.folders_of(&paths).into_iter().map(Folder::read) {
            for name in
                folder.names.iter().filter(|name| name.ends_with(".go") && !name.ends_with("_test.go"))
            {
                let file = folder.path.join(name);
                let text = text_of(&file);
                if text.contains(r#""testing""#) || text.contains(r#"/suite""#) {
                    helpers.extend(source::declarations(&file, &text));
                }
            }
        }
        paths = imports(&helpers[known..]).collect();
    }
    helpers
}

fn imports(declarations: &[Declaration]) -> impl Iterator<Item = String> {
    let imports = declarations.iter().filter(|one| one.kind == Kind::Import);
    imports.flat_map(|one| source::strings(&one.text)).map(String::from)
}

/// How deep the subtests that a function makes by itself may nest.
fn depth(text: &str) -> usize {
    static TOKENS: LazyLock<Tokens> =
        LazyLock::new(|| Tokens::new(r"`[^`]*`|\.Run\w*\(|[()]|=[ \t]*func\([^)]*testing\.T"));
    let (mut are_runs, mut deepest) = (Vec::new(), 1);
    for (_, token) in TOKENS.of(text) {
        match token {
            "(" | ".Run(" => are_runs.push(token == ".Run("),
            ")" => _ = are_runs.pop(),
            // A library's runner, or a function in a variable, which may be called from anywhere.
            _ if token.starts_with(['.', '=']) => return usize::MAX,
            _ => {}
        }
        deepest = deepest.max(are_runs.iter().filter(|is_run| **is_run).count());
    }
    deepest
}

/// Whether the code may leave out subtests after one has failed, as in `if !t.Run(…) { return }`.
pub fn reacts_to_failure(text: &str) -> bool {
    let uses_result = |line: &str| {
        let before = line.split_once(".Run(").map_or("", |(before, _)| before);
        before.rsplit(['{', ';']).next().is_some_and(|start| start.trim().contains([' ', '!', '(', '=']))
    };
    let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.any(|line| line.contains(".Failed()") || uses_result(line))
}

/// The rest of the line, from the first argument, of each call that may make a subtest. Those are `Run`
/// and `Fuzz`, and functions such as `RunTests` that are given `t`.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(".Run").chain(text.match_indices(".Fuzz")).filter_map(|(at, _)| {
        let (name, rest) = text[at + 1..].split_once('(')?;
        let arguments = rest.trim_start().lines().next()?;
        let is_plain = matches!(name, "Run" | "Fuzz") && !arguments.starts_with(')');
        (is_plain || arguments.starts_with("t,") && name.chars().all(char::is_alphanumeric))
            .then_some(arguments)
    })
}

/// How many function literals take a `*testing.T` and are passed to something.
fn callbacks(text: &str) -> usize {
    let is_callback = |(at, _): &(usize, &str)| {
        let parameters = text[*at..].split(')').next().unwrap_or_default();
        parameters.contains("*testing.T") && text[..*at].trim_end().ends_with([',', '('])
    };
    text.match_indices("func(").filter(is_callback).count()
}

/// Whether the text starts with a string that is all of an argument or of a field's value.
fn is_lone_literal(text: &str) -> bool {
    let rest = text.strip_prefix('"').and_then(|inside| inside.split_once('"'));
    rest.is_some_and(|(_, after)| after.trim_start().starts_with([',', '}']))
}

/// Whether this field of a table's rows is only ever set to a literal, as in `{name: "empty"}`.
fn is_literal_field<'a>(field: &str, texts: impl Iterator<Item = &'a str>) -> bool {
    let (key, assignment) = (format!("{field}:"), format!(".{field} ="));
    let mut count = 0;
    for text in texts {
        if text.contains(&assignment)
            || !text.split(&key).skip(1).all(|value| is_lone_literal(value.trim_start()))
        {
            return false;
        }
        count += text.matches(&key).count();
    }
    count > 0
}
