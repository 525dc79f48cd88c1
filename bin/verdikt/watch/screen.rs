//! What `verdikt watch` says between reports. It goes to stderr, so stdout has only the reports.

use super::Request;
use console::{Term, style};
use host::args::Format;
use protocol::path::relative;
use protocol::text::terminal_line;
use std::path::{Path, PathBuf};

/// How many of the changed files are named.
const FILES_NAMED: usize = 3;

pub struct Screen {
    can_clear: bool,
    cwd: PathBuf,
}

impl Screen {
    pub fn new(format: Format, cwd: &Path) -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self { can_clear: format == Format::Pretty && Term::stdout().is_term() && !is_dumb, cwd: cwd.into() }
    }

    pub fn begin(&self, request: &Request, filters: &[String]) {
        if self.can_clear {
            _ = Term::stdout().clear_screen();
        }
        if let Request::Saved(files) = request {
            let names = Vec::from_iter(files.iter().take(FILES_NAMED).map(|file| relative(file, &self.cwd)));
            let more = files.len() - names.len();
            let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
            say("Changed:", &(names.join(", ") + &rest));
        }
        if !filters.is_empty() {
            say("Filter:", &filters.join(", "));
        }
    }

    pub fn prompt(&self) {
        _ = Term::stderr().write_str("Filter (empty for none): ");
    }
}

pub fn heading(text: &str) {
    write_dim(&format!("── {text}"));
}

pub fn idle() {
    write_dim("Watching. Keys: a all, f failed, / filter, q quit");
}

pub fn ignoring(files: &Path) {
    let advice = "If the tests write that, add it to .gitignore. If you did, press a.";
    say("Ignored, as it changes during every run:", &format!("{}. {advice}", files.display()));
}

fn say(label: &str, text: &str) {
    _ = Term::stderr().write_line(&format!("{} {}", style(label).for_stderr().bold(), terminal_line(text)));
}

fn write_dim(text: &str) {
    _ = Term::stderr().write_line(&style(text).for_stderr().dim().to_string());
}
