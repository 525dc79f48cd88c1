//! The classes that Surefire runs.

use super::module::{Execution, Module};
use super::pom;
use crate::catalog::Catalog;
use crate::source::{self, Class};

pub type Classes = Catalog<Execution>;

pub fn of(modules: &[Module]) -> Classes {
    let sources: Vec<_> = modules.iter().map(Module::test_sources).collect();
    // A class may inherit tests from another module.
    let all = source::classes(&sources.concat());
    let mut classes = Classes::default();
    for (module, folders) in modules.iter().zip(&sources) {
        let filters: Vec<_> = module.executions.iter().map(|one| (one, one.class_filter())).collect();
        for class in all.iter().filter(|class| folders.iter().any(|one| class.file.starts_with(one))) {
            let taking = filters.iter().filter(|(_, takes)| takes(&class.entry));
            classes.add(class, &module.folder, taking.map(|(execution, _)| (*execution).clone()).collect());
        }
        let others = Class::others(module.folder.join(pom::FILE_NAME));
        classes.add(&others, &module.folder, module.executions_beyond_sources());
    }
    classes
}
