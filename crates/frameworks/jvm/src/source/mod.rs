//! Test classes and their methods, from the text of their sources.

mod class;
pub mod outline;
mod scan;

pub use class::Class;

use crate::names::simple;
use host::project;
use protocol::Test;
use scan::{Mark, Method, Source, Type};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub const LANGUAGES: &[&str] = &["java", "kt", "groovy", "scala"];
/// Annotations that make a test and whose names do not end with `Test`.
const TEST_ANNOTATIONS: &[&str] = &["TestFactory", "TestTemplate", "Theory", "Property", "Example"];

pub fn is_source(file: &Path) -> bool {
    file.extension().is_some_and(|own| LANGUAGES.iter().any(|one| own == *one))
}

/// The concrete classes in these folders. The build tool decides which of them it runs.
pub fn classes(folders: &[PathBuf]) -> Vec<Class> {
    let files = folders.iter().flat_map(|folder| project::files(folder, None, Vec::new()));
    classes_in(files.filter(|file| is_source(file)))
}

pub fn classes_in(files: impl Iterator<Item = PathBuf>) -> Vec<Class> {
    let mut source = Source::default();
    BTreeSet::from_iter(files).iter().for_each(|file| source.read(file));
    let mut index = Index { source: &source, by_simple_name: HashMap::new(), members: HashMap::new() };
    for one in &source.types {
        index.by_simple_name.entry(simple(&one.name)).or_default().push(one);
        if let Some(outer) = &one.outer {
            index.members.entry(outer).or_default().push(one);
        }
    }
    source.types.iter().filter(|one| one.is_concrete).map(|one| index.class(one)).collect()
}

struct Index<'a> {
    source: &'a Source,
    by_simple_name: HashMap<&'a str, Vec<&'a Type>>,
    /// By the name of the type that they are declared in.
    members: HashMap<&'a str, Vec<&'a Type>>,
}

impl<'a> Index<'a> {
    fn class(&self, class: &'a Type) -> Class {
        let (hierarchy, nesting) = (self.with_supertypes(class), self.nesting(class));
        let around = nesting.iter().flat_map(|one| self.with_supertypes(one));
        let class_marks: Vec<&Mark> = around.flat_map(|one| self.expanded(&one.marks, one)).collect();
        let is_junit_3 = hierarchy.iter().flat_map(|one| &one.header).any(|word| word.ends_with("TestCase"));
        let mut tests: Vec<Test> = Vec::new();
        for owner in &hierarchy {
            let overriding: Vec<String> = tests.iter().map(|test| test.var.clone()).collect();
            for method in owner.methods.iter().filter(|method| !overriding.contains(&method.name)) {
                let marks = self.expanded(&method.marks, owner);
                let is_named_so = is_junit_3 && method.is_public_void && method.name.starts_with("test");
                if is_named_so || marks.iter().copied().any(makes_a_test) {
                    tests.push(test(class, owner, method, self.tags(class_marks.iter().chain(&marks))));
                }
            }
        }
        let has_nested = |outer: &&Type| {
            self.members.get(&*outer.name).into_iter().flatten().any(|member| runs_within(member, outer))
        };
        let is_plain = class.header.is_empty() && class.marks.is_empty();
        Class {
            name: class.name.clone(),
            entry: nesting[nesting.len() - 1].name.clone(),
            file: class.file.clone(),
            is_parameterized: class_marks.contains(&&Mark::Runner("Parameterized".into())),
            has_hidden_tests: tests.is_empty() && !is_plain && !has_nested(&class)
                || hierarchy[1..].iter().any(has_nested)
                // With TestNG, that makes a test of each public method.
                || class.marks.contains(&Mark::Annotation("Test".into())),
            tests,
        }
    }

