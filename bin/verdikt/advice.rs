//! What to type in place of a test tool's own flag.

use clap::error::{ContextKind, ContextValue, Error, ErrorKind};
use std::ffi::OsString;

/// Flags by which pytest, jest, vitest and Go select tests by name.
const SELECTING: [&str; 5] = ["-k", "-t", "--testNamePattern", "--test-name-pattern", "-run"];

/// Replaces clap's tip for an unknown flag, which is to put it after `--`, where a command goes.
pub fn add_to(mut error: Error, words: &[OsString]) -> Error {
    let (ErrorKind::UnknownArgument, Some(ContextValue::String(unknown))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
    else {
        return error;
    };
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    // clap reads `-run` as `-r -u -n`, and names only the first letter that it does not know.
    let holds_letter = |word: &str| {
        let letters = word.strip_prefix('-').filter(|letters| !letters.starts_with('-'));
        unknown.len() == 2 && letters.is_some_and(|letters| letters.contains(&unknown[1..]))
    };
    let at = words.iter().position(|word| word.starts_with(unknown));
    let Some(at) = at.or_else(|| words.iter().position(|word| holds_letter(word))) else { return error };
    if words[at].starts_with('-') {
        let tip = tip(&words[at], words.get(at + 1).map(|next| &**next));
        error.insert(ContextKind::InvalidArg, ContextValue::String(words[at].to_string()));
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn tip(word: &str, next: Option<&str>) -> String {
    let (flag, value) = word.split_once('=').map_or((word, next), |(flag, value)| (flag, Some(value)));
    let is_plain = |text: &str| text.chars().all(|one| one.is_alphanumeric() || "_/".contains(one));
    let handed = |word: &str| format!("--arg={}", shell_words::quote(word));
    match (flag, value) {
        ("-x" | "--exitfirst" | "--bail" | "-failfast", _) => {
            "to stop at the first failure, use: --fail-fast".into()
        }
        ("--lf" | "--last-failed" | "--onlyFailures", _) => {
            "to run what has failed, use: verdikt retest".into()
        }
        ("-k", Some(expression)) if !is_plain(expression) => {
            format!("to hand it to pytest, use: --arg=-k {}", handed(expression))
        }
        (_, value) if SELECTING.contains(&flag) => {
            let pattern = value.unwrap_or("TEXT");
            if pattern.split(' ').all(is_plain) {
                format!("to select tests by name, use: -f {}", shell_words::quote(pattern))
            } else {
                let query = serde_json::json!({ "search": unanchored(pattern) }).to_string();
                format!("to select tests by a pattern, use: --query {}", shell_words::quote(&query))
            }
        }
        _ => format!("to hand it to the test tool, use: {}", handed(word)),
    }
}

/// A tool's `^` is the start of a test's name, which in an id follows the namespace.
fn unanchored(pattern: &str) -> String {
    pattern.strip_prefix('^').map_or(pattern.into(), |rest| format!("/{rest}"))
}
