//! What Cargo.toml files say. One that cannot be read says nothing here, and Cargo reports it.

use engine::text_of;
use globset::GlobBuilder;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

pub const FILE_NAME: &str = "Cargo.toml";

pub struct Manifest {
    folder: PathBuf,
    top: Value,
}

impl Manifest {
    pub fn read(folder: &Path) -> Self {
        let table: Table = text_of(&folder.join(FILE_NAME)).parse().unwrap_or_default();
        Self { folder: folder.into(), top: table.into() }
    }

    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(&self.top, |value, key| value.get(key))
    }

    /// Whether a target of this kind (`lib`, `test` and so on) uses Rust's own test harness.
    pub fn has_harness(&self, kind: &str, name: &str) -> bool {
        let is_named = |target: &&Value| target.get("name").and_then(Value::as_str) == Some(name);
        let target = self
            .get(&[kind])
            .and_then(|all| all.as_array().map_or(Some(all), |all| all.iter().find(is_named)));
        target.and_then(|target| target.get("harness")?.as_bool()).unwrap_or(true)
    }

    /// The folders in one of the workspace's lists, as patterns.
    fn listed(&self, key: &str) -> impl Iterator<Item = PathBuf> {
        let all = self.get(&["workspace", key]).and_then(Value::as_array).into_iter().flatten();
        all.filter_map(Value::as_str).map(path_clean::clean)
    }

    /// The folders that the patterns in one of the workspace's lists match.
    pub fn members(&self, key: &str) -> Vec<PathBuf> {
        let step = |folders: Vec<PathBuf>, part: &std::ffi::OsStr| {
            let text = part.to_string_lossy();
            let glob = text.contains(['*', '?', '[']).then(|| GlobBuilder::new(&text).build().ok()).flatten();
            let Some(glob) = glob.map(|glob| glob.compile_matcher()) else {
                return folders.iter().map(|folder| path_clean::clean(folder.join(part))).collect();
            };
            let entries = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
            entries.filter(|entry| glob.is_match(entry.file_name())).map(|entry| entry.path()).collect()
        };
        self.listed(key).flat_map(|pattern| pattern.iter().fold(vec![self.folder.clone()], step)).collect()
    }

    /// Everything that a `path` key names: dependencies, patches, and the files of targets.
    fn paths(&self) -> Vec<PathBuf> {
        let (mut paths, mut pending) = (Vec::new(), vec![&self.top]);
        while let Some(value) = pending.pop() {
            paths.extend(
                value
                    .get("path")
                    .and_then(Value::as_str)
                    .map(|path| path_clean::clean(self.folder.join(path))),
            );
            pending.extend(value.as_table().into_iter().flat_map(Table::values));
            pending.extend(value.as_array().into_iter().flatten());
        }
        paths
    }
}

/// These packages or workspaces, their members, and all that they name by path, in turn.
fn reached_from(roots: Vec<PathBuf>) -> Vec<PathBuf> {
    let (mut reached, mut pending) = (Vec::new(), roots);
    while let Some(place) = pending.pop() {
        if !reached.contains(&place) {
            let manifest = Manifest::read(&place);
            pending.extend(manifest.members("members").into_iter().chain(manifest.paths()));
            reached.push(place);
        }
    }
    reached
}

/// A path dependency within a workspace's folder is a member without being listed.
pub fn is_member(workspace: &Path, package: &Path) -> bool {
    let manifest = Manifest::read(workspace);
    let is_listed = manifest.listed("members").any(|member| workspace.join(member) == package);
    let is_excluded =
        manifest.listed("exclude").any(|excluded| package.starts_with(workspace.join(excluded)));
    let is_reached = |places: Vec<PathBuf>| places.iter().any(|place| place == package);
    manifest.get(&["workspace"]).is_some()
        && (is_listed
            || !is_excluded
                && (is_reached(manifest.members("members"))
                    || is_reached(reached_from(vec![workspace.into()]))))
}

/// The folder that the compiler's relative paths start from.
pub fn workspace_root(root: &Path) -> &Path {
    root.ancestors().skip(1).find(|above| is_member(above, root)).unwrap_or(root)
}

pub fn outside_inputs(root: &Path) -> Vec<PathBuf> {
    let workspace = workspace_root(root);
    // A member may inherit any dependency of its workspace.
    let inherited = if workspace == root { Vec::new() } else { Manifest::read(workspace).paths() };
    let settings = [
        FILE_NAME,
        "Cargo.lock",
        ".cargo/config.toml",
        ".cargo/config",
        "rust-toolchain.toml",
        "rust-toolchain",
    ];
    let above = root.ancestors().skip(1).flat_map(|folder| settings.map(|name| folder.join(name)));
    let mut inputs = reached_from([root.into()].into_iter().chain(inherited).collect());
    inputs.extend(above.filter(|file| file.is_file()));
    inputs.retain(|input| !input.starts_with(root));
    inputs
}
