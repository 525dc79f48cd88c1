//! Which folders use which tool, and which of them an outer suite runs.

use crate::command::{self, only_prints};
use crate::package::Package;
use crate::tool::Tool;
use engine::files::{is_scanned, own_files};
use engine::{Folder, text_of};
use host::project;
use regex::Regex;
use std::path::{Path, PathBuf};

/// How many files to read in search of an import of `node:test`.
const FILES_SAMPLED: usize = 20;

/// A script is one suite, named after its first tool, however many it runs.
pub fn has_suite(tool: Tool, folder: &Folder) -> bool {
    if !folder.has("package.json") {
        return has_config_file(tool, folder) || tool == Tool::Node && has_loose_node_tests(folder);
    }
    let package = Package::read(folder);
    match tools_of(folder, &package).as_slice() {
        [] => tool == Tool::Node && has_steps_beside_members(&package, &folder.path),
        [first, ..] if *first == tool => true,
        [_, others @ ..] => others.contains(&tool) && !scripted_tools(folder, &package).contains(&tool),
    }
}

/// The tools that a package uses, with those of its script first.
pub fn tools_of(folder: &Folder, package: &Package) -> Vec<Tool> {
    let scripted = scripted_tools(folder, package);
    // The root of a workspace may only hold a tool for its members.
    let is_workspace = package.get("workspaces").is_some() || folder.has("pnpm-workspace.yaml");
    let is_used = |tool: &Tool| match tool {
        _ if scripted.contains(tool) => false,
        Tool::Node => {
            let has_other =
                [Tool::Jest, Tool::Vitest, Tool::Mocha].iter().any(|tool| package.depends_on(tool.name()));
            scripted.is_empty() && !has_other && imports_node_test(test_files(&folder.path))
        }
        _ if is_configured(*tool, folder, package) => scripted.is_empty() || package.depends_on(tool.name()),
        _ => package.depends_on(tool.name()) && scripted.is_empty() && !is_workspace,
    };
    scripted.iter().copied().chain(Tool::ALL.into_iter().filter(is_used)).collect()
}

fn scripted_tools(folder: &Folder, package: &Package) -> Vec<Tool> {
    let commands = package.test_commands();
    let wrapped = commands.iter().filter_map(|command| Tool::wrapped_by(command, &folder.path));
    commands.iter().filter_map(|command| Tool::run_by(command)).chain(wrapped).collect()
}

/// Whether the script runs other packages' tests, and does more than their suites do.
fn has_steps_beside_members(package: &Package, root: &Path) -> bool {
    let commands = package.test_commands();
    let is_cd = |one: &&String| command::words(one).next() == Some("cd");
    let has_cd = commands.iter().any(|one| is_cd(&one));
    let (members, steps): (Vec<_>, Vec<_>) =
        commands.iter().filter(|one| !is_cd(one)).partition(|one| command::delegates(one, has_cd));
    members.iter().any(|one| !one.contains("verdikt"))
        && (!steps.iter().all(|step| only_prints(step)) || has_script_without_suite(root))
}

/// Whether a package below this one has a `test` script that no suite will run.
pub fn has_script_without_suite(root: &Path) -> bool {
    let mut folders = project::walker(root).filter_entry(is_scanned).build().flatten().skip(1);
    folders.any(|entry| {
        let folder = Folder::read(entry.path());
        let package = Package::read(&folder);
        !package.test_commands().iter().all(|one| only_prints(one)) && tools_of(&folder, &package).is_empty()
    })
}

/// Whether `inner` is part of the suite at `outer`. If not, that suite leaves its files out.
pub fn runs_member(tool: Tool, outer: &Path, inner: &Path) -> bool {
    let folder = Folder::read(inner);
    let package = Package::read(&folder);
    let own_copy = inner.join("node_modules").join(tool.name());
    let stands_alone = scripted_tools(&folder, &package).contains(&tool)
        || own_copy.is_dir() && !own_copy.is_symlink()
        || is_configured(tool, &folder, &package);
    let outer = Folder::read(outer);
    let runs_tool = || !outer.has("package.json") || !tools_of(&outer, &Package::read(&outer)).is_empty();
    let is_listed = || lists_project(tool, &outer, inner.strip_prefix(&outer.path).unwrap_or(inner));
    if stands_alone { is_listed() } else { runs_tool() }
}

fn is_configured(tool: Tool, folder: &Folder, package: &Package) -> bool {
    has_config_file(tool, folder)
        || matches!(tool, Tool::Jest | Tool::Mocha) && package.get(tool.name()).is_some()
}

