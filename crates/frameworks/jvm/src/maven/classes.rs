//! The classes that Surefire runs.

use super::module::{Execution, Module};
use super::pom;
use crate::source::{self, Class};
use indexmap::IndexMap;
use std::path::PathBuf;

/// The namespace that stands for a module's test classes that have no sources among its own.
pub const OTHER_CLASSES: &str = "(other classes)";

/// By name. Several modules may each have a class of one name.
pub type Classes = IndexMap<String, Vec<TestClass>>;

pub struct TestClass {
    pub class: Class,
    pub module: PathBuf,
    /// Those that run it.
    pub executions: Vec<Execution>,
}

pub fn of(modules: &[Module]) -> Classes {
    let sources: Vec<_> = modules.iter().map(Module::test_sources).collect();
    // A class may inherit tests from another module.
    let all = source::classes(&sources.concat());
    let mut classes = Classes::new();
    for (module, folders) in modules.iter().zip(&sources) {
        let mut add = |class: &Class, executions: Vec<Execution>| {
            if !executions.is_empty() {
                let found = TestClass { class: class.clone(), module: module.folder.clone(), executions };
                classes.entry(class.name.clone()).or_default().push(found);
            }
        };
        let filters: Vec<_> = module.executions.iter().map(|one| (one, one.class_filter())).collect();
        for class in all.iter().filter(|class| folders.iter().any(|one| class.file.starts_with(one))) {
            let taking = filters.iter().filter(|(_, takes)| takes(&class.entry));
            add(class, taking.map(|(execution, _)| (*execution).clone()).collect());
        }
        let (name, file) = (OTHER_CLASSES.into(), module.folder.join(pom::FILE_NAME));
        add(
            &Class { name, file, has_hidden_tests: true, ..Class::default() },
            module.executions_beyond_sources(),
        );
    }
    classes
}
