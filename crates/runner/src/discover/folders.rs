//! The folders that are searched for suites.

use engine::files::{is_dependency_or_data, is_project_folder};
use engine::{Folder, Suite};
use host::{git, project};
use ignore::gitignore::Gitignore;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// A walk in the order of names, which passes over hidden folders and what git ignores.
pub struct Folders {
    walk: ignore::Walk,
    found: Arc<Mutex<Found>>,
}

/// What the walk has met so far, which decides where it goes on.
#[derive(Default)]
struct Found {
    suite_roots: Vec<PathBuf>,
    ignore_files: Vec<Gitignore>,
}

impl Folders {
    pub fn below(top: &Path) -> Self {
        let found = Arc::<Mutex<Found>>::default();
        let shared = found.clone();
        let is_entered = move |entry: &ignore::DirEntry| {
            is_project_folder(entry) && !shared.lock().unwrap().hides(entry.path())
        };
        Self {
            walk: project::walker(top).sort_by_file_name(Ord::cmp).filter_entry(is_entered).build(),
            found,
        }
    }

    /// The next folder below the top. `suites` are all that have been found so far.
    pub fn next(&mut self, suites: &[Suite]) -> Option<Folder> {
        self.found.lock().unwrap().add_roots(suites);
        for entry in self.walk.by_ref().flatten() {
            let folder = Folder::read(entry.path());
            let ignore_file = folder.has(".ignore").then(|| Gitignore::new(folder.path.join(".ignore")).0);
            self.found.lock().unwrap().ignore_files.extend(ignore_file);
            if entry.depth() > 0 {
                return Some(folder);
            }
        }
        None
    }
}

impl Found {
    fn add_roots(&mut self, suites: &[Suite]) {
        self.suite_roots.extend(suites[self.suite_roots.len()..].iter().map(|suite| suite.root.clone()));
    }

    /// A name such as `vendor` hides a folder only within a suite. An `.ignore` file is meant for search
    /// tools, so it hides nothing that git tracks.
    fn hides(&self, folder: &Path) -> bool {
        let is_in_suite = || self.suite_roots.iter().any(|root| folder.starts_with(root));
        let names_it =
            |file: &Gitignore| folder.starts_with(file.path()) && file.matched(folder, true).is_ignore();
        folder.file_name().is_some_and(is_dependency_or_data) && is_in_suite()
            || self.ignore_files.iter().any(names_it) && git::tracked(folder).is_empty()
    }
}
