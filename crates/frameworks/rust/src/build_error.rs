//! What Cargo and the compiler print when a build fails, as a suite error.

use protocol::clip::Capture;
use protocol::{Body, Problem, SuiteError};
use std::path::Path;

/// The output from the first error on.
#[derive(Default)]
pub struct BuildErrors(Option<Capture>);

impl BuildErrors {
    /// Returns whether the line is part of it.
    pub fn read(&mut self, line: &str) -> bool {
        if line.starts_with("error:") || line.starts_with("error[") {
            self.0.get_or_insert_default();
        }
        if let Some(text) = &mut self.0 {
            text.push(&format!("{line}\n"));
        }
        self.0.is_some()
    }

    pub fn take(&mut self, base: &Path) -> Option<SuiteError> {
        Some(build_error(&self.0.take()?.finish()?, base))
    }
}

pub fn build_error(printed: &str, base: &Path) -> SuiteError {
    let mut bodies = Vec::new();
    if let Ok(mut decoder) = formats::decoder("libtest") {
        decoder.feed(printed, &mut bodies);
    }
    let mut error = match bodies.into_iter().next() {
        Some(Body::SuiteError(error)) => error,
        _ => {
            let place =
                printed.lines().find_map(|line| line.trim_start().strip_prefix("--> ")).unwrap_or_default();
            let mut parts = place.rsplitn(3, ':').skip(1);
            let (line, file) =
                (parts.next().and_then(|line| line.parse().ok()), parts.next().map(String::from));
            SuiteError { file, line, ..SuiteError::new(Problem::Load, printed.trim()) }
        }
    };
    error.file = error.file.map(|file| base.join(file).display().to_string());
    error
}
