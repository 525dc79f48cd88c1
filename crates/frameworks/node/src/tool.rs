//! The tools, and the commands that run them.

use crate::command::{is_linter, only_prints, program, words};
use engine::text_of;
use std::path::Path;

/// Programs that are jest with another configuration.
const JEST_LAUNCHERS: [&str; 3] = ["react-scripts", "craco", "react-app-rewired"];
/// mocha, and the programs that start it.
const MOCHA_LAUNCHERS: [&str; 3] = ["mocha", "_mocha", "ts-mocha"];

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Jest,
    Vitest,
    Mocha,
    Node,
}

impl Tool {
    pub const ALL: [Self; 4] = [Self::Jest, Self::Vitest, Self::Mocha, Self::Node];

    pub fn name(self) -> &'static str {
        match self {
            Self::Jest => "jest",
            Self::Vitest => "vitest",
            Self::Mocha => "mocha",
            Self::Node => "node",
        }
    }

    pub fn command(self) -> &'static str {
        if self == Self::Node { "node --test" } else { self.name() }
    }

    /// Whether a type error may fail a test file as it loads.
    pub fn checks_types(self, root: &Path) -> bool {
        let checker = match self {
            Self::Jest => "ts-jest",
            Self::Mocha | Self::Node => "ts-node",
            Self::Vitest => return false,
        };
        node_tools::installed_program(root, checker).is_some()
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
        let wraps_jest = has("test") && JEST_LAUNCHERS.into_iter().any(has);
        let only_lints = is_linter(command) && !matches!(program(command).0, "jest" | "vitest" | "mocha");
        if only_lints
            || only_prints(command)
            || has("--clearCache")
            || program(command) == ("vitest", "bench")
        {
            None
        } else if has_program("jest") || wraps_jest {
            Some(Self::Jest)
        } else if has_program("vitest") {
            Some(Self::Vitest)
        } else if MOCHA_LAUNCHERS.into_iter().any(has_program) {
            Some(Self::Mocha)
        } else {
            has("--test").then_some(Self::Node)
        }
    }

    /// Whether the command is the tool and nothing more.
    pub fn is_run_directly(command: &str) -> bool {
        let (program, _) = program(command);
        let is_tool = ["jest", "vitest", "node", "tsx"]
            .iter()
            .chain(&JEST_LAUNCHERS)
            .chain(&MOCHA_LAUNCHERS)
            .any(|it| *it == program);
        is_tool && Self::run_by(command).is_some() && !command.contains(['|', '&'])
    }

    /// The tool that a script file of the project's seems to start, if the command runs such a file.
    pub fn wrapped_by(command: &str, root: &Path) -> Option<Self> {
        let (program, _) = program(command);
        let is_interpreter = ["sh", "bash", "node", "tsx", "ts-node"].contains(&program);
        let files =
            words(command).filter(|word| is_interpreter || word.contains('/') && word.ends_with(program));
        files.map(|word| root.join(word)).filter(|file| file.is_file()).find_map(|file| {
            let text = text_of(&file);
            let is_shell = file.extension().is_some_and(|it| it == "sh")
                || text.lines().next().is_some_and(|line| line.starts_with("#!") && line.ends_with("sh"));
            if is_shell {
                return text
                    .lines()
                    .filter(|line| !line.trim_start().starts_with('#'))
                    .find_map(Self::run_by);
            }
            text.split(['"', '\'']).find_map(|quoted| match quoted {
                "jest" | "jest-cli" => Some(Self::Jest),
                "vitest" | "vitest/node" => Some(Self::Vitest),
                "mocha" => Some(Self::Mocha),
                "node:test" | "--test" => Some(Self::Node),
                _ => None,
            })
        })
    }
}