fn has_config_file(tool: Tool, folder: &Folder) -> bool {
    let stems: &[&str] = match tool {
        Tool::Jest => &["jest.config"],
        Tool::Vitest => &["vitest.config", "vitest.workspace"],
        Tool::Mocha => &[".mocharc"],
        Tool::Node => &[],
    };
    folder.names.iter().any(|name| name.rsplit_once('.').is_some_and(|(stem, _)| stems.contains(&stem)))
}

/// Whether the outer configuration's `projects` has a literal path or glob for the member. If a computed
/// one is missed, the member runs as a suite of its own, and still only once.
fn lists_project(tool: Tool, outer: &Folder, member: &Path) -> bool {
    let is_config = |name: &&String| match tool {
        Tool::Jest => name.starts_with("jest.config.") || *name == "package.json",
        Tool::Vitest => ["vitest.", "vite.config."].iter().any(|start| name.starts_with(start)),
        Tool::Mocha | Tool::Node => false,
    };
    let lists = r#"(?:\bprojects["']?\s*:|\bworkspace\s*:|defineWorkspace\(|default|^)\s*\[((?:\s*["'][^"']*["']\s*,?)*)"#;
    let lists = Regex::new(lists).expect("a valid pattern");
    let texts: Vec<String> =
        outer.names.iter().filter(is_config).filter_map(|name| outer.text(name)).collect();
    let found = texts.iter().flat_map(|text| lists.captures_iter(text)).filter_map(|list| list.get(1));
    let patterns: Vec<&str> =
        found.flat_map(|list| list.as_str().split(['"', '\'']).skip(1).step_by(2)).collect();
    let names_member = |pattern: &&str| {
        let pattern = Path::new(pattern.trim_start_matches("<rootDir>/").trim_start_matches("./"));
        let is_file = pattern.file_name().is_some_and(|name| name.to_string_lossy().contains(".config."));
        let folder = pattern.parent().filter(|_| is_file).unwrap_or(pattern).to_string_lossy();
        let glob = globset::GlobBuilder::new(folder.trim_end_matches('/')).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(member))
    };
    !patterns.iter().any(|pattern| pattern.starts_with('!')) && patterns.iter().any(names_member)
}

/// Tests of node:test need no package.
fn has_loose_node_tests(folder: &Folder) -> bool {
    // This is asked of every folder, and most that hold tests belong to another tool.
    let loose = folder.names.iter().filter(|name| is_test_file(name.as_ref())).take(2);
    imports_node_test(loose.map(|name| folder.path.join(name)))
        || folder.has("test") && imports_node_test(test_files(&folder.path.join("test")))
}

fn imports_node_test(files: impl Iterator<Item = PathBuf>) -> bool {
    files.take(FILES_SAMPLED).any(|file| is_for_node_test(&text_of(&file)))
}

/// Another tool's tests may borrow `mock`, or have a `describe` that an editor imported by mistake.
fn is_for_node_test(text: &str) -> bool {
    let imports = |text: &str, module: &str| {
        ['\'', '"'].iter().any(|quote| text.contains(&format!("{quote}{module}{quote}")))
    };
    let takes_tests = |line: &str| {
        let line = line.replace(' ', "");
        imports(&line, "node:test") && !line.starts_with("import{mock}") && !line.contains("{mock}=")
    };
    let takes_others = |line: &str| {
        let declares = line.split(|c: char| !c.is_alphanumeric()).any(|word| matches!(word, "it" | "test"));
        declares
            && line.starts_with("import ")
            && ["vitest", "@jest/globals", "mocha"].iter().any(|tool| imports(line, tool))
    };
    imports(text, "node:test") && text.lines().any(takes_tests) && !text.lines().any(takes_others)
}

/// The files that `node --test` would run below `top`, but not those of other packages.
fn test_files(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let base = top.parent().unwrap_or(top).to_path_buf();
    let files = own_files(top, &["package.json"]);
    files.filter(move |file| is_test_file(file.strip_prefix(&base).unwrap_or(file)))
}

fn is_test_file(path: &Path) -> bool {
    let extension = path.extension().and_then(|text| text.to_str()).unwrap_or("");
    let stem = path.file_stem().and_then(|text| text.to_str()).unwrap_or("");
    let is_named = stem == "test"
        || stem.starts_with("test-")
        || [".test", "-test", "_test"].iter().any(|end| stem.ends_with(end));
    matches!(extension, "js" | "cjs" | "mjs" | "ts" | "cts" | "mts")
        && (is_named || path.iter().any(|part| part == "test"))
}
