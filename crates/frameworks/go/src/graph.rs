//! Which packages each one imports, and which may read files as their tests run.
//!
//! What those read is not guessed. They go to `go test` after any change, and its cache has seen what they opened.

use crate::module::Module;
use crate::source;
use engine::{Folder, Graph};
use host::project;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The parts of the standard library through which a test can read no source file and start no program.
const SELF_CONTAINED: &str = "bufio bytes cmp container context encoding errors fmt hash io iter log maps math \
    path reflect regexp slices sort strconv strings sync testing time unicode";
const EXCEPTIONS: &[&str] = &["io/ioutil", "log/syslog", "path/filepath"];

#[derive(Default)]
struct Files {
    code: Vec<usize>,
    tests: Vec<usize>,
}

/// Only `.go` files are placed. Any other, such as go.mod or test data, selects every package.
pub fn of(module: &Module, files: &[PathBuf]) -> Option<Graph> {
    let mut packages: BTreeMap<&Path, Files> = BTreeMap::new();
    for (at, file) in
        files.iter().enumerate().filter(|(_, file)| file.extension().is_some_and(|it| it == "go"))
    {
        let folder = file.parent()?;
        if is_own_package(module, folder, files) {
            let package = packages.entry(folder).or_default();
            let is_test = file.to_string_lossy().ends_with("_test.go");
            if is_test { &mut package.tests } else { &mut package.code }.push(at);
        }
    }
    let mut graph = Graph::default();
    for (folder, Files { code, tests }) in &packages {
        // The first file of a package stands for all of it.
        graph.requires.extend(code.iter().map(|&file| (code[0], file)));
        let own = [&tests[..], &code[..]].concat();
        for &at in &own {
            for path in source::imports(&files[at]) {
                match module.folder_of(&path).and_then(|folder| packages.get(&*folder)?.code.first()) {
                    Some(&first) => graph.requires.push((at, first)),
                    None => graph.readers.extend((!is_self_contained(&path)).then_some(at)),
                }
            }
        }
        // The imports of a file that git ignores are not followed.
        if Folder::read(folder).names.iter().filter(|name| name.ends_with(".go")).count() > own.len() {
            graph.readers.extend(&own);
        }
        if !tests.is_empty() {
            let relative = project::relative(folder, &module.root);
            let ns =
                if relative == "." { module.path.clone() } else { format!("{}/{relative}", module.path) };
            graph.namespaces.push((ns, own));
        }
    }
    Some(graph)
}

fn is_self_contained(path: &str) -> bool {
    SELF_CONTAINED.split(' ').any(|top| Path::new(path).starts_with(top)) && !EXCEPTIONS.contains(&path)
}

/// Whether `./...` in the module matches the folder. `files` is sorted.
fn is_own_package(module: &Module, folder: &Path, files: &[PathBuf]) -> bool {
    let is_module = |folder: &Path| {
        let manifest = folder.join("go.mod");
        files.binary_search_by(|file| file.as_os_str().cmp(manifest.as_os_str())).is_ok()
    };
    folder.starts_with(&module.root)
        && folder.ancestors().take_while(|above| *above != module.root).all(|above| {
            is_package_folder(above.file_name().unwrap_or_default().as_ref()) && !is_module(above)
        })
}

/// Whether the `go` tool looks into a folder of this name.
fn is_package_folder(name: &Path) -> bool {
    name.to_str().is_some_and(|name| name != "testdata" && name != "vendor" && !name.starts_with(['.', '_']))
}
