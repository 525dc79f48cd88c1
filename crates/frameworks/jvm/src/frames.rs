//! Finds the source files of stack frames, for which the JVM gives only a class and a base name.

use host::project;
use protocol::Assertion;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub struct SourceFiles {
    folders: Vec<PathBuf>,
    /// The folders are walked at the first failure.
    by_name: OnceCell<HashMap<OsString, Vec<PathBuf>>>,
}

impl SourceFiles {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        Self { folders, by_name: OnceCell::new() }
    }

    /// Gives paths to the project's frames in a failure of `class`. The engine places it at the innermost.
    pub fn locate(&self, failure: &mut Assertion, class: &str) {
        let mut has_own_frame = false;
        for frame in failure.causes.iter_mut().flat_map(|cause| &mut cause.stacktrace) {
            let class = frame.name.rsplit_once('.').map_or("", |(class, _)| class);
            let path = frame.file.as_ref().and_then(|name| self.in_package(name, class));
            frame.project = path.is_some();
            has_own_frame |= frame.project;
            frame.file = path.map(|path| path.display().to_string()).or(frame.file.take());
        }
        // A Kotlin file need not be in its package's folder.
        let name = failure.file.take().filter(|_| !has_own_frame);
        let path = name.and_then(|name| self.in_package(&name, class).or(self.named(&name).first()));
        failure.file = path.map(|path| path.display().to_string());
        failure.line = path.and(failure.line);
    }

    fn in_package(&self, name: &str, class: &str) -> Option<&PathBuf> {
        // The class may come after its module: `java.base/java.util.List`.
        let package = class.rsplit('/').next()?.rsplit_once('.').map_or("", |(package, _)| package);
        let ending = Path::new(&package.replace('.', "/")).join(name);
        self.named(name).iter().find(|file| file.ends_with(&ending))
    }

    fn named(&self, name: &str) -> &[PathBuf] {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
            for file in self.folders.iter().flat_map(|folder| project::files(folder, None, Vec::new())) {
                by_name.entry(file.file_name().unwrap_or_default().into()).or_default().push(file);
            }
            by_name
        });
        by_name.get(OsStr::new(name)).map_or(&[], Vec::as_slice)
    }
}
