//! What clojure.main or nbb prints when an exception ends the process.

use crate::failure::place;
use crate::sink::Sink;
use protocol::{Problem, SuiteError};

#[derive(Default)]
pub struct Crash {
    error: Option<SuiteError>,
    /// The report has not yet come to its first blank line.
    reading: bool,
}

impl Crash {
    /// Returns whether the line is a part of such a report.
    pub fn line(&mut self, line: &str) -> bool {
        // It may follow Kaocha's dots on their line.
        let text = line.trim_start_matches(['[', '(', ')', ']', '.', 'F', 'P']);
        let is_syntax =
            text.starts_with("Syntax error ") || text.starts_with("Unexpected error macroexpanding");
        if (is_syntax || text.starts_with("Execution error "))
            && text.contains(" at ")
            && text.ends_with(").")
        {
            *self = Self {
                error: Some(SuiteError::new(if is_syntax { Problem::Load } else { Problem::Other }, "")),
                reading: true,
            };
        } else if line.starts_with("----- Error -----") {
            *self = Self { error: Some(SuiteError::new(Problem::Load, "")), reading: true };
            return true;
        }
        self.reading &= !line.is_empty();
        let Some(error) = self.error.as_mut().filter(|_| self.reading) else { return false };
        if error.file.is_none() {
            (error.file, error.line) = place(text).map(|(file, line)| (file.into(), line)).unzip();
        }
        // The report itself is two or three lines long.
        self.reading = error.message.lines().count() < 2;
        error.message += if error.message.is_empty() { text } else { line };
        error.message.push('\n');
        true
    }

    /// Whether the line shows that the report was not just printed by a test.
    pub fn is_confirmed_by(&self, line: &str) -> bool {
        self.error.is_some() && line == "Full report at:"
    }

    /// Reports the crash, and returns whether there was one.
    pub fn report(&mut self, out: &mut Sink) -> bool {
        std::mem::take(self)
            .error
            .map(|error| out.push(SuiteError { message: error.message.trim().into(), ..error }))
            .is_some()
    }
}
