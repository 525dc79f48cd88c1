//! What a person needs to understand one failure. Every format that has room for it shows the same.

pub mod rerun;
pub mod trace;

use crate::entry::{Entry, Kind};
use crate::page::{Ink, Page, Paint};
use crate::view::View;
use crate::words;
use protocol::{Assertion, TestEnd};

/// How many failed assertions of one test a brief page shows.
const BRIEF_ASSERTIONS: usize = 10;

/// Values that fit in this many bytes are compared at a glance, with no list of differences.
const GLANCE_BYTES: usize = 40;

impl View<'_> {
    /// The failed assertions, the output, and the command that runs the test again.
    pub fn put_details(&self, entry: &Entry, page: &mut Page) {
        self.put_tries(entry, page);
        self.put_rerun(entry, page);
    }

    /// The failed assertions and the output of each try. What a try only repeats is left out.
    pub fn put_tries(&self, entry: &Entry, page: &mut Page) {
        let mut previous: Option<&TestEnd> = None;
        for (one, number) in entry.tries().zip(1..) {
            let has_passed = one.flaky && previous.is_some();
            let is_repeated = previous.is_some_and(|previous| previous.failures().eq(one.failures()));
            if !entry.earlier.is_empty() {
                let (ink, result) = match (has_passed, is_repeated) {
                    (true, _) => (Ink::Good, "passed"),
                    (false, true) => (Ink::Bad, "failed the same way"),
                    (false, false) => (Ink::Bad, "failed"),
                };
                let time = one.ms.map(|ms| format!(" in {}", words::duration(ms))).unwrap_or_default();
                page.heading(&format!("try {number}")).put(ink, result).put(Ink::Dim, &time).end_line();
            }
            let is_another_failure = !has_passed && !is_repeated;
            if is_another_failure {
                self.put_failures(one, page);
            }
            if is_another_failure
                || !page.is_brief && previous.is_some_and(|previous| previous.output != one.output)
            {
                put_output(entry, one, page);
            }
            previous = Some(one);
        }
    }

    pub fn put_output_and_rerun(&self, entry: &Entry, page: &mut Page) {
        put_output(entry, entry.failed_try(), page);
        self.put_rerun(entry, page);
    }

    fn put_rerun(&self, entry: &Entry, page: &mut Page) {
        if let Some(command) = rerun::command(self, entry) {
            page.row("rerun").put(Ink::Dim, &command).end_line();
        }
    }

    /// The failed assertions alone, as plain text, for formats that keep the output elsewhere.
    pub fn failures_text(&self, test: &TestEnd) -> String {
        let mut page = Page::new(Paint::Plain, false);
        self.put_failures(test, &mut page);
        page.take()
    }

    fn put_failures(&self, test: &TestEnd, page: &mut Page) {
        let assertions = test.counted_assertions();
        let mut failures = assertions.iter().filter(|assertion| assertion.is_failure());
        for (nth, failure) in failures.by_ref().take(page.room(BRIEF_ASSERTIONS)).enumerate() {
            match (&failure.file, &test.file) {
                (Some(file), _) => self.put_place(file, failure.line, page),
                (None, Some(file)) => self.put_place(file, failure.line.or(test.line), page),
                (None, None) if nth > 0 => _ = page.heading("and").end_line(),
                (None, None) => {}
            }
            self.put_failure(failure, page);
        }
        page.omitted(failures.count(), "more failed assertion");
    }

    fn put_place(&self, file: &str, line: Option<u32>, page: &mut Page) {
        page.heading("at").put(Ink::Place, &place(&self.path(file), line)).end_line();
        if let Some(line) = line {
            self.sources.put(file, line, page);
        }
    }

    fn put_failure(&self, failure: &Assertion, page: &mut Page) {
        let Assertion { context, message, expected, actual, gen_input, error, causes, .. } = failure;
        page.block("in", Ink::Plain, context.as_deref().unwrap_or(""));
        let is_plain_throw = failure.fault && !failure.fixture && error.is_some();
        let is_repeated = |message: &&str| {
            let thrown = causes.first().map(|cause| &cause.message);
            error.iter().chain(thrown).any(|error| error.contains(message))
        };
        let message = message.as_deref().filter(|message| !is_plain_throw && !is_repeated(message));
        page.block("message", Ink::Bold, message.unwrap_or(""));
        put_value("fails for", Ink::Bad, gen_input.as_deref(), page);
        page.block("seed", Ink::Plain, failure.seed.as_deref().unwrap_or(""));
        match (expected, actual) {
            (Some(expected), Some(actual)) if gen_input.is_none() => self.differ.put(expected, actual, page),
            _ => {
                put_value("expected", Ink::Good, expected.as_deref(), page);
                put_value("actual", Ink::Plain, actual.as_deref(), page);
            }
        }
        if failure.diffs.len() > 1 || expected.as_ref().is_some_and(|value| value.len() > GLANCE_BYTES) {
            for (_, (missing, unwanted)) in failure.diffs.iter().take(page.room(BRIEF_ASSERTIONS)) {
                for (label, ink, part) in [("missing", Ink::Good, missing), ("unwanted", Ink::Bad, unwanted)]
                {
                    put_value(label, ink, Some(part.as_str()).filter(|part| part.trim() != "nil"), page);
                }
            }
        }
        if causes.is_empty() {
            page.block("error", Ink::Bad, error.as_deref().unwrap_or(""));
        }
        trace::put_short(failure, |file| self.path(file), page);
        if failure.repeats > 0 {
            page.row("").put(Ink::Dim, &format!("{} times", u64::from(failure.repeats) + 1)).end_line();
        }
    }
}