    /// The type, and then those of its supertypes that are among the sources.
    fn with_supertypes(&self, start: &'a Type) -> Vec<&'a Type> {
        let (mut found, mut at) = (vec![start], 0);
        while let Some(&one) = found.get(at) {
            for parent in one.header.iter().filter_map(|word| self.resolve(word, one)) {
                if found.iter().all(|known| known.name != parent.name) {
                    found.push(parent);
                }
            }
            at += 1;
        }
        found
    }

    /// The class, and then each that runs it as a nested one.
    fn nesting(&self, class: &'a Type) -> Vec<&'a Type> {
        let outer = |inner: &&'a Type| {
            let name = inner.outer.as_ref()?;
            let outer = self.by_simple_name.get(simple(name))?.iter().find(|one| one.name == *name)?;
            (outer.is_concrete && runs_within(inner, outer)).then_some(*outer)
        };
        std::iter::successors(Some(class), outer).collect()
    }

    /// Imports are not read: of several types with one simple name, the nearest is taken.
    fn resolve(&self, name: &str, from: &Type) -> Option<&'a Type> {
        let nearness =
            |one: &&Type| one.name.bytes().zip(from.name.bytes()).take_while(|(a, b)| a == b).count();
        self.by_simple_name
            .get(name)?
            .iter()
            .copied()
            .filter(|one| one.name != from.name)
            .max_by_key(nearness)
    }

    /// The marks, with those that the project's own annotations among them carry.
    fn expanded(&self, marks: &'a [Mark], from: &Type) -> Vec<&'a Mark> {
        let (mut found, mut at) = (Vec::from_iter(marks), 0);
        while let Some(&mark) = found.get(at) {
            if let Mark::Annotation(name) = mark
                && let Some(annotation) = self.resolve(name, from).filter(|one| !one.is_concrete)
            {
                let carried: Vec<_> = annotation.marks.iter().filter(|mark| !found.contains(mark)).collect();
                found.extend(carried);
            }
            at += 1;
        }
        found
    }

    fn tags<'m>(&self, marks: impl Iterator<Item = &'m &'m Mark>) -> Vec<String> {
        let tag = |mark: &&Mark| match mark {
            Mark::Tag(tag) => Some(tag.clone()),
            Mark::Constant(name) => {
                self.source.constants.iter().find(|one| one.0 == *name).map(|one| one.1.clone())
            }
            _ => None,
        };
        marks.filter_map(tag).collect()
    }
}

fn runs_within(inner: &Type, outer: &Type) -> bool {
    inner.marks.contains(&Mark::Annotation("Nested".into()))
        || outer.marks.contains(&Mark::Runner("Enclosed".into()))
}

fn makes_a_test(mark: &Mark) -> bool {
    let Mark::Annotation(name) = mark else { return false };
    let is_fixture = name.starts_with("Before") || name.starts_with("After");
    name.ends_with("Test") && !is_fixture || TEST_ANNOTATIONS.contains(&name.as_str())
}

fn test(class: &Type, owner: &Type, method: &Method, tags: Vec<String>) -> Test {
    Test {
        ns: class.name.clone(),
        var: method.name.clone(),
        file: Some(owner.file.display().to_string()),
        line: Some(method.line),
        end_line: Some(method.end_line),
        tags,
        ..Test::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fixtures() -> Vec<Class> {
        classes(&[concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/sources").into()])
    }

    #[test]
    fn each_test_has_its_lines_and_tags() {
        let describe = |test: &Test| {
            format!("{} {}-{} {}", test.id(), test.line.unwrap(), test.end_line.unwrap(), test.tags.join(","))
        };
        let found: Vec<String> = fixtures().iter().flat_map(|class| &class.tests).map(describe).collect();
        let expected = [
            "shop.CartTest/adds 10-17 cart,slow",
            "shop.CartTest/opens 19-20 cart,smoke",
            "shop.CartTest/closes 22-24 cart",
            "shop.CartTest/holds 4-5 cart",
            "shop.CartTest$Empty/costsNothing 31-32 cart",
            "shop.OldTest/testSum 4-4 ",
            "shop.TillTest/rings up 8-10 ",
            "shop.TillTest/opens 12-15 ",
            "shop.TillTest/closes 17-18 ",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_specification_is_known_to_hide_its_tests() {
        let hiding = fixtures().into_iter().filter(|class| class.has_hidden_tests);
        assert_eq!(Vec::from_iter(hiding.map(|class| class.name)), ["shop.TillSpec"]);
    }
}
