//! Which packages' tests can start a program.
//!
//! Go's cache does not see what such a program reads. It would repeat the pass of a test that calls `go run`
//! or `go build`, after an edit of the very code that is built.

use crate::module::Module;
use crate::source;
use engine::Folder;
use std::collections::HashMap;
use std::sync::Mutex;

#[derive(Default)]
pub struct Programs {
    /// By import path, and by whether the package's test files are meant or its others.
    known: Mutex<HashMap<(String, bool), bool>>,
}

impl Programs {
    pub fn are_started_by(&self, module: &Module, package: &str) -> bool {
        self.lead_to_exec(module, package, true) || self.lead_to_exec(module, package, false)
    }

    /// Whether the files' imports lead, within the module, to `os/exec` or a helper such as `gexec`.
    fn lead_to_exec(&self, module: &Module, package: &str, is_for_tests: bool) -> bool {
        let Some(folder) = module.folder_of(package) else { return package.ends_with("exec") };
        let key = (package.to_owned(), is_for_tests);
        if let Some(&known) = self.known.lock().unwrap().get(&key) {
            return known;
        }
        // Ends an import cycle, which Go will report.
        self.known.lock().unwrap().insert(key.clone(), false);
        let is_meant = |name: &String| name.ends_with(".go") && name.ends_with("_test.go") == is_for_tests;
        let files = Folder::read(&folder).names.into_iter().filter(is_meant);
        let mut imports = files.flat_map(|name| source::imports(&folder.join(name)));
        let found = imports.any(|import| self.lead_to_exec(module, &import, false));
        self.known.lock().unwrap().insert(key, found);
        found
    }
}
