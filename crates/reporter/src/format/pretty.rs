//! For a person at a terminal, where what matters most comes last.

use crate::entry::Entry;
use crate::page::{Ink, Page, Paint};
use crate::view::View;
use crate::{detail, words};
use protocol::{Assertion, clip, text};
use std::io::{self, Write};

/// On a terminal, this many failures have scrolled away, and are named again above the summary.
const RECAP_FROM: usize = 4;

pub fn write(view: &View, paint: Paint, out: &mut impl Write) -> io::Result<()> {
    let (mut entries, unlisted) = view.listed();
    entries.sort_by_key(|entry| (entry.is_failure(), !entry.is_test()));
    let mut page = view.brief_page(paint);
    if view.is_verbose {
        write_other_tests(view, &mut page, out)?;
    }
    for (nth, entry) in entries.iter().enumerate() {
        put_badge(entry.badge(), &mut page).put(Ink::Bold, &entry.title());
        for (ink, remark) in view.remarks(entry) {
            page.put(Ink::Dim, " · ").put(ink, &remark);
        }
        page.end_line();
        if entries[..nth].last().is_some_and(|above| has_same_fixture_error(above, entry)) {
            page.row("error").put(Ink::Bad, "the same as above").end_line();
            view.put_output_and_rerun(entry, &mut page);
        } else {
            view.put_details(entry, &mut page);
        }
        out.write_all(page.end_line().take().as_bytes())?;
    }
    if paint == Paint::Terminal && entries.len() >= RECAP_FROM {
        put_recap(&entries, &mut page);
    }
    if unlisted > 0 {
        page.put(Ink::Dim, &format!("… and {unlisted} more; --limit 0 lists all")).end_line().end_line();
    }
    out.write_all(page.take().as_bytes())?;
    // A table is of no use with its middle cut out.
    let mut page = Page::new(paint, false);
    page.block("printed", Ink::Plain, &view.run.printed.clone().finish().unwrap_or_default());
    put_explanations(view, &mut page);
    put_summary(view, &mut page);
    out.write_all(page.take().as_bytes())
}

/// Lists the tests that neither failed nor were flaky.
fn write_other_tests(view: &View, page: &mut Page, out: &mut impl Write) -> io::Result<()> {
    let all = view.run.tests.iter().map(Entry::of_test);
    let mut entries = all.filter(|entry| !entry.is_failure() && !entry.end.flaky).peekable();
    while let Some(entry) = entries.next() {
        put_badge(entry.badge(), page).put(Ink::Plain, &entry.title());
        for remark in entry.ms().map(words::duration).iter().chain(&entry.end.reason) {
            page.put(Ink::Dim, " · ").put(Ink::Dim, &clip::one_line(remark, 200));
        }
        page.end_line();
        detail::put_output(&entry, &entry.end, page);
        if entries.peek().is_none() {
            page.end_line();
        }
        out.write_all(page.take().as_bytes())?;
    }
    Ok(())
}

fn has_same_fixture_error(above: &Entry, entry: &Entry) -> bool {
    let is_fixture_error = |one: &Assertion| one.fixture;
    entry.earlier.is_empty()
        && entry.end.failures().next().is_some_and(is_fixture_error)
        && entry.end.failures().eq(above.end.failures())
}

fn put_badge<'a>((word, ink): (&str, Ink), page: &'a mut Page) -> &'a mut Page {
    match page.paint {
        Paint::Plain => page.put(ink, word),
        _ => page.put(ink.marked(), &format!(" {word} ")),
    }
    .put(Ink::Plain, " ")
}

fn put_recap(entries: &[Entry], page: &mut Page) {
    let columns = usize::from(console::Term::stdout().size().1);
    for entry in entries {
        let ((word, ink), title) = (entry.badge(), entry.title());
        page.put(ink, &format!("{word:>6} ")).put(Ink::Plain, &title);
        let room = columns.saturating_sub(console::measure_text_width(&title) + 10);
        if room >= 10 {
            let message = text::plain_line(&entry.failure().message);
            page.put(Ink::Plain, "  ").put(Ink::Dim, &console::truncate_str(&message, room, "…"));
        }
        page.end_line();
    }
    page.end_line();
}

fn put_explanations(view: &View, page: &mut Page) {
    for group in view.run.explanations(view.cwd).chunk_by(|a, b| a.topic == b.topic) {
        for (nth, one) in group.iter().enumerate() {
            page.row(if nth == 0 { &one.topic } else { "" });
            if let Some(ns) = &one.ns {
                page.put(Ink::Bold, ns).put(Ink::Plain, ": ");
            }
            page.put(Ink::Plain, &one.text);
            if let Some(file) = &one.file {
                let line = one.line.map(|line| format!(":{line}")).unwrap_or_default();
                page.put(Ink::Dim, " · ").put(Ink::Place, &format!("{file}{line}"));
            }
            if let Some(ms) = one.ms {
                page.put(Ink::Dim, &format!(" · {}", words::duration(ms)));
            }
            page.end_line();
        }
    }
}

fn put_summary(view: &View, page: &mut Page) {
    for note in &view.run.notes {
        page.block("note", Ink::Plain, note);
    }
    page.block("warning", Ink::Warn, &view.run.warning().unwrap_or_default());
    let tally = view.tally();
    put_badge(view.badge(), page);
    for (nth, (ink, count)) in tally.iter().enumerate() {
        page.put(Ink::Plain, if nth > 0 { ", " } else { "" }).put(*ink, count);
    }
    for (nth, fact) in view.facts().iter().enumerate() {
        page.put(Ink::Dim, if nth > 0 || !tally.is_empty() { " · " } else { "" }).put(Ink::Dim, fact);
    }
    page.end_line();
}
