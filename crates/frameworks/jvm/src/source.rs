//! The test classes of a module and their methods, from the text of its sources.

use super::pom::Module;
use crate::adapters::tokens::Tokens;
use crate::suite::text_of;
use host::{project};
use protocol::{Test};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub const LANGUAGES: &[&str] = &["java", "kt", "groovy", "scala"];
/// Annotations that make a test and whose names do not end with `Test`.
const OTHER_MARKS: &[&str] = &["TestFactory", "TestTemplate", "Theory", "Property", "Example"];
const MOST_ANCESTORS: usize = 16;

static TOKENS: LazyLock<Tokens> =
    LazyLock::new(|| Tokens::new(r#""""[\s\S]*?"""|`[^`\n]*`|@?[0-9A-Za-z_$.:\x{80}-\x{10FFFF}]+|[(){};]"#));

#[derive(Clone, Default)]
pub struct Class {
    /// As the JVM spells it: `shop.CartTest$Empty`.
    pub name: String,
    pub file: PathBuf,
    pub module: PathBuf,
    pub tests: Vec<Test>,
    /// JUnit 4's `Parameterized` runs it. Older Surefires cannot select its methods.
    pub is_parameterized: bool,
    tags: Vec<String>,
    /// The words between its name and its body, among which are its supertypes.
    header: Vec<String>,
    can_run: bool,
}

impl Class {
    pub fn outermost(&self) -> &str {
        self.name.split('$').next().unwrap_or_default()
    }

    /// The tests that it declares and inherits.
    fn all_tests(&self, all: &[Class], depth: usize) -> Vec<Test> {
        let mut tests = self.tests.clone();
        let is_parent = |other: &&Class| {
            other.name != self.name
                && other
                    .name
                    .rsplit(['.', '$'])
                    .next()
                    .is_some_and(|name| self.header.iter().any(|word| word == name))
        };
        for parent in all
            .iter()
            .take(if self.header.is_empty() || depth == 0 { 0 } else { all.len() })
            .filter(is_parent)
        {
            let inherited = parent
                .all_tests(all, depth - 1)
                .into_iter()
                .filter(|test| tests.iter().all(|own| own.var != test.var));
            let inherited: Vec<_> = inherited
                .map(|test| Test {
                    ns: self.name.clone(),
                    tags: [&test.tags[..], &self.tags].concat(),
                    ..test
                })
                .collect();
            tests.extend(inherited);
        }
        tests
    }
}

/// The classes that Surefire would run.
pub fn classes(modules: &[Module]) -> Vec<Class> {
    let mut all = Vec::new();
    for module in modules {
        let is_source =
            |file: &PathBuf| file.extension().is_some_and(|own| LANGUAGES.iter().any(|known| own == *known));
        let mut files: Vec<PathBuf> =
            project::files(&module.test_sources, None, Vec::new()).filter(is_source).collect();
        files.sort();
        for class in files.iter().flat_map(|file| read(file)) {
            all.push(Class {
                module: module.folder.clone(),
                can_run: class.can_run && module.runs(class.outermost()),
                ..class
            });
        }
    }
    all.iter()
        .filter(|class| class.can_run)
        .map(|class| Class { tests: class.all_tests(&all, MOST_ANCESTORS), ..class.clone() })
        .collect()
}

/// What has been read of a declaration.
#[derive(Default)]
struct Declaration<'a> {
    line: Option<u32>,
    words: Vec<&'a str>,
    annotations: Vec<&'a str>,
    tags: Vec<String>,
    is_parameterized: bool,
    /// The word before its parameters.
    method: Option<&'a str>,
}

enum Scope {
    Class(usize),
    /// The body of the last test of that class.
    Test(usize),
    Other,
}

/// The classes of a file, each with the tests that it declares itself.
pub fn read(file: &Path) -> Vec<Class> {
    let text = &text_of(file);
    let package = text
        .lines()
        .find_map(|line| line.strip_prefix("package "))
        .map(|name| name.split([';', ' ']).next().unwrap_or(name));
    let (mut classes, mut scopes, mut next) = (Vec::<Class>::new(), Vec::new(), Declaration::default());
    let (mut parentheses, mut previous) = (0, "");
    for (line, token) in TOKENS.of(text).filter(|(_, token)| !token.starts_with('/')) {
        match token {
            "(" => {
                next.method =
                    next.method.or((parentheses == 0 && !previous.starts_with('@')).then_some(previous));
                parentheses += 1;
            }
            ")" => parentheses -= 1,
            _ if parentheses > 0 => match next.annotations.last().filter(|_| next.method.is_none()) {
                Some(&"Tag" | &"Tags") if token.starts_with('"') => {
                    next.tags.push(token.trim_matches('"').into())
                }
                Some(&"RunWith") => next.is_parameterized = token.ends_with("Parameterized.class"),
                Some(&"Category") => {
                    next.tags.extend(token.strip_suffix(".class").map(|name| simple(name).into()))
                }
                _ => {}
            },
            "{" => {
                let scope = std::mem::take(&mut next).open(scopes.last(), &mut classes, package, file);
                scopes.push(scope);
            }
            "}" | ";" => {
                next = Declaration::default();
                if let Some(Scope::Test(class)) = scopes.pop_if(|_| token == "}") {
                    classes[class].tests.last_mut().into_iter().for_each(|test| test.end_line = Some(line));
                }
            }
            _ => {
                next.line.get_or_insert(line);
                if token.starts_with('@') {
                    next.annotations.push(simple(token))
                } else {
                    next.words.push(token)
                }
            }
        }
        previous = token;
    }
    classes
}

impl Declaration<'_> {
    fn open(
        self,
        outer: Option<&Scope>,
        classes: &mut Vec<Class>,
        package: Option<&str>,
        file: &Path,
    ) -> Scope {
        let owner = match outer {
            None => None,
            Some(Scope::Class(at)) => Some(*at),
            Some(_) => return Scope::Other,
        };
        let tags = [owner.map_or(&[][..], |at| &classes[at].tags), &self.tags].concat();
        if let Some(at) = self.words.iter().position(|word| matches!(*word, "class" | "interface")) {
            let own = self.words.get(at + 1).map_or("", |name| name.trim_end_matches(':'));
            let name = match (owner, package) {
                (Some(outer), _) => format!("{}${own}", classes[outer].name),
                (None, Some(package)) => format!("{package}.{own}"),
                (None, None) => own.into(),
            };
            let is_concrete = self.words[at] == "class" && !self.words.contains(&"abstract");
            let can_run = is_concrete
                && owner.is_none_or(|outer| classes[outer].can_run && self.annotations.contains(&"Nested"));
            let header = self.words.iter().skip(at + 2).map(|word| simple(word).into()).collect();
            classes.push(Class {
                name,
                file: file.into(),
                tags,
                header,
                can_run,
                is_parameterized: self.is_parameterized,
                ..Class::default()
            });
            return Scope::Class(classes.len() - 1);
        }
        let (Some(owner), Some(method)) = (owner, self.method) else { return Scope::Other };
        let class = &mut classes[owner];
        let is_marked = self.annotations.iter().any(|name| {
            name.ends_with("Test") && !name.starts_with("Before") && !name.starts_with("After")
                || OTHER_MARKS.contains(name)
        });
        let is_junit_3 = method.starts_with("test")
            && self.words.starts_with(&["public", "void"])
            && class.header.iter().any(|word| word.ends_with("TestCase"));
        if !is_marked && !is_junit_3 {
            return Scope::Other;
        }
        let (ns, var, file) =
            (class.name.clone(), method.trim_matches('`').into(), Some(file.display().to_string()));
        class.tests.push(Test { ns, var, file, line: self.line, tags, ..Test::default() });
        Scope::Test(owner)
    }
}

fn simple(name: &str) -> &str {
    name.rsplit(['.', '@']).next().unwrap_or(name)
}
