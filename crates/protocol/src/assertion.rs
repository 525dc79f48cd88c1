//! One check within a test, and the exception behind it.

use crate::clip;

words! {
    pub enum AssertionKind {
        Pass,
        Fail,
        #[default]
        Error,
    }
}

records! {
    pub struct Assertion {
        #[serde(rename = "type")]
        pub kind: AssertionKind,
        /// How many identical assertions follow this one, so that a loop of passes stays small.
        pub repeats: u32,
        /// The enclosing `testing` strings, or their like.
        pub context: Option<String>,
        pub message: Option<String>,
        /// Printed in the tested language, over several lines if large.
        pub expected: Option<String>,
        pub actual: Option<String>,
        /// `[actual, [only in expected, only in actual]]` for each unequal operand.
        pub diffs: Vec<(String, (String, String))>,
        /// For an error, the innermost frame in the project's own files.
        pub file: Option<String>,
        pub line: Option<u32>,
        /// Thrown outside any assertion.
        pub fault: bool,
        /// Thrown by a fixture, and so not counted among the assertions made.
        pub fixture: bool,
        /// The exception on one line: `class: message`.
        pub error: Option<String>,
        /// The exception and its causes, outermost first.
        pub causes: Vec<Cause>,
        /// The shrunk input of a failed property.
        pub gen_input: Option<String>,
        /// The seed that repeats a failed property.
        pub seed: Option<String>,
    }

    pub struct Cause {
        pub class: String,
        pub message: String,
        /// Data that the exception carries, printed.
        pub data: Option<String>,
        /// Innermost frame first.
        pub stacktrace: Vec<Frame>,
    }

    pub struct Frame {
        /// The function, as a person would name it.
        pub name: String,
        /// A path if the frame is in the project, otherwise whatever the runtime gives.
        pub file: Option<String>,
        pub line: Option<u32>,
        /// In the project's own files.
        pub project: bool,
        /// The runtime's own names for the frame, where they differ from `name`.
        pub class: Option<String>,
        pub method: Option<String>,
    }
}

/// The longest value or message that a headline quotes, in bytes.
const HEADLINE_PART: usize = 400;

impl Assertion {
    /// An error that ended a test from outside: a crash, an exit or a timeout.
    pub fn fault(message: impl Into<String>) -> Self {
        Self { fault: true, message: Some(message.into()), ..Self::default() }
    }

    pub fn is_failure(&self) -> bool {
        self.kind != AssertionKind::Pass
    }

    /// What went wrong, in one bounded line: `expected 5, got 4`.
    pub fn headline(&self) -> String {
        let line = |text: &String| clip::one_line(text, HEADLINE_PART);
        let detail = match (&self.error, &self.gen_input, &self.expected, &self.actual) {
            (Some(error), ..) => Some(line(error)),
            (_, Some(input), ..) => Some(format!("fails for {}", line(input))),
            (_, _, Some(expected), Some(actual)) => Some(contrast(expected, actual)),
            (_, _, None, Some(actual)) => Some(format!("got {}", line(actual))),
            _ => None,
        };
        // For a throw out of the test's body, the exception is the whole story.
        let is_plain_throw = self.fault && !self.fixture && self.error.is_some();
        let message = self.message.as_ref().filter(|_| !is_plain_throw).map(line);
        let headline = match (message.filter(|message| !message.is_empty()), detail) {
            (Some(message), Some(detail)) if detail.ends_with(&message) => detail,
            (Some(message), Some(detail)) if message.contains(&detail) => message,
            (Some(message), Some(detail)) => format!("{message}: {detail}"),
            (message, detail) => message.or(detail).unwrap_or_else(|| "failed".into()),
        };
        match &self.seed {
            Some(seed) => format!("property failed with seed {}: {headline}", line(seed)),
            None => headline,
        }
    }
}

/// Two values side by side. Long ones start a little before the place where they differ.
fn contrast(expected: &str, actual: &str) -> String {
    const LEAD: usize = 60;
    let [expected, actual] = [expected, actual].map(|value| clip::one_line(value, usize::MAX));
    let same = expected.bytes().zip(actual.bytes()).take_while(|(a, b)| a == b).count();
    let is_long = expected.len().max(actual.len()) > HEADLINE_PART && same > 2 * LEAD;
    let (mark, from) = if is_long { ("…", expected.floor_char_boundary(same - LEAD)) } else { ("", 0) };
    let [expected, actual] = [expected, actual].map(|value| clip::one_line(&value[from..], HEADLINE_PART));
    format!("expected {mark}{expected}, got {mark}{actual}")
}
