//! Summaries outside any session. `pytest -q -s` has no header and no meter, so only the lines
//! around a summary tell its own from one that a test printed.

use super::progress::{ends_with_letter, is_letters};
use super::session::Session;
use crate::sink::Sink;

const SECTIONS: &[&str] = &["warnings summary", "durations", "coverage", "PASSES", "XFAILURES"];

#[derive(Default)]
pub struct Strays {
    /// Summaries that nothing of pytest's led up to. They stand unless they prove to be amid a run.
    held: Vec<Session>,
    /// Tests went on after them.
    is_amid_run: bool,
    after_letter: bool,
    /// Since the last summary, there has been a section such as the warnings, or a failure's letter.
    after_section: bool,
    after_failure: bool,
}

impl Strays {
    /// Takes a line that is no part of a session.
    pub fn pass(&mut self, line: &str, title: Option<&str>) {
        self.is_amid_run |= !self.held.is_empty() && is_letters(line);
        self.after_letter = ends_with_letter(line);
        self.after_section |= title.is_some_and(|title| SECTIONS.iter().any(|it| title.contains(it)))
            || line.starts_with('-') && line.contains(" generated ");
        self.after_failure |=
            self.after_letter && line.trim_end_matches(['.', 's', 'x']).ends_with(['F', 'E']);
    }

    /// Takes a session that is only a summary.
    pub fn add(&mut self, summary: Session, out: &mut Sink) {
        if self.after_letter || self.after_section || self.after_failure && summary.has_failed() {
            self.settle(true, out);
            summary.close(out);
        } else {
            self.held.push(summary);
        }
    }

    /// `is_run_ending` if what comes next is the end of a run whose start was not seen.
    pub fn settle(&mut self, is_run_ending: bool, out: &mut Sink) {
        let Self { held, is_amid_run, .. } = std::mem::take(self);
        if !(is_amid_run && is_run_ending) {
            held.into_iter().for_each(|summary| summary.close(out));
        }
    }
}
