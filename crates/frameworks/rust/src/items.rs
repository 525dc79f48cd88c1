//! The modules, functions and macro calls of a source file, with the lines that each takes.

use engine::tokens::Tokens;
use std::collections::HashMap;
use std::sync::LazyLock;

/// Raw and other strings, which may have several lines; characters and lifetimes; words; punctuation.
static TOKENS: LazyLock<Tokens> = LazyLock::new(|| {
    let raw = (0..4).map(|count| "#".repeat(count)).map(|marks| format!(r#"[bc]?r{marks}"(?s:.*?)"{marks}"#));
    let others =
        r#""(?s:[^"\\]|\\.)*"|'(?:\\.[^']*|[^'\\])'|(?:'|r#)?[0-9A-Za-z_[^\x00-\x7f]]+|[{}()\[\];!#]"#;
    Tokens::new(&format!("{}|{others}", raw.collect::<Vec<_>>().join("|")))
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Function,
    InlineModule,
    /// `mod name;`
    FileModule,
    /// A word in a macro call, which may become the name of a test or a module.
    MacroArgument,
    /// A word in a `macro_rules!`.
    MacroDefinition,
}

#[derive(Debug)]
pub struct Item {
    pub kind: Kind,
    /// From its first attribute to its end.
    pub lines: (u32, u32),
    /// Its `#[path]`.
    pub path: Option<String>,
}

#[derive(Default)]
pub struct Items {
    /// By their paths within the file, such as `::tests::adds`.
    by_path: HashMap<(String, Kind), Item>,
    /// Each `include!`, after the path of the module that it is in.
    includes: Vec<(String, String)>,
    pub last_line: u32,
}

/// A token, or a pair of brackets with what they hold.
struct Tree<'a> {
    text: &'a str,
    lines: (u32, u32),
    inside: Vec<Tree<'a>>,
}

impl Items {
    pub fn of(text: &str) -> Self {
        let mut tokens = TOKENS.of(text).filter(|(_, token)| !token.starts_with('/'));
        let mut items = Self { last_line: text.lines().count().max(1) as u32, ..Self::default() };
        // A stray closing bracket ends a group early, and the rest is still read.
        while let (trees, end) = group(&mut tokens, 0)
            && (!trees.is_empty() || end.is_some())
        {
            items.read(&trees, "");
        }
        items
    }

    /// A function and a module may share a name. Only the last part of a test's name is likely a function.
    pub fn item(&self, path: &[&str], is_last: bool) -> Option<&Item> {
        let modules = [Kind::InlineModule, Kind::FileModule].into_iter().filter(|_| !is_last);
        let mut kinds = modules.chain([Kind::Function, Kind::MacroArgument, Kind::MacroDefinition]);
        kinds.find_map(|kind| self.by_path.get(&(scope_of(path), kind)))
    }

    pub fn includes(&self, module: &[&str]) -> impl Iterator<Item = &str> {
        let scope = scope_of(module);
        self.includes.iter().filter(move |(own, _)| *own == scope).map(|(_, file)| file.as_str())
    }

    /// Reads the items of a module, or of a macro call in it.
    fn read(&mut self, trees: &[Tree], scope: &str) {
        for mut statement in trees.split_inclusive(|tree| matches!(tree.text, ";" | "{")) {
            while let [hash, bang, _, rest @ ..] = statement
                && [hash.text, bang.text] == ["#", "!"]
            {
                statement = rest;
            }
            let (Some(first), Some(last)) = (statement.first(), statement.last()) else { continue };
            let lines = (first.lines.0, last.lines.1);
            let Some(at) = statement.iter().position(|tree| matches!(tree.text, "fn" | "mod" | "!")) else {
                continue;
            };
            let (before, [keyword, next, ..]) = statement.split_at(at) else { continue };
            match (keyword.text, before.last().map(|tree| tree.text)) {
                ("fn", _) => self.add(scope, next.text, Kind::Function, lines, None),
                ("mod", _) => {
                    let kind = if last.text == ";" { Kind::FileModule } else { Kind::InlineModule };
                    self.add(scope, next.text, kind, lines, path_attribute(before));
                    self.read(&last.inside, &within(scope, next.text));
                }
                (_, Some("include")) => self
                    .includes
                    .extend(next.inside.first().and_then(string).map(|file| (scope.into(), file))),
                (_, Some("macro_rules")) => {
                    self.add_words(&statement[at..], scope, Kind::MacroDefinition, lines)
                }
                _ => {
                    self.read(&next.inside, scope);
                    self.add_words(&next.inside, scope, Kind::MacroArgument, lines);
                }
            }
        }
    }

    /// Items of one name, such as those for different systems, get the lines from the first to the last.
    fn add(&mut self, scope: &str, name: &str, kind: Kind, lines: (u32, u32), path: Option<String>) {
        let item = self.by_path.entry((within(scope, name), kind)).or_insert(Item { kind, lines, path });
        item.lines.1 = item.lines.1.max(lines.1);
    }

    fn add_words(&mut self, trees: &[Tree], scope: &str, kind: Kind, lines: (u32, u32)) {
        for tree in trees {
            if tree.text.ends_with(|c: char| c.is_alphanumeric() || c == '_') {
                self.add(scope, tree.text, kind, lines, None);
            }
            self.add_words(&tree.inside, scope, kind, lines);
        }
    }
}

/// The trees up to a closing bracket, and its line.
fn group<'a>(
    tokens: &mut impl Iterator<Item = (u32, &'a str)>,
    depth: usize,
) -> (Vec<Tree<'a>>, Option<u32>) {
    const DEEPEST: usize = 200;
    let mut trees = Vec::new();
    while let Some((line, text)) = tokens.next() {
        let (inside, end) = match text {
            "}" | ")" | "]" => return (trees, Some(line)),
            "{" | "(" | "[" if depth < DEEPEST => group(tokens, depth + 1),
            _ => (Vec::new(), None),
        };
        trees.push(Tree { text, lines: (line, end.unwrap_or(line)), inside });
    }
    (trees, None)
}

/// The value in `#[path = "…"]`, which may be within a `cfg_attr`.
fn path_attribute(trees: &[Tree]) -> Option<String> {
    let own = trees.windows(2).find_map(|pair| string(&pair[1]).filter(|_| pair[0].text == "path"));
    own.or_else(|| trees.iter().find_map(|tree| path_attribute(&tree.inside)))
}

fn string(tree: &Tree) -> Option<String> {
    Some(tree.text.split_once('"')?.1.rsplit_once('"')?.0.into())
}

fn within(scope: &str, name: &str) -> String {
    [scope, "::", name.trim_start_matches("r#")].concat()
}

fn scope_of(path: &[&str]) -> String {
    path.iter().fold(String::new(), |scope, name| within(&scope, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATEMENTS: &[&str] = &[
        "let _ = '{';",
        "let _: &'static str = \"}\\\"\n{\";",
        "let _ = br##\"\"# }\"##;",
        "// }",
        "/* fn decoy() {\n */",
        "if true {\n} else { assert!([1][0] == 1) }",
    ];

    #[test]
    fn a_function_has_its_lines_whatever_it_and_its_neighbours_hold() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut text, mut modules, mut functions) = (String::new(), Vec::new(), Vec::new());
            for nth in 0..12 {
                match random.u8(0..4) {
                    0 => text += &format!("mod {} {{\n", modules.push_mut(format!("m{nth}"))),
                    1 if modules.pop().is_some() => text += "}\n",
                    _ => {
                        let first = text.lines().count() as u32 + 1;
                        let body: Vec<&str> = (0..3).map(|_| *random.choice(STATEMENTS).unwrap()).collect();
                        text += &format!("#[test]\npub(crate) fn f{nth}() {{\n{}\n}}\n", body.join("\n"));
                        let path = [modules.clone(), vec![format!("f{nth}")]].concat();
                        functions.push((path, (first, text.lines().count() as u32)));
                    }
                }
            }
            let items = Items::of(&(text.clone() + &"}".repeat(modules.len())));
            for (path, lines) in functions {
                let path: Vec<&str> = path.iter().map(String::as_str).collect();
                assert_eq!(
                    items.item(&path, true).map(|item| item.lines),
                    Some(lines),
                    "{path:?} in\n{text}"
                );
            }
        }
    }
}
