//! Where tests are defined, which Go's events do not say.

use super::module::Module;
use super::source;
use crate::suite::{Folder, text_of};
use protocol::{Test, TestEnd};
use std::collections::HashMap;

pub struct Places {
    module: Module,
    /// The tests of each package that has been asked about, by name.
    packages: HashMap<String, HashMap<String, Test>>,
}

impl Places {
    pub fn new(module: Module) -> Self {
        Self { module, packages: HashMap::new() }
    }

    /// Places a result at its top-level test.
    pub fn locate(&mut self, result: &mut TestEnd) {
        let tests = self.packages.entry(result.ns.clone()).or_insert_with(|| {
            let folder = Folder::read(self.module.folder_of(&result.ns).unwrap_or_default());
            let names = folder.names.iter().filter(|name| name.ends_with("_test.go"));
            let files = names.map(|name| folder.path.join(name));
            let tests = files.flat_map(|file| source::tests(&result.ns, &file, &text_of(&file)));
            tests.map(|test| (test.var.clone(), test)).collect()
        });
        if let Some(found) = tests.get(result.var.split('/').next().unwrap_or_default()) {
            (result.file, result.line) = (found.file.clone(), found.line);
        }
    }
}
