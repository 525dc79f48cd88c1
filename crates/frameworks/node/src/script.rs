//! Takes a script of `package.json` apart into its commands, which stay shell text.

use crate::command::{targets_other_packages, words};
use crate::package::Package;
use crate::tool::Tool;

/// Goes after a script that has changed folder, because npm would start the next in a new shell.
pub const CD_BACK: &str = r#"cd "$INIT_CWD""#;

/// How deep scripts may call each other.
const MAX_DEPTH: usize = 8;

/// The commands of the script and of its `pre` and `post` scripts, with calls of other scripts expanded.
/// One whose failure does not stop the next ends with `;`.
pub fn commands(package: &Package, name: &str) -> Vec<String> {
    let mut commands = expand(package, name, "", "", MAX_DEPTH);
    while commands.pop_if(|last| last == CD_BACK).is_some() {}
    commands
}

/// The commands as one shell text.
pub fn join(commands: &[String]) -> String {
    let parts = commands.iter().map(|one| match one.chars().last() {
        Some(';') => format!("{one} "),
        Some('&') => format!("{{ {one} }} && "),
        _ => format!("{one} && "),
    });
    parts.collect::<String>().trim_end_matches(" && ").into()
}

/// `prefix` and `args` are what stood before and after the call.
fn expand(package: &Package, name: &str, prefix: &str, args: &str, depth: usize) -> Vec<String> {
    let hook = |kind: &str| package.script(&format!("{kind}{name}")).map(String::from);
    let own = package.script(name).map(|text| format!("{text} {args}"));
    let mut commands = Vec::new();
    for text in [hook("pre"), own, hook("post")].iter().flatten() {
        // After a `cd`, a call means another package's script.
        let mut follows_calls = depth > 0;
        for command in split(text) {
            follows_calls &= words(command).next() != Some("cd");
            let bare = command.trim_end_matches(';');
            let Some(Call { prefix: inner, names, args }) = call(package, bare).filter(|_| follows_calls)
            else {
                commands.push(format!("{prefix}{command}"));
                continue;
            };
            let is_race = names.len() > 1 && words(bare).any(|word| matches!(word, "--race" | "-r"));
            let prefix = format!("{prefix}{inner}");
            let called = names.iter().flat_map(|name| expand(package, name, &prefix, args, depth - 1));
            // Under `--race`, what runs beside the tests is a server, and would never end by itself.
            let (rest, servers): (Vec<_>, Vec<_>) =
                called.partition(|one| !is_race || Tool::run_by(one).is_some());
            commands.extend((!servers.is_empty()).then(|| join(&servers) + " &"));
            commands.extend(rest);
            if let Some(last) = commands.last_mut() {
                last.push_str(&command[bare.len()..]);
            }
        }
        commands.extend((!follows_calls && depth > 0).then(|| CD_BACK.into()));
    }
    commands
}

/// A command that runs other scripts of the same package.
struct Call<'a> {
    prefix: &'a str,
    names: Vec<&'a str>,
    args: &'a str,
}

fn call<'a>(package: &'a Package, command: &'a str) -> Option<Call<'a>> {
    let after = |words: &[&str]| {
        let starts = command.char_indices().filter(|&(at, _)| at == 0 || command[..at].ends_with(' '));
        starts.map(|(at, _)| command.split_at(at)).find_map(|(prefix, rest)| {
            words.iter().find_map(|word| Some((prefix, rest.strip_prefix(word)?.strip_prefix(' ')?)))
        })
    };
    if let Some((prefix, rest)) = after(&["run-s", "run-p", "npm-run-all"]) {
        let patterns = rest.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let matching = |pattern: &'a str| {
            let stem = pattern.trim_end_matches('*');
            package
                .script_names()
                .filter(move |name| *name == pattern || stem != pattern && name.starts_with(stem))
        };
        return Some(Call { prefix, names: patterns.flat_map(matching).collect(), args: "" });
    }
    let (prefix, mut rest) = after(&["npm", "pnpm", "yarn", "bun", "node --run"])?;
    let mut next_word = || {
        let (word, more) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
        rest = more;
        word
    };
    let name = std::iter::repeat_with(&mut next_word)
        .find(|word| !matches!(*word, "run" | "run-script" | "-s" | "--silent"))?;
    let (flags, args) = rest.split_once("-- ").unwrap_or((rest, rest));
    let is_elsewhere = words(flags).any(targets_other_packages);
    (package.script(name).is_some() && !is_elsewhere).then(|| Call { prefix, names: vec![name], args })
}

/// Cuts at each `&&` and after each `;` that is outside quotes and parentheses.
fn split(text: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    let (mut quote, mut depth, mut is_escaped) = (None, 0, false);
    for (at, c) in text.char_indices() {
        match c {
            _ if std::mem::take(&mut is_escaped) || at < start => {}
            '\\' if quote != Some('\'') => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&open| open != c),
            '"' | '\'' | '`' => quote = Some(c),
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            ';' | '&' if depth == 0 && (c == ';' || text[at..].starts_with("&&")) => {
                parts.push(&text[start..at + usize::from(c == ';')]);
                start = at + if c == ';' { 1 } else { 2 };
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    // The parts of `if …; then …; fi` and its like cannot run alone.
    let is_compound = parts.iter().any(|part| matches!(words(part).next(), Some("then" | "do")));
    let parts = if is_compound { vec![text] } else { parts };
    parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn test_commands(scripts: serde_json::Value) -> Vec<String> {
        Package(json!({ "scripts": scripts })).test_commands()
    }

    #[test]
    fn calls_of_other_scripts_are_expanded_with_their_surroundings() {
        let scripts = json!({
            "pretest": "tsc",
            "test": "TZ=UTC npm run unit -- --ci && yarn e2e -b; run-s check:* && npm run unit --workspaces",
            "unit": "jest -t 'a && b'",
            "e2e": "vitest run",
            "check:a": "eslint .",
        });
        let expected = [
            "tsc",
            "TZ=UTC jest -t 'a && b' --ci",
            "vitest run -b;",
            "eslint .",
            "npm run unit --workspaces",
        ];
        assert_eq!(test_commands(scripts), expected);
    }

    #[test]
    fn a_script_is_read_as_its_shell_and_npm_would() {
        let scripts = json!({
            "test": "run-p --race unit serve; rc=$?; cd web && npm test",
            "unit": "jest",
            "serve": "node mock.js",
            "posttest": "node check.js",
        });
        let expected =
            r#"{ node mock.js & } && jest; rc=$?; cd web && npm test && cd "$INIT_CWD" && node check.js"#;
        assert_eq!(join(&test_commands(scripts)), expected);
    }

    #[test]
    fn a_script_that_calls_itself_ends() {
        assert_eq!(test_commands(json!({ "test": "npm test" })), ["npm test"]);
    }

    #[test]
    fn quoted_commands_survive_splitting() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let letters: Vec<char> = "a é&;'\"\\({`".chars().collect();
            let mut command = || {
                let word: String = (0..6).map(|_| letters[random.usize(..letters.len())]).collect();
                format!("x '{}'", word.replace('\'', "'\\''"))
            };
            let commands = [command(), command()];
            assert_eq!(split(&commands.join(" && ")), commands);
        }
    }
}
