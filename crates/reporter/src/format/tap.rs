//! TAP 14: one flat list, with a YAML block under each failure. A bad run bails out at the end.

use crate::entry::{Entry, Kind};
use crate::json;
use crate::view::View;
use anyhow::Result;
use protocol::report::{EarlierTry, marker};
use protocol::{Outcome, clip, text};
use std::io::{self, Write};

pub fn write(view: &View, out: &mut impl Write) -> Result<()> {
    let problems: Vec<String> = view.problems().map(|problem| reason(&problem)).collect();
    let count = view.entries()?.filter(Entry::is_test).count();
    writeln!(out, "TAP version 14")?;
    // These come first, because a reader may stop at the last test.
    if !problems.is_empty() {
        problems.iter().try_for_each(|problem| writeln!(out, "# error: {problem}"))?;
        let tail = view.run.raw_tail();
        tail.lines().try_for_each(|line| writeln!(out, "# raw tail: {}", text::terminal_line(line)))?;
    }
    // To some readers `1..0` is a success, whatever follows it.
    if count > 0 || problems.is_empty() {
        writeln!(out, "1..{count}")?;
    }
    for (entry, number) in view.entries()?.filter(Entry::is_test).zip(1u64..) {
        let verdict = if entry.is_failure() { "not ok" } else { "ok" };
        write!(out, "{verdict} {number} - {}", escape(&entry.end.id()))?;
        if matches!(entry.end.outcome, Outcome::Skipped | Outcome::NotRun) {
            write!(out, "{}", format!(" # SKIP {}", escape(&entry.skip_reason())).trim_end())?;
        }
        writeln!(out)?;
        if entry.is_failure() || entry.end.flaky {
            write_diagnostics(view, &entry, out)?;
        }
    }
    problems.first().iter().try_for_each(|first| writeln!(out, "Bail out! {first}"))?;
    Ok(())
}

fn reason(problem: &Entry) -> String {
    let message = escape(&clip::plain(&problem.failure().message));
    if matches!(problem.kind, Kind::NoTests) { format!("{}: {message}", marker::NO_TESTS) } else { message }
}

/// Escaping `#` also leaves nothing for a CI system to obey.
fn escape(text: &str) -> String {
    text::spell_out(text, &[]).replace('\\', "\\\\").replace('#', "\\#")
}

/// JSON is also YAML.
fn write_diagnostics(view: &View, entry: &Entry, out: &mut impl Write) -> io::Result<()> {
    let (failure, test) = (entry.failure(), entry.failed_try());
    writeln!(out, "  ---\n  severity: {}", if test.outcome == Outcome::Errored { "error" } else { "fail" })?;
    if entry.end.flaky {
        writeln!(out, "  flaky: true")?;
    }
    if let Some(file) = &failure.file {
        write!(out, "  at:\n    file: ")?;
        json::write_line(&view.path(file), out)?;
        failure.line.iter().try_for_each(|line| writeln!(out, "    line: {line}"))?;
    }
    let first = test.failures().next();
    let has_more = test.failures().count() > 1 || first.is_some_and(|first| !first.causes.is_empty());
    let stack = has_more.then(|| view.failures_text(test));
    let texts = [
        ("message", Some(&failure.message)),
        ("expected", first.and_then(|first| first.expected.as_ref())),
        ("actual", first.and_then(|first| first.actual.as_ref())),
        ("stack", stack.as_ref()),
        ("output", test.output.as_ref()),
    ];
    for (key, text) in texts.into_iter().filter_map(|(key, text)| Some((key, text?))) {
        write!(out, "  {key}: ")?;
        json::write_line(&text.strip_suffix('\n').unwrap_or(text), out)?;
    }
    if !entry.earlier.is_empty() {
        let tries = entry.earlier.iter().map(|end| EarlierTry::of(end, view.run, view.cwd));
        write!(out, "  earlier_tries: ")?;
        json::write_line(&tries.collect::<Vec<_>>(), out)?;
    }
    writeln!(out, "  ...")
}