pub fn put_output(entry: &Entry, test: &TestEnd, page: &mut Page) {
    let output = test.output.as_deref().unwrap_or("");
    // A progress bar redraws its line, and a terminal would have shown only the last state.
    let lines = output.lines().map(|line| line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or(""));
    let lines: Vec<&str> = lines.collect();
    if !only_repeats_messages(&lines, test) {
        let label = if matches!(entry.kind, Kind::Test) { "output" } else { "raw tail" };
        page.block(label, Ink::Plain, &lines.join("\n"));
    }
}

/// Some tools report a failure by printing it, perhaps after its place and with its values.
fn only_repeats_messages(output: &[&str], test: &TestEnd) -> bool {
    let is_place =
        |text: &str| text.strip_suffix(':').is_some_and(|place| place.contains(':') && !place.contains(' '));
    let is_bare_place = |line: &str| is_place(line) && line[..line.len() - 1].ends_with(char::is_numeric);
    let is_value = |line: &str| {
        let Some((label, value)) = line.split_once(": ") else { return false };
        test.failures().any(|failure| match label.trim_end() {
            "expected" => failure.expected.as_deref() == Some(value),
            "actual" => failure.actual.as_deref() == Some(value),
            _ => false,
        })
    };
    let says_more = |line: &&str| !(line.is_empty() || is_bare_place(line) || is_value(line));
    let messages = test.failures().flat_map(|failure| failure.message.iter().flat_map(|text| text.lines()));
    let mut messages = messages.map(str::trim).filter(says_more).peekable();
    let mut output = output.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
    if messages.peek().is_none() {
        return output.next().is_none();
    }
    output.filter(says_more).all(|line| {
        let before = messages.next().and_then(|message| line.strip_suffix(message));
        before.is_some_and(|before| before.is_empty() || before.strip_suffix(' ').is_some_and(is_place))
    })
}

fn put_value(label: &str, ink: Ink, value: Option<&str>, page: &mut Page) {
    page.rows(label, ink, &value.unwrap_or("").split_terminator('\n').collect::<Vec<_>>());
}

fn place(file: &str, line: Option<u32>) -> String {
    line.map_or_else(|| file.into(), |line| format!("{file}:{line}"))
}
