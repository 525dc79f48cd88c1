//! The command that runs one test again.

use crate::entry::{Entry, Kind};
use crate::view::View;
use protocol::{SuiteError, text};
use std::borrow::Cow;

/// `None` for what verdikt did not run itself, and for a name that cannot be shown as it is.
pub fn command(view: &View, entry: &Entry) -> Option<String> {
    let source = view.run.sources.get(&entry.source).filter(|_| view.run.start.root.is_some())?;
    let suite = source.suite.as_ref().filter(|suite| suite.framework != "command")?;
    let (flag, name) = match entry.kind {
        Kind::Test => ("--var", entry.end.id()),
        Kind::SuiteError(SuiteError { ns: Some(ns), problem: protocol::Problem::Load, .. }) => {
            ("--ns", ns.clone())
        }
        _ => return None,
    };
    let mut command =
        format!("verdikt {flag}{}{}", if name.starts_with('-') { '=' } else { ' ' }, quote(&name));
    if let Some(seed) = view.run.start.seed {
        command += &format!(" --seed {seed}");
    }
    if suite.root != "." {
        let folder = view.path(&suite.root);
        command += &format!(" {}{}", if folder.starts_with('-') { "./" } else { "" }, quote(&folder));
    }
    (text::terminal_line(&command) == command).then_some(command)
}

fn quote(word: &str) -> Cow<'_, str> {
    match shell_words::quote(word) {
        // POSIX leaves these alone, and the shells that people type in do not.
        Cow::Borrowed(bare) if bare.contains(['!', '{', '^']) => format!("'{bare}'").into(),
        quoted => quoted,
    }
}
