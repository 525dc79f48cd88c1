//! From a selection to Surefire's `-Dtest`.

use super::results::{WHOLE_CLASS, method_of};
use super::source::Class;
use crate::engine::Job;
use protocol::Test;

/// What is to run of one class.
#[derive(Clone)]
pub struct Choice {
    pub class: Class,
    /// `None` for all of it. A name may be that of one case of a method.
    pub names: Option<Vec<String>>,
    /// Methods that have ended a JVM.
    pub without: Vec<String>,
}

impl Choice {
    pub fn whole(class: Class) -> Self {
        Self { class, names: None, without: Vec::new() }
    }

    /// The tests that it is known to hold.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        let is_named = |test: &&Test| {
            self.names.as_ref().is_none_or(|names| names.iter().any(|name| method_of(name) == test.var))
        };
        self.class.tests.iter().filter(is_named).filter(|test| !self.without.contains(&test.var))
    }

    pub fn patterns(&self) -> impl Iterator<Item = String> {
        let class = pattern(&self.class.name);
        let is_whole = self.names.is_none() || self.class.is_parameterized;
        let own = match is_whole {
            true => class.clone(),
            false => format!("{class}#{}", methods(self.tests().map(|test| &test.var))),
        };
        let excluded = (is_whole && !self.without.is_empty())
            .then(|| format!("!{class}#{}", methods(self.without.iter())));
        [own].into_iter().chain(excluded)
    }
}

/// With `list`, plans the tests instead.
pub fn choose(job: &Job, mut classes: Vec<Class>) -> Vec<Choice> {
    let selector = &job.selector;
    classes.retain(|class| {
        let places =
            class.tests.iter().filter_map(|test| test.file.as_ref()).map(AsRef::as_ref).chain([&*class.file]);
        let mut places: Vec<&std::path::Path> = places.collect();
        places.dedup();
        places.into_iter().filter(|place| selector.wants_namespace(&class.name, Some(place))).count() > 0
    });
    let tests: Vec<Test> = classes.iter().flat_map(|class| class.tests.clone()).collect();
    if job.query.list {
        job.plan(tests);
        return Vec::new();
    }
    if selector.wants_whole_namespaces() {
        return classes.into_iter().map(Choice::whole).collect();
    }
    let mut picks = selector.pick(&tests).into_iter();
    let choice = |class: Class| {
        let mut names: Vec<String> =
            class.tests.iter().filter(|_| picks.next() == Some(true)).map(|test| test.var.clone()).collect();
        let mut is_whole =
            !names.is_empty() && names.len() == class.tests.len() || selector.is_whole(&class.name);
        for name in selector.named_in(&class.name).unwrap_or_default() {
            match class.tests.iter().find(|test| test.var == method_of(&name)) {
                Some(test)
                    if test.var != name
                        && selector.pick(&[Test { var: name.clone(), ..test.clone() }])[0] =>
                {
                    names.push(name)
                }
                Some(_) => {}
                // A past result that the source does not show, unlike a mistyped name, may still be there.
                None => {
                    is_whole |= name == WHOLE_CLASS || job.query.vars.is_empty() || class.tests.is_empty()
                }
            }
        }
        (is_whole || !names.is_empty())
            .then(|| Choice { names: (!is_whole).then_some(names), ..Choice::whole(class) })
    };
    classes.into_iter().filter_map(choice).collect()
}

/// JUnit 4 calls the cases of a parameterised method `name[0]`.
fn methods<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("{0}+{0}[*]", pattern(name))).collect::<Vec<_>>().join("+")
}

/// Any character that Surefire or the JVM's locale might misread becomes a wildcard.
fn pattern(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || "_$.".contains(c) { c } else { '?' }).collect()
}
