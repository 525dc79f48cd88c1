//! Commands that run a package's script, or a part of it.

use crate::package::Package;
use engine::{Folder, Suite, text_of};
use std::env;
use std::path::Path;
use std::process::Command;

/// Holds the root of the suite whose script is running.
const SCRIPT_ROOT: &str = "VERDIKT_SCRIPT_ROOT";

const LOCK_FILES: &[(&str, &str)] = &[
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];

/// The package manager that the nearest `packageManager` or lock file names.
pub fn manager(suite: &Suite) -> &'static str {
    let named_in = |path: &Path| {
        let folder = Folder::read(path);
        let package = Package::read(&folder);
        let field = package.get("packageManager").and_then(|value| value.as_str()?.split('@').next());
        let declared = LOCK_FILES.iter().find(|(_, manager)| Some(*manager) == field);
        declared.or_else(|| LOCK_FILES.iter().find(|(file, _)| folder.has(file))).map(|(_, manager)| *manager)
    };
    suite.folders().find_map(named_in).unwrap_or("npm")
}

/// The words that run a script under the project's package manager, if that is installed.
pub fn managed(suite: &Suite, name: &str) -> Option<Vec<String>> {
    let manager = manager(suite);
    let run = (name != "test" || manager == "bun").then_some("run");
    is_on_path(suite, manager)
        .then(|| [manager].into_iter().chain(run).chain([name]).map(String::from).collect())
}

pub fn is_on_path(suite: &Suite, program: &str) -> bool {
    which::which_in(program, suite.variable("PATH"), &suite.root).is_ok()
}

/// Whether the suite's own script has started this verdikt, which must not start the script again.
pub fn is_within_script(suite: &Suite) -> bool {
    env::var_os(SCRIPT_ROOT).is_some_and(|root| root == suite.root)
}

pub fn command(suite: &Suite, program: &str) -> Command {
    let mut command = suite.command(program);
    // Within another run of node:test, Node would take itself for a child of that.
    command.env_remove("NODE_TEST_CONTEXT").env(SCRIPT_ROOT, &suite.root);
    command
}

/// Runs shell text in the environment that a package manager would give it, but without that slow start.
pub fn script(suite: &Suite, text: &str) -> Command {
    let root = &suite.root;
    let (program, flag) = if has_plug_n_play(root) { ("yarn", "exec") } else { ("sh", "-c") };
    let mut command = command(suite, program);
    command.args([flag, text]);
    let inherited = suite.variable("PATH").unwrap_or_default();
    let bins = node_tools::node_modules(root).map(|folder| folder.join(".bin"));
    command.envs(env::join_paths(bins.chain(env::split_paths(&inherited))).map(|path| ("PATH", path)));
    command
        .envs(Package::read(&Folder::read(root)).variables())
        .env("npm_package_json", root.join("package.json"))
        .env("npm_lifecycle_event", "test")
        .env("INIT_CWD", root)
        .envs(npm_node_options(suite).map(|value| ("NODE_OPTIONS", value)));
    command
}

/// The `node-options` of the nearest `.npmrc` that has them, which take the place of `NODE_OPTIONS`.
fn npm_node_options(suite: &Suite) -> Option<String> {
    suite.folders().find_map(|folder| {
        let text = text_of(&folder.join(".npmrc"));
        let mut settings = text.lines().filter_map(|line| line.split_once('='));
        let (_, value) = settings.rfind(|(key, _)| key.trim() == "node-options")?;
        Some(value.trim().trim_matches(['"', '\'']).into())
    })
}

pub fn has_plug_n_play(root: &Path) -> bool {
    root.ancestors().any(|folder| folder.join(".pnp.cjs").exists())
}
