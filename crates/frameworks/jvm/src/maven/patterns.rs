//! From work to the patterns of Surefire's `test` parameter.

use super::classes::Classes;
use crate::catalog::TestClass;
use crate::names::OTHER_CLASSES;
use crate::source::Class;
use engine::{Job, Part};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

/// The patterns for each execution, by its module's folder and its id.
pub struct Selection<'a>(pub BTreeMap<(&'a Path, &'a str), Vec<String>>);

impl Selection<'_> {
    pub fn names_methods(&self) -> bool {
        self.0.values().flatten().any(|pattern| pattern.contains('#'))
    }
}

pub fn select<'a>(job: &Job, classes: &'a Classes, parts: &[Part]) -> Selection<'a> {
    let wanted: HashSet<&str> = parts.iter().map(|part| part.ns.as_str()).collect();
    let mut selection = BTreeMap::<_, Vec<_>>::new();
    // Leaving out what is excluded also runs the tests that the listing has missed.
    let is_by_exclusion = job.scope.included_tags.is_empty() && !job.scope.excluded_tags.is_empty();
    for part in parts {
        for TestClass { class, module, executions } in classes.get(&part.ns).into_iter().flatten() {
            // A class runs those that are nested in it.
            let prefix = format!("{}$", class.name);
            let nested =
                classes.keys().filter(|name| name.starts_with(&prefix) && !wanted.contains(name.as_str()));
            for execution in executions {
                let patterns = selection.entry((module.as_path(), execution.id.as_str())).or_default();
                if class.name == OTHER_CLASSES {
                    let own = classes.values().flatten().filter(|one| one.module == *module);
                    let listed = own.map(|one| one.class.name.as_str()).filter(|name| *name != OTHER_CLASSES);
                    let left_out = execution.excludes().into_iter().chain(listed);
                    patterns.extend(execution.includes().into_iter().map(String::from));
                    patterns.extend(left_out.map(|pattern| format!("!{pattern}")));
                } else if !execution.has_limited_patterns() {
                    patterns.extend(of_class(class, part, is_by_exclusion));
                    patterns.extend(nested.clone().map(|name| format!("!{}#*", escaped(name))));
                } else if parts.len() == 1 {
                    patterns.extend(of_class(class, part, false).into_iter().take(1));
                } else {
                    patterns.push(escaped(&class.name));
                }
            }
        }
    }
    Selection(selection)
}

/// Surefire cannot select one case of a method. The engine drops the results that were not wanted.
fn of_class(class: &Class, part: &Part, is_by_exclusion: bool) -> Vec<String> {
    let name = escaped(&class.name);
    let mut left_out = class.left_out(part);
    if let Some(wanted) = class.wanted(part).filter(|_| !is_by_exclusion && !left_out.is_empty()) {
        return vec![format!("{name}#{}", methods(&wanted))];
    }
    // A wildcard could leave out another test too.
    let is_ambiguous =
        |var: &str| class.tests.iter().any(|test| test.var != var && may_match(var, &test.var));
    left_out.retain(|var| !is_ambiguous(var));
    let exclusion = (!left_out.is_empty()).then(|| format!("!{name}#{}", methods(&left_out)));
    [name].into_iter().chain(exclusion).collect()
}

/// JUnit 4 calls the cases of a parameterised method `name[0]`.
fn methods(names: &BTreeSet<&str>) -> String {
    Vec::from_iter(names.iter().map(|name| format!("{0}+{0}[*]", escaped(name)))).join("+")
}

/// Any character that Surefire or the JVM's locale might misread becomes a wildcard.
fn escaped(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || "_$.".contains(c) { c } else { '?' }).collect()
}

fn may_match(name: &str, other: &str) -> bool {
    let is_like = |(own, other): (char, char)| own == '?' || own == other;
    name.chars().count() == other.chars().count() && escaped(name).chars().zip(other.chars()).all(is_like)
}
