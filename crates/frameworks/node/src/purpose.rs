//! What one command of a script is for, judged by its words.

use super::script::words;

/// Whether the command only sets up the shell for those after it.
pub fn sets_state(command: &str) -> bool {
    matches!(words(command).next(), Some("cd" | "export" | "set" | "unset" | "ulimit" | "."))
}

/// Whether the command runs nothing, whatever it names.
pub fn is_chatter(command: &str) -> bool {
    matches!(program(command).0, "echo" | "exit" | "printf" | "true" | "which") && !command.contains('|')
}

/// The program that the command runs and its subcommand, without whatever only starts it.
pub fn program(command: &str) -> (&str, &str) {
    const STARTERS: &[&str] = &[
        "bunx",
        "c8",
        "cross-env",
        "dlx",
        "env",
        "exec",
        "npm",
        "npx",
        "nyc",
        "pnpm",
        "run",
        "xargs",
        "yarn",
    ];
    let mut words = words(command)
        .filter(|word| !STARTERS.contains(word) && !word.starts_with('-') && !word.contains('='));
    let program = words.next().unwrap_or_default();
    (program.rsplit('/').next().unwrap_or(program), words.next().unwrap_or_default())
}

/// Whether the command checks the code and makes nothing that tests could need.
pub fn is_lint(command: &str) -> bool {
    const LINTERS: &[&str] = &["biome", "dprint", "knip", "prettier", "standard", "tsd", "xo"];
    let (program, subcommand) = program(command.split_once("| xargs").map_or(command, |(_, fed)| fed));
    LINTERS.contains(&program)
        || program.ends_with("lint")
        || subcommand.ends_with("lint") && !subcommand.contains('/')
        || words(command).any(|word| word == "--noEmit")
}

/// Whether the command runs the tests of other packages or languages, which are suites of their own.
pub fn hands_over(command: &str) -> bool {
    let (program, subcommand) = program(command);
    let is_elsewhere = matches!(program, "lerna" | "nx" | "turbo")
        || words(command).any(leads_elsewhere)
        || command.starts_with("pnpm -r ")
        || command.starts_with("yarn workspaces ");
    program == "pytest"
        || matches!(program, "cargo" | "go" | "mvn") && subcommand == "test"
        || is_elsewhere && words(command).any(|word| word == "test")
}

pub fn leads_elsewhere(flag: &str) -> bool {
    matches!(flag, "-w" | "-ws" | "--prefix") || flag.starts_with("--workspace")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_program_makes_a_command_a_linter() {
        for command in
            ["eslint .", "CI=1 npx --yes prettier -c .", "next lint", "tsc -p . --noEmit", ".bin/standard"]
        {
            assert!(is_lint(command), "{command}");
        }
        for command in ["jest --selectProjects standard", "node build.js --skip lint", "tsc"] {
            assert!(!is_lint(command), "{command}");
        }
    }
}
