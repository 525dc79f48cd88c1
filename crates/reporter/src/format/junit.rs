//! JUnit XML. Surefire's schema allows one `testsuite` and no `testsuites`, and Jenkins's allows
//! that too; readers group the cases by `classname`.

use crate::entry::Entry;
use crate::view::View;
use crate::words;
use anyhow::Result;
use protocol::{Failure, Outcome, TestEnd, text};
use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesText, Event};
use std::io::{self, Write};

pub fn write(view: &View, out: &mut impl Write) -> Result<()> {
    let (mut failures, mut errors, mut skipped, mut tests) = (0u64, 0u64, 0u64, 0u64);
    for entry in view.entries()? {
        tests += 1;
        match entry.end.outcome {
            Outcome::Passed => {}
            Outcome::Failed => failures += 1,
            Outcome::Errored => errors += 1,
            Outcome::Skipped | Outcome::NotRun => skipped += 1,
        }
    }
    let counts = [("tests", tests), ("failures", failures), ("errors", errors), ("skipped", skipped)];
    let mut entries = view.entries()?;
    let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuite")
        .with_attribute(("name", "verdikt"))
        .with_attributes(counts.map(|(name, count)| (name, std::borrow::Cow::from(count.to_string()))))
        .with_attribute(("time", seconds(view.run.end.ms).as_str()))
        .write_inner_content(|xml| entries.try_for_each(|entry| write_case(view, &entry, xml)))?;
    Ok(writeln!(out)?)
}

fn write_case(view: &View, entry: &Entry, xml: &mut Writer<impl Write>) -> io::Result<()> {
    let end = &*entry.end;
    let case = xml
        .create_element("testcase")
        .with_attribute(("classname", text::terminal_line(&end.ns)))
        .with_attribute(("name", text::terminal_line(&end.var)))
        .with_attribute(("time", seconds(end.ms).as_str()));
    if end.outcome == Outcome::Passed && !end.flaky && end.output.is_none() {
        return case.write_empty().map(drop);
    }
    // A log may call a test flaky and keep nothing of the try that failed.
    let tries = if end.flaky && entry.earlier.is_empty() { std::slice::from_ref(end) } else { entry.earlier };
    let [retried_failure, retried_error] =
        if end.flaky { ["flakyFailure", "flakyError"] } else { ["rerunFailure", "rerunError"] };
    let (errored, failed): (Vec<_>, Vec<_>) = tries.iter().partition(|one| one.outcome == Outcome::Errored);
    // Surefire's schema fixes this order.
    let content = |xml: &mut Writer<_>| {
        if end.outcome == Outcome::Failed {
            write_failure("failure", view, entry, xml)?;
        }
        failed.iter().try_for_each(|one| write_try(retried_failure, view, one, xml))?;
        if matches!(end.outcome, Outcome::Skipped | Outcome::NotRun) {
            let reason = entry.skip_reason();
            xml.create_element("skipped")
                .with_attribute(("message", text::terminal_line(&reason)))
                .write_empty()?;
        }
        if end.outcome == Outcome::Errored {
            write_failure("error", view, entry, xml)?;
        }
        errored.iter().try_for_each(|one| write_try(retried_error, view, one, xml))?;
        write_output(end, xml)
    };
    case.write_inner_content(content).map(drop)
}

fn write_failure(element: &str, view: &View, entry: &Entry, xml: &mut Writer<impl Write>) -> io::Result<()> {
    let body = view.failures_text(entry.failed_try());
    xml.create_element(element)
        .with_attribute(("message", text::plain_line(&entry.failure().message).as_str()))
        .with_attribute(("type", text::terminal_line(entry.marker().unwrap_or(class(&entry.end)))))
        .write_text_content(BytesText::new(&body))
        .map(drop)
}

fn write_try(element: &str, view: &View, test: &TestEnd, xml: &mut Writer<impl Write>) -> io::Result<()> {
    // Surefire's schema has no attribute for the time of a try.
    let time = test.ms.filter(|_| !test.flaky).map(|ms| format!("This try took {}.\n", words::duration(ms)));
    let trace = view.failures_text(test) + &time.unwrap_or_default();
    xml.create_element(element)
        .with_attribute(("message", text::plain_line(&Failure::of_test(test).message).as_str()))
        .with_attribute(("type", text::terminal_line(class(test))))
        .write_inner_content(|xml| {
            xml.create_element("stackTrace").write_text_content(BytesText::new(&trace))?;
            write_output(test, xml)
        })
        .map(drop)
}

fn write_output(test: &TestEnd, xml: &mut Writer<impl Write>) -> io::Result<()> {
    let Some(output) = &test.output else { return Ok(()) };
    // Character references read back the same, and mean nothing to a CI system that sees them printed.
    let escaped = text::defuse(partial_escape(text::lines(output)), "&#91;");
    let inert = |line: &str| line.replacen("::", "&#58;:", usize::from(line.trim_start().starts_with("::")));
    let content = BytesText::from_escaped(escaped.split_inclusive('\n').map(inert).collect::<String>());
    xml.create_element("system-out").write_text_content(content).map(drop)
}

/// A test's own exception cannot pass for one of our markers.
fn class(test: &TestEnd) -> &str {
    let thrown = test.failures().find_map(|failure| failure.causes.first()).map(|cause| cause.class.as_str());
    let usual = if test.outcome == Outcome::Errored { "error" } else { "assertion" };
    thrown.filter(|class| !class.is_empty() && !class.starts_with("verdikt.")).unwrap_or(usual)
}

fn seconds(ms: Option<f64>) -> String {
    let ms = ms.unwrap_or(0.0).round() as u64;
    format!("{}.{:03}", ms / 1000, ms % 1000)
}
