//! One line of `go test -json`.

use crate::scan::plain;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::borrow::Cow;

const MARKERS: [&str; 9] = [
    "=== RUN   ",
    "--- PASS: ",
    "--- FAIL: ",
    "--- SKIP: ",
    "=== PAUSE ",
    "=== CONT  ",
    "=== NAME  ",
    "=== ATTR  ",
    "=== ARTIFACTS ",
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Event<'a> {
    pub action: &'a str,
    #[serde(borrow, default)]
    pub package: Cow<'a, str>,
    #[serde(borrow, default)]
    pub test: Cow<'a, str>,
    /// Left escaped, as most of it is never read.
    output: Option<&'a RawValue>,
    /// In seconds.
    pub elapsed: Option<f64>,
    pub(super) import_path: Option<String>,
    pub(super) failed_build: Option<String>,
}

impl<'a> Event<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        line.starts_with('{').then(|| serde_json::from_str(line).ok())?
    }

    pub fn text(&self) -> String {
        plain(self.output.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default())
    }

    /// The marker of output that only repeats a `run`, `pass` or like event of its test.
    pub fn framing(&self) -> Option<&'static str> {
        let text = self.output?.get().trim_start_matches(['"', ' ']);
        let marker = MARKERS.into_iter().find(|marker| text.starts_with(marker))?;
        let has_escapes = matches!(self.test, Cow::Owned(_));
        (has_escapes || text[marker.len()..].starts_with(&*self.test)).then_some(marker)
    }

    pub(super) fn is_from_go(&self) -> bool {
        !self.package.is_empty() || !self.test.is_empty() || self.import_path.is_some()
    }
}
