//! The types, methods and string constants of one source file.

use crate::names::simple;
use engine::text_of;
use engine::tokens::Tokens;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Outside Java a declaration needs no `;` or `}`, and ends where a line starts with one of these.
const OPENING_WORDS: &[&str] =
    &["class", "companion", "const", "def", "fun", "inner", "object", "override", "private", "val", "var"];

static TOKENS: LazyLock<Tokens> =
    LazyLock::new(|| Tokens::new(r#""""[\s\S]*?"""|`[^`\n]*`|@?[0-9A-Za-z_$.:\x{80}-\x{10FFFF}]+|[(){};=]"#));

#[derive(Default)]
pub struct Source {
    pub types: Vec<Type>,
    /// Each string constant's name and value.
    pub constants: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Type {
    /// As the JVM spells it: `shop.CartTest$Empty`.
    pub name: String,
    pub file: PathBuf,
    /// The name of the type that it is declared in.
    pub outer: Option<String>,
    pub is_concrete: bool,
    /// The words between its name and its body, among which are its supertypes.
    pub header: Vec<String>,
    pub marks: Vec<Mark>,
    pub methods: Vec<Method>,
}

pub struct Method {
    pub name: String,
    pub line: u32,
    pub end_line: u32,
    pub is_public_void: bool,
    pub marks: Vec<Mark>,
}

/// What the annotations of a declaration say. Names are simple.
#[derive(PartialEq)]
pub enum Mark {
    Annotation(String),
    Tag(String),
    /// A tag that is given as a constant.
    Constant(String),
    /// JUnit 4's `@RunWith`.
    Runner(String),
}

/// What has been read of a declaration.
#[derive(Default)]
struct Declaration<'a> {
    line: Option<u32>,
    words: Vec<&'a str>,
    marks: Vec<Mark>,
    /// The last annotation, and the name of the argument of it that is being read.
    annotation: &'a str,
    argument: &'a str,
    /// The word before its parameters.
    method: Option<&'a str>,
}

/// What a `{` has opened. The numbers are positions among the types.
enum Scope {
    Type(usize),
    /// The body of that type's last method.
    Method(usize),
    Other,
}

struct Scanner<'a> {
    source: &'a mut Source,
    file: &'a Path,
    package: Option<&'a str>,
    scopes: Vec<Scope>,
    next: Declaration<'a>,
}

impl Source {
    /// Adds what the file declares.
    pub fn read(&mut self, file: &Path) {
        let text = &text_of(file);
        let is_java = file.extension().is_some_and(|language| language == "java");
        let mut scanner =
            Scanner { source: self, file, package: None, scopes: Vec::new(), next: Declaration::default() };
        let (mut parentheses, mut previous, mut previous_line) = (0, "", 0);
        for (line, token) in TOKENS.of(text).filter(|(_, token)| !token.starts_with('/')) {
            let opens = !is_java && (token.starts_with('@') || OPENING_WORDS.contains(&token));
            if opens && parentheses == 0 && line > previous_line && !scanner.next.words.is_empty() {
                scanner.declare(previous_line);
            }
            let next = &mut scanner.next;
            match token {
                "(" => {
                    let is_call = parentheses > 0 || previous.starts_with('@') || next.words.contains(&"=");
                    next.method = next.method.or((!is_call).then_some(previous));
                    parentheses += 1;
                }
                ")" => parentheses -= 1,
                "=" if parentheses > 0 => next.argument = previous,
                _ if parentheses > 0 => next.take_argument(token),
                "{" => {
                    let scope = scanner.declare(line);
                    scanner.scopes.push(scope);
                }
                ";" => _ = scanner.declare(line),
                "}" => scanner.close(previous_line, line),
                _ if previous == "package" && scanner.package.is_none() => scanner.package = Some(token),
                _ => next.take_word(token, line),
            }
            (previous, previous_line) = (token, line + token.matches('\n').count() as u32);
        }
        scanner.declare(previous_line);
    }
}

impl<'a> Declaration<'a> {
    fn take_word(&mut self, token: &'a str, line: u32) {
        self.line.get_or_insert(line);
        if token.starts_with('@') && token != "@interface" {
            (self.annotation, self.argument) = (simple(token), "");
            self.marks.push(Mark::Annotation(self.annotation.into()));
        } else {
            self.annotation = "";
            self.words.push(token);
        }
    }

    fn take_argument(&mut self, token: &str) {
        let class =
            token.strip_suffix(".class").or(token.strip_suffix("::class")).map(|name| simple(name).into());
        let is_constant = || simple(token).starts_with(char::is_uppercase) && !token.starts_with('@');
        self.marks.extend(match (self.annotation, self.argument) {
            ("Tag" | "Tags", _) | ("Test", "groups") => match token.strip_prefix('"') {
                Some(text) => Some(Mark::Tag(text.trim_end_matches('"').into())),
                None => is_constant().then(|| Mark::Constant(simple(token).into())),
            },
            ("Category", _) => class.map(Mark::Tag),
            ("RunWith", _) => class.map(Mark::Runner),
            _ => None,
        });
    }
}

impl Scanner<'_> {
    fn close(&mut self, previous_line: u32, line: u32) {
        self.declare(previous_line);
        if let Some(Scope::Method(owner)) = self.scopes.pop()
            && let Some(method) = self.source.types[owner].methods.last_mut()
        {
            method.end_line = line;
        }
    }

    /// Records the declaration that has been read, and returns what its body would be.
    fn declare(&mut self, end_line: u32) -> Scope {
        let Declaration { line, words, marks, method, .. } = std::mem::take(&mut self.next);
        let types = &mut self.source.types;
        let owner = match self.scopes.last() {
            None => None,
            Some(Scope::Type(at)) => Some(*at),
            Some(_) => return Scope::Other,
        };
        let is_keyword = |word: &&str| matches!(*word, "class" | "interface" | "@interface" | "object");
        if let Some(at) = words.iter().take_while(|word| **word != "=").position(is_keyword) {
            let own = words.get(at + 1).map_or("", |name| name.trim_end_matches(':'));
            let outer = owner.map(|owner| types[owner].name.clone());
            let name = match (&outer, self.package) {
                (Some(outer), _) => format!("{outer}${own}"),
                (None, Some(package)) => format!("{package}.{own}"),
                (None, None) => own.into(),
            };
            let is_concrete =
                words[at] == "class" && !words.iter().any(|word| matches!(*word, "abstract" | "annotation"));
            let header = words.iter().skip(at + 2).map(|word| simple(word).into()).collect();
            types.push(Type {
                name,
                file: self.file.into(),
                outer,
                is_concrete,
                header,
                marks,
                methods: Vec::new(),
            });
            return Scope::Type(types.len() - 1);
        }
        if let (Some(owner), Some(name), Some(line)) = (owner, method, line) {
            let is_public_void = words.contains(&"public") && words.contains(&"void");
            let name = name.trim_matches('`').into();
            types[owner].methods.push(Method { name, line, end_line, is_public_void, marks });
            return Scope::Method(owner);
        }
        if let [.., name, "=", value] = words[..]
            && let Some(value) = value.strip_prefix('"')
        {
            self.source.constants.push((name.into(), value.trim_end_matches('"').into()));
        }
        Scope::Other
    }
}
