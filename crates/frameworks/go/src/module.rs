//! A module and its workspace, as go.mod and go.work describe them.

use crate::source::{self, Declaration};
use engine::{Folder, Suite, text_of};
use std::path::{Path, PathBuf};

pub struct Module {
    pub root: PathBuf,
    /// What its import paths begin with.
    pub path: String,
    /// The go.work that `go` would use.
    workspace: Option<PathBuf>,
    /// It lies below a go.work that leaves it out, where `go` refuses to work unless `GOWORK` is `off`.
    pub is_left_out: bool,
}

impl Module {
    pub fn of(suite: &Suite) -> Self {
        let own = |folder: &Path| Some((folder.into(), directives(&folder.join("go.mod"), "module").pop()?));
        let (root, path) =
            suite.root.ancestors().find_map(own).unwrap_or((suite.root.clone(), String::new()));
        // `go env -w` cannot set this variable.
        let chosen = suite.variable("GOWORK").filter(|value| !value.is_empty() && value != "auto");
        let workspace = match &chosen {
            Some(value) => (value != "off").then(|| value.into()),
            None => root.ancestors().map(|folder| folder.join("go.work")).find(|file| file.is_file()),
        };
        let is_this =
            |folder: &PathBuf| *folder == root || folder.canonicalize().ok() == root.canonicalize().ok();
        let is_left_out =
            chosen.is_none() && workspace.as_ref().is_some_and(|file| !used(file).iter().any(is_this));
        Self { root, path, workspace, is_left_out }
    }

    /// The folder of one of its packages.
    pub fn folder_of(&self, import_path: &str) -> Option<PathBuf> {
        Some(self.root.join(Path::new(import_path).strip_prefix(&self.path).ok()?))
    }

    /// Whether a package is in a local module, whose path need not have a dot as a published one's does.
    pub fn is_local(&self, import_path: &str) -> bool {
        let paths = self.inputs().into_iter().flat_map(|folder| directives(&folder.join("go.mod"), "module"));
        paths.into_iter().any(|path| Path::new(import_path).starts_with(path))
    }

    /// What a package's test files declare, whatever their build constraints. This needs no `go list`.
    pub fn test_code(&self, import_path: &str) -> Vec<Declaration> {
        let folder = Folder::read(self.folder_of(import_path).unwrap_or_default());
        source::read(&folder.path, folder.names.iter().filter(|name| name.ends_with("_test.go")))
    }

    /// The workspace's files, and the local modules that this one may import.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> =
            [self.root.join("go.mod")].into_iter().chain(self.workspace.clone()).collect();
        let mut inputs = files.clone();
        while let Some(file) = files.pop() {
            for folder in used(&file).into_iter().chain(replacements(&file)) {
                if !inputs.contains(&folder) {
                    files.push(folder.join("go.mod"));
                    inputs.push(folder);
                }
            }
        }
        inputs
    }
}

/// The folders that the `use` directives of a file name.
fn used(file: &Path) -> Vec<PathBuf> {
    directives(file, "use").into_iter().map(|value| path_clean::clean(file.with_file_name(value))).collect()
}

/// The folders that the `replace` directives of a file name.
fn replacements(file: &Path) -> Vec<PathBuf> {
    let local = directives(file, "replace").into_iter().filter(|value| value.starts_with(['.', '/']));
    local.map(|value| path_clean::clean(file.with_file_name(value))).collect()
}

/// The last operand of each directive with this verb in a go.mod or go.work, alone or in a block.
fn directives(file: &Path, verb: &str) -> Vec<String> {
    let (text, mut is_in_block) = (text_of(file), false);
    let operand = |line: &str| {
        let line = line.split("//").next()?.trim();
        let rest = if is_in_block {
            line
        } else {
            line.strip_prefix(verb).filter(|rest| rest.starts_with([' ', '\t', '(']))?.trim()
        };
        is_in_block = rest == "(" || is_in_block && rest != ")";
        let value = rest.rsplit("=>").next()?.trim().trim_matches(['"', '`']);
        (!matches!(value, "" | "(" | ")")).then(|| value.into())
    };
    text.lines().filter_map(operand).collect()
}
