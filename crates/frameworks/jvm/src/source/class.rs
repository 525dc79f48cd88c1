//! A test class, and what a selection wants of it.

use crate::names::{OTHER_CLASSES, method_of};
use engine::Part;
use protocol::{Test, TestEnd};
use std::collections::BTreeSet;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Class {
    /// As the JVM spells it: `shop.CartTest$Empty`.
    pub name: String,
    /// The class that a build tool must take for a test class for this one to run: itself, or one around it.
    pub entry: String,
    pub file: PathBuf,
    /// Those that it declares and those that it inherits.
    pub tests: Vec<Test>,
    /// JUnit 4's `Parameterized` runs it.
    pub is_parameterized: bool,
    /// It may run tests that its text does not show, as a suite or a Spock specification does.
    pub has_hidden_tests: bool,
}

impl Class {
    /// Stands for the classes without sources of the module that has this build file.
    pub fn others(file: PathBuf) -> Self {
        Self { name: OTHER_CLASSES.into(), file, has_hidden_tests: true, ..Self::default() }
    }

    /// The methods that are to run, unless all are. Not every tool can select those of a parameterised class.
    pub fn wanted<'a>(&self, part: &'a Part) -> Option<BTreeSet<&'a str>> {
        let tests = part.tests.as_ref().filter(|_| !self.is_parameterized)?;
        let parents = part.subtests.iter().map(|subtest| subtest.parent.as_str());
        Some(tests.iter().map(|test| test.var.as_str()).chain(parents).collect())
    }

    /// The methods that are done, or are not wanted.
    pub fn left_out<'a>(&'a self, part: &'a Part) -> BTreeSet<&'a str> {
        let done = part.done.iter().map(String::as_str).filter(|var| method_of(var) == *var);
        let (wanted, all) = (self.wanted(part), self.tests.iter().map(|test| test.var.as_str()));
        done.chain(all.filter(|var| wanted.as_ref().is_some_and(|wanted| !wanted.contains(var)))).collect()
    }

    /// Places a result at its method, or else in the class's file.
    pub fn locate(&self, test: &mut TestEnd) {
        let method = self.tests.iter().find(|method| method.var == method_of(&test.var));
        test.file = method.map_or(Some(self.file.display().to_string()), |method| method.file.clone());
        test.line = method.and_then(|method| method.line);
    }
}
