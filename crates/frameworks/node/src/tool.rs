//! Which folders use which tool, and which of them an outer suite runs.

use super::package::Package;
use super::purpose;
use super::script::words;
use crate::discover;
use crate::suite::{Folder, text_of};
use host::project;
use regex::Regex;
use std::path::{Path, PathBuf};

/// How many files to read in search of an import of `node:test`.
const FILES_SAMPLED: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Jest,
    Vitest,
    Node,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Jest => "jest",
            Self::Vitest => "vitest",
            Self::Node => "node",
        }
    }

    /// The tool whose tests this shell command runs.
    pub fn run_by(command: &str) -> Option<Self> {
        let has = |wanted: &str| words(command).any(|word| word == wanted);
        let has_program = |name: &str| {
            let is_named = |word: &str| Path::new(word).file_stem().is_some_and(|stem| stem == name);
            has(name)
                || words(command).any(|word| {
                    word.contains("bin") && is_named(word) || word.ends_with("/vitest.mjs") && is_named(word)
                })
        };
        let wraps_jest = has("test") && ["react-scripts", "craco", "react-app-rewired"].into_iter().any(has);
        match () {
            _ if purpose::is_chatter(command) => None,
            _ if has("--clearCache") || purpose::program(command) == ("vitest", "bench") => None,
            _ if purpose::is_lint(command) && !matches!(purpose::program(command).0, "jest" | "vitest") => {
                None
            }
            _ if has_program("jest") || wraps_jest => Some(Self::Jest),
            _ if has_program("vitest") => Some(Self::Vitest),
            _ => has("--test").then_some(Self::Node),
        }
    }

    /// Whether the command is a shell script of the project's that runs this tool.
    pub fn is_wrapped_by(self, command: &str, root: &Path) -> bool {
        let runs_tool = |line: &str| !line.trim_start().starts_with('#') && Self::run_by(line) == Some(self);
        let is_wrapper = |file: PathBuf| {
            let text = text_of(&file);
            let is_shell = file.extension().is_some_and(|it| it == "sh")
                || text.lines().next().is_some_and(|line| line.starts_with("#!") && line.ends_with("sh"));
            let drops_probe = text.contains("NODE_OPTIONS=") && !text.contains("$NODE_OPTIONS");
            is_shell && !drops_probe && text.lines().any(runs_tool)
        };
        words(command).map(|word| root.join(word)).filter(|file| file.is_file()).any(is_wrapper)
    }

    pub fn is_used_in(self, folder: &Folder) -> bool {
        if !folder.has("package.json") {
            return self.has_config_file(folder) || self == Self::Node && has_loose_node_tests(folder);
        }
        let package = Package::read(folder);
        let scripted: Vec<Self> =
            package.test_commands().iter().filter_map(|one| Self::run_by(one)).collect();
        let is_dependency = package.depends_on(self.name());
        match self {
            _ if scripted.contains(&self) => true,
            Self::Node => {
                let has_other = [Self::Jest, Self::Vitest].iter().any(|tool| package.depends_on(tool.name()));
                scripted.is_empty() && !has_other && imports_node_test(test_files(&folder.path))
            }
            _ if self.is_configured(folder, &package) => scripted.is_empty() || is_dependency,
            // The root of a workspace may only hold the tool for its members.
            _ => {
                let is_workspace = package.get("workspaces").is_some() || folder.has("pnpm-workspace.yaml");
                is_dependency && scripted.is_empty() && !is_workspace
            }
        }
    }

    /// Whether `inner` is part of the suite at `outer`. If not, that suite leaves its files out.
    pub fn runs_member(self, outer: &Path, inner: &Path) -> bool {
        let folder = Folder::read(inner);
        let package = Package::read(&folder);
        let has_script = package.test_commands().iter().any(|command| Self::run_by(command) == Some(self));
        let is_installed = inner.join("node_modules").join(self.name()).is_dir()
            && !inner.join("node_modules").join(self.name()).is_symlink();
        let stands_alone = has_script || is_installed || self.is_configured(&folder, &package);
        !stands_alone || self.lists_project(&Folder::read(outer), inner.strip_prefix(outer).unwrap_or(inner))
    }

    fn is_configured(self, folder: &Folder, package: &Package) -> bool {
        self.has_config_file(folder) || self == Self::Jest && package.get("jest").is_some()
    }

    fn has_config_file(self, folder: &Folder) -> bool {
        let stems: &[&str] = match self {
            Self::Jest => &["jest.config"],
            Self::Vitest => &["vitest.config", "vitest.workspace"],
            Self::Node => &[],
        };
        folder.names.iter().any(|name| name.rsplit_once('.').is_some_and(|(stem, _)| stems.contains(&stem)))
    }

    /// Whether `projects` plainly names the member. Configuration is code, so this may not see that
    /// it does; the member then runs as a suite of its own, and still only once.
    fn lists_project(self, outer: &Folder, member: &Path) -> bool {
        let is_config = |name: &&String| match self {
            Self::Jest => name.starts_with("jest.config.") || *name == "package.json",
            Self::Vitest => ["vitest.", "vite.config."].iter().any(|start| name.starts_with(start)),
            Self::Node => false,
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
            let glob =
                globset::GlobBuilder::new(folder.trim_end_matches('/')).literal_separator(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(member))
        };
        !patterns.iter().any(|pattern| pattern.starts_with('!')) && patterns.iter().any(names_member)
    }
}

/// The last program of a `test` script that runs none of the three tools, but seems to test something.
pub fn other_in(folder: &Folder) -> Option<String> {
    let commands = Package::read(folder).test_commands();
    let is_chore = |command: &&String| {
        purpose::is_lint(command)
            || purpose::hands_over(command)
            || purpose::sets_state(command)
            || purpose::is_chatter(command)
    };
    let last = commands.iter().rfind(|command| !is_chore(command))?;
    commands.iter().all(|command| Tool::run_by(command).is_none()).then(|| purpose::program(last).0.into())
}

/// Whether a package below this one has tests that no suite will run.
pub fn has_other_below(root: &Path) -> bool {
    let mut folders = project::walker(root).filter_entry(discover::is_scanned).build().flatten().skip(1);
    folders.any(|folder| other_in(&Folder::read(folder.path())).is_some())
}

/// Tests of node:test need no package.
fn has_loose_node_tests(folder: &Folder) -> bool {
    // This is asked of every folder, and most that hold tests belong to another tool.
    let loose = folder.names.iter().filter(|name| is_test_file(name.as_ref())).take(2);
    imports_node_test(loose.map(|name| folder.path.join(name)))
        || folder.has("test") && imports_node_test(test_files(&folder.path.join("test")))
}

fn imports_node_test(files: impl Iterator<Item = PathBuf>) -> bool {
    let texts = files.take(FILES_SAMPLED).map(|file| text_of(&file));
    texts.into_iter().any(|text| text.contains("'node:test'") || text.contains("\"node:test\""))
}

/// The files that `node --test` would run below `top`, but not those of other packages.
fn test_files(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let base = top.parent().unwrap_or(top).to_path_buf();
    let files = discover::own_files(top, &["package.json"]);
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
