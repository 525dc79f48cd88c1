//! One self-contained page. Failures are in its markup, so that it reads without scripts. The
//! other tests are in it as data, and its script shows as many as a reader asks for.

use crate::entry::Entry;
use crate::page::{Page, Paint};
use crate::view::View;
use crate::{json, words};
use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use protocol::{Outcome, clip, text};
use serde::Serialize;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

const SLOWEST: usize = 10;

/// The last moment that RFC 3339 can write, in milliseconds.
const END_OF_TIME: u64 = 253_402_300_799_000;

#[derive(Serialize)]
struct Card {
    word: &'static str,
    ink: &'static str,
    title: String,
    remarks: Vec<(&'static str, String)>,
    history: String,
    /// Markup.
    detail: String,
}

/// What the script knows of a test: id, state, milliseconds, start, history, and any text.
type Row = (String, char, Option<f64>, Option<f64>, String, String);

pub fn write(view: &View, out: &mut impl Write) -> Result<()> {
    let mut rows: Vec<Row> = view.entries()?.filter(Entry::is_test).map(|entry| row(&entry)).collect();
    let mut data = Vec::new();
    json::write(&rows, &mut data)?;
    let count = rows.len();
    rows.retain(|(_, _, ms, ..)| ms.is_some_and(|ms| ms >= 1.0));
    let time = |(_, _, ms, ..): &Row| ms.unwrap_or(0.0);
    rows.sort_by(|a, b| time(b).total_cmp(&time(a)));
    let slowest = rows
        .iter()
        .take(SLOWEST)
        .map(|row| (&row.0, words::duration(time(row)), (100.0 * time(row) / time(&rows[0])).round()));

    let (word, ink) = view.badge();
    let started = view.run.start.started.filter(|&ms| ms <= END_OF_TIME);
    let started = started.map(|ms| humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(ms)));
    let tally = view.tally().into_iter().map(|(ink, count)| (ink.class(), count));
    let facts = view.facts().into_iter().chain(started.map(|time| time.to_string()));
    let context = context! {
        word,
        count,
        ink => ink.class(),
        tally => Serde(tally.collect::<Vec<_>>()),
        facts => text::terminal_line(&facts.collect::<Vec<_>>().join(" · ")).into_owned(),
        notes => view.run.notes.iter().map(|note| text::terminal_line(&clip::one_line(note, usize::MAX)).into_owned()).collect::<Vec<_>>(),
        cards => Serde(view.attention().map(|entry| card(view, &entry)).collect::<Vec<_>>()),
        slowest => Serde(slowest.collect::<Vec<_>>()),
        // With no `<`, nothing in the data can end its element.
        data => String::from_utf8(data)?.replace('<', "\\u003c"),
        style => include_str!("style.css"),
        script => include_str!("script.js"),
    };
    let templates = Environment::new();
    templates
        .template_from_named_str("page.html", include_str!("page.html"))?
        .render_captured_to(context, out)?;
    Ok(())
}

fn card(view: &View, entry: &Entry) -> Card {
    let mut page = Page::new(Paint::Html, false);
    view.explain(entry, &mut page);
    let (word, ink) = entry.badge();
    Card {
        word,
        ink: ink.class(),
        title: text::terminal_line(&entry.title()).into(),
        remarks: view.remarks(entry).into_iter().map(|(ink, remark)| (ink.class(), remark)).collect(),
        history: history(entry),
        detail: page.take(),
    }
}

fn row(entry: &Entry) -> Row {
    let end = &entry.end;
    let state = if end.flaky && !entry.is_failure() { 'k' } else { letter(end.outcome) };
    let text = if entry.is_failure() || end.flaky {
        entry.failure().message
    } else {
        [&end.reason, &end.output].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n")
    };
    let rounded = |ms: Option<f64>| ms.map(|ms| (ms * 100.0).round() / 100.0);
    let id = text::terminal_line(&end.id()).into();
    (id, state, rounded(end.ms), rounded(end.start_ms), history(entry), text::lines(&text))
}

fn history(entry: &Entry) -> String {
    entry.end.history.iter().copied().map(letter).collect()
}

fn letter(outcome: Outcome) -> char {
    match outcome {
        Outcome::Passed => 'p',
        Outcome::Failed => 'f',
        Outcome::Errored => 'e',
        Outcome::Skipped => 's',
        Outcome::NotRun => 'n',
    }
}
