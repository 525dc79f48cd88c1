//! The command that runs one test again, with all that may have made it fail.

use crate::entry::{Entry, Kind};
use crate::view::View;
use protocol::{Problem, SuiteError, text};
use std::borrow::Cow;

/// `None` for what verdikt did not run itself, and for a name that cannot be shown as it is.
pub fn command(view: &View, entry: &Entry) -> Option<String> {
    let source = view.run.sources.get(&entry.source).filter(|_| view.run.start.root.is_some())?;
    let suite = source.suite.as_ref().filter(|suite| suite.framework != "command")?;
    let selection = match entry.kind {
        Kind::Test => option("--var", &entry.end.id()),
        Kind::SuiteError(SuiteError { ns: Some(ns), problem: Problem::Load, .. }) => option("--ns", ns),
        _ => return None,
    };
    let mut words = vec!["verdikt".to_owned(), selection];
    words.extend(view.run.seed(entry.source, &entry.end.ns).map(|seed| format!("--seed {seed}")));
    words.extend(view.run.start.flags.iter().map(|flag| match flag.split_once('=') {
        // Its value is optional, and so cannot be a word of its own.
        Some(("--repl", address)) => format!("--repl={}", quote(address)),
        Some((flag, value)) => option(&quote(flag), value),
        None => quote(flag).into(),
    }));
    words.extend(source.args.iter().map(|argument| format!("--arg={}", quote(argument))));
    if suite.root != "." {
        let folder = view.path(&suite.root);
        words.push(format!("{}{}", if folder.starts_with('-') { "./" } else { "" }, quote(&folder)));
    }
    let command = words.join(" ");
    (text::terminal_line(&command) == command).then_some(command)
}

fn option(flag: &str, value: &str) -> String {
    format!("{flag}{}{}", if value.starts_with('-') { '=' } else { ' ' }, quote(value))
}

fn quote(word: &str) -> Cow<'_, str> {
    match shell_words::quote(word) {
        // POSIX leaves these alone, and the shells that people type in do not.
        Cow::Borrowed(bare) if bare.contains(['!', '{', '^']) => format!("'{bare}'").into(),
        quoted => quoted,
    }
}
