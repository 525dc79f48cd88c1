//! Which files each package's tests can reach, erring towards more.

use crate::module::Module;
use engine::{Graph, text_of};
use host::project;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
struct Files {
    code: Vec<usize>,
    tests: Vec<usize>,
}

/// Only `.go` files are placed. Any other, such as go.mod or test data, selects every package.
pub fn of(module: &Module, files: &[PathBuf]) -> Option<Graph> {
    // Other local modules may import this one's packages back, by paths that are not followed here.
    let mut others = module.inputs();
    others.retain(|input| !module.root.starts_with(input));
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
        if !tests.is_empty() {
            let relative = project::relative(folder, &module.root);
            let ns =
                if relative == "." { module.path.clone() } else { format!("{}/{relative}", module.path) };
            graph.namespaces.push((ns, [&tests[..], &code[..]].concat()));
        }
    }
    let is_read = |file: &Path| {
        file.extension().is_some_and(|it| it == "go")
            && (file.parent().is_some_and(|folder| packages.contains_key(folder))
                || !file.starts_with(&module.root)
                || others.iter().any(|folder| file.starts_with(folder)))
    };
    for (at, file) in files.iter().enumerate().filter(|(_, file)| is_read(file)) {
        let text = text_of(file);
        let is_for_tests = file.to_string_lossy().ends_with("_test.go") || text.contains(r#""testing""#);
        // Code that runs other code, or a test that reads the folders above, may reach anything. So
        // may a package in a folder that `./...` leaves out, whose imports are not followed.
        let reaches_all = |text: &str| {
            text == "os/exec"
                || is_for_tests && (text == ".." || text.starts_with("../") || text.starts_with("go/"))
                || text
                    .strip_prefix(&module.path)
                    .and_then(|path| path.strip_prefix('/'))
                    .is_some_and(|path| !Path::new(path).iter().all(|name| is_package_folder(name.as_ref())))
        };
        if quoted(&text).any(reaches_all) {
            graph
                .requires
                .extend(packages.values().flat_map(|package| package.code.first()).map(|&first| (at, first)));
        }
        // Any string that spells a package counts as an import of it.
        let imported = quoted(&text).filter(|text| text.starts_with(&module.path));
        let firsts =
            imported.filter_map(|path| packages.get(module.folder_of(path)?.as_path())?.code.first());
        graph.requires.extend(firsts.map(|&first| (at, first)));
    }
    Some(graph)
}

/// Every string literal without an inner quote, and much else. It is far quicker than finding tokens.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').flat_map(|part| part.split('`'))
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
