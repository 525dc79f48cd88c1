//! The words of one command of a script.

use regex::{Captures, Regex};

pub fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split_whitespace().map(|word| word.trim_matches(['"', '\'', '(', ')', ';']))
}

/// The program that the command runs, and its subcommand: `("next", "lint")` for `CI=1 npx next lint`.
pub fn program(command: &str) -> (&str, &str) {
    const STARTERS: &[&str] = &["bunx", "cross-env", "env", "exec", "npm", "npx", "pnpm", "run", "yarn"];
    let mut words = words(command)
        .filter(|word| !STARTERS.contains(word) && !word.starts_with('-') && !word.contains('='));
    let program = words.next().unwrap_or_default();
    (program.rsplit('/').next().unwrap_or(program), words.next().unwrap_or_default())
}

/// Whether the command runs no program that it names, as in `echo jest`.
pub fn only_prints(command: &str) -> bool {
    matches!(program(command).0, "echo" | "exit" | "printf" | "true" | "which") && !command.contains('|')
}

/// Whether the command is a linter or the like, which makes nothing that tests need. Partial runs skip it.
pub fn is_linter(command: &str) -> bool {
    const LINTERS: &[&str] = &[
        "attw",
        "biome",
        "cspell",
        "depcheck",
        "dprint",
        "knip",
        "prettier",
        "pytest",
        "svelte-check",
        "tsd",
        "tstyche",
        "xo",
    ];
    let (program, subcommand) = program(command.split_once("| xargs").map_or(command, |(_, fed)| fed));
    LINTERS.contains(&program)
        || ["lint", "fmt", "standard"].iter().any(|ending| program.ends_with(ending))
        || subcommand == "fmt"
        || subcommand.ends_with("lint") && !subcommand.contains('/')
        || words(command).any(|word| word == "--noEmit")
}

/// Whether the command runs the `test` scripts of other packages, or runs verdikt.
pub fn delegates(command: &str, is_after_cd: bool) -> bool {
    let (program, _) = program(command);
    let is_elsewhere = matches!(program, "lerna" | "nx" | "turbo")
        || words(command).any(targets_other_packages)
        || command.starts_with("pnpm ") && words(command).any(|word| word == "-r")
        || command.starts_with("yarn workspace")
        || is_after_cd && program == "test";
    let is_managed =
        ["npm", "pnpm", "yarn", "lerna", "nx", "turbo"].iter().any(|name| command.contains(name));
    program == "verdikt" || is_managed && is_elsewhere && words(command).any(|word| word == "test")
}

/// Whether a package manager's flag makes it run a script of other packages.
pub fn targets_other_packages(flag: &str) -> bool {
    matches!(flag, "-w" | "-ws" | "--prefix" | "--recursive" | "--cwd") || flag.starts_with("--workspace")
}

/// The text, with `$VERDIKT_PRELOAD` kept in any `NODE_OPTIONS` that it sets outside quotes.
/// probe/spawn.cjs does the same for the text that a package manager runs.
pub fn keep_preload(text: &str) -> String {
    if !text.contains("NODE_OPTIONS=") {
        return text.into();
    }
    let pattern = Regex::new(r#""(?:\\.|[^"\\])*"|'[^']*'|(?-u:\b)NODE_OPTIONS="#).expect("a valid pattern");
    let keep = |found: &Captures| match &found[0] {
        "NODE_OPTIONS=" => r#"NODE_OPTIONS="$VERDIKT_PRELOAD ""#.to_owned(),
        quoted => quoted.into(),
    };
    pattern.replace_all(text, keep).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_program_makes_a_command_a_linter() {
        for command in [
            "eslint .",
            "CI=1 npx --yes prettier -c .",
            "next lint",
            "tsc -p . --noEmit",
            ".bin/standard",
            "oxfmt --check src",
            "deno fmt",
            "ts-standard",
        ] {
            assert!(is_linter(command), "{command}");
        }
        for command in ["jest --selectProjects standard", "node build.js --skip lint", "tsc"] {
            assert!(!is_linter(command), "{command}");
        }
    }

    #[test]
    fn quoted_options_are_left_to_the_program_that_gets_them() {
        let kept = keep_preload(r#"NODE_OPTIONS=-a run "b NODE_OPTIONS=-c""#);
        assert_eq!(kept, r#"NODE_OPTIONS="$VERDIKT_PRELOAD "-a run "b NODE_OPTIONS=-c""#);
    }
}
