//! One self-contained page. Failures are in its markup, so that it reads without scripts. The
//! other tests are in it as data, and its script shows as many as a reader asks for.

mod timeline;

use crate::detail::rerun;
use crate::entry::{Entry, Kind};
use crate::page::{Ink, Page, Paint};
use crate::view::{self, View};
use crate::{json, past, words};
use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use protocol::{Outcome, clip, text};
use serde::Serialize;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

const SLOWEST: usize = 10;

/// The last moment that RFC 3339 can write, in milliseconds.
const END_OF_TIME: u64 = 253_402_300_799_000;

/// Each module comes after those that it imports.
const MODULES: [&str; 6] = [
    include_str!("script/data.mjs"),
    include_str!("script/dom.mjs"),
    include_str!("script/search.mjs"),
    include_str!("script/list.mjs"),
    include_str!("script/timeline.mjs"),
    include_str!("script/main.mjs"),
];

/// A failure, a flaky test or a suite error, in full.
#[derive(Serialize)]
struct Card {
    /// Its place among the rows, if it is a test.
    row: Option<usize>,
    word: &'static str,
    ink: &'static str,
    title: String,
    remarks: Vec<(&'static str, String)>,
    /// Markup.
    detail: String,
    rerun: Option<String>,
}

/// What the script knows of a test: id, state, whether it is a new failure, milliseconds,
/// history, and any text. An array takes half the room of an object.
#[derive(Serialize)]
struct Row(String, char, bool, Option<f64>, String, String);

#[derive(Serialize)]
struct Slow {
    row: usize,
    id: String,
    time: String,
    tries: usize,
    /// Of the slowest test's time.
    percent: f64,
}

pub fn write(view: &View, out: &mut impl Write) -> Result<()> {
    let rows: Vec<Row> = view.entries()?.filter(Entry::is_test).map(|entry| row(view, &entry)).collect();
    let lanes = timeline::lanes(view.run);
    let mut data = Vec::new();
    json::write(&(&rows, &lanes), &mut data)?;

    let start = &view.run.start;
    let shown = |line: &str| text::terminal_line(line).into_owned();
    let project = start.root.as_ref().and_then(|root| Path::new(root).file_name()?.to_str());
    let started = start.started.filter(|&ms| ms <= END_OF_TIME);
    let started = started.map(|ms| humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(ms)));
    let facts: Vec<_> = view.facts().into_iter().chain(started.map(|time| time.to_string())).collect();
    let (word, ink) = view.badge();
    let tally = view.tally().into_iter().map(|(ink, count)| (ink.class(), count));
    let context = context! {
        word,
        ink => ink.class(),
        project => project.map(shown),
        commit => view.run.end.commit.as_deref().map(abbreviated).map(shown),
        tally => Serde(tally.collect::<Vec<_>>()),
        facts => shown(&facts.join(" · ")),
        notes => view.run.notes.iter().map(|note| shown(&clip::one_line(note, usize::MAX))).collect::<Vec<_>>(),
        filters => Serde(filters(view)),
        cards => Serde(cards(view)),
        has_timeline => !lanes.is_empty(),
        slowest => Serde(slowest(view)),
        // With no `<`, nothing in the data can end its element.
        data => String::from_utf8(data)?.replace('<', "\\u003c"),
        style => include_str!("style.css"),
        script => script(),
    };
    let templates = Environment::new();
    templates
        .template_from_named_str("page.html", include_str!("page.html"))?
        .render_captured_to(context, out)?;
    Ok(())
}

/// The modules as one, because a module inside a page cannot import another.
fn script() -> String {
    let lines = MODULES.into_iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

fn abbreviated(commit: &str) -> &str {
    let is_hash = commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    commit.get(..10).filter(|_| is_hash).unwrap_or(commit)
}

/// The header's counts of tests, and that of the new failures.
fn filters(view: &View) -> Vec<(&'static str, u64, &'static str)> {
    let new = view.run.failures().filter(|test| view.is_new(&Entry::of_test(test))).count() as u64;
    let counts = (new > 0).then_some((Ink::Bad, new, "new")).into_iter().chain(view::counts(view.run.totals));
    counts.map(|(ink, count, word)| (ink.class(), count, word)).collect()
}

/// What is wrong with the run as a whole, then new failures, known ones, and flaky tests.
fn cards(view: &View) -> Vec<Card> {
    let problems = view.failures_and_flaky().filter(|entry| !matches!(entry.kind, Kind::Test));
    let tests = view.run.tests.iter().map(Entry::of_test).enumerate();
    let mut tests: Vec<_> = tests.filter(|(_, entry)| entry.is_failure() || entry.end.flaky).collect();
    tests.sort_by_cached_key(|(_, entry)| (!view.is_new(entry), !entry.is_failure()));
    let tests = tests.iter().map(|(row, entry)| card(view, entry, Some(*row)));
    problems.map(|entry| card(view, &entry, None)).chain(tests).collect()
}

fn card(view: &View, entry: &Entry, row: Option<usize>) -> Card {
    let mut page = Page::new(Paint::Html, false);
    view.put_tries(entry, &mut page);
    let (word, ink) = entry.badge();
    Card {
        row,
        word,
        ink: ink.class(),
        title: text::terminal_line(&entry.title()).into(),
        remarks: view.remarks(entry).into_iter().map(|(ink, remark)| (ink.class(), remark)).collect(),
        detail: page.take(),
        rerun: rerun::command(view, entry),
    }
}

fn row(view: &View, entry: &Entry) -> Row {
    let end = &entry.end;
    let text = if entry.is_failure() || end.flaky {
        entry.failure().message
    } else {
        [&end.reason, &end.output].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n")
    };
    Row(
        text::terminal_line(&end.id()).into(),
        state(end.outcome, end.flaky),
        view.is_new(entry),
        entry.ms().map(rounded),
        past::history(end).map(|run| state(run.outcome, run.is_flaky)).collect(),
        text::lines(&text),
    )
}

fn slowest(view: &View) -> Vec<Slow> {
    let times = view.run.tests.iter().map(|test| Entry::of_test(test).ms().unwrap_or(0.0));
    let mut times: Vec<(usize, f64)> = times.enumerate().filter(|&(_, ms)| ms >= 1.0).collect();
    times.sort_by(|a, b| b.1.total_cmp(&a.1));
    let slow = |&(row, ms): &(usize, f64)| Slow {
        row,
        id: text::terminal_line(&view.run.tests[row].end.id()).into(),
        time: words::duration(ms),
        tries: view.run.tests[row].tries().count(),
        percent: (100.0 * ms / times[0].1).round(),
    };
    times.iter().take(SLOWEST).map(slow).collect()
}

/// A key of `STATES` in script/data.mjs.
fn state(outcome: Outcome, is_flaky: bool) -> char {
    match outcome {
        Outcome::Passed if is_flaky => 'k',
        Outcome::Passed => 'p',
        Outcome::Failed if is_flaky => 'x',
        Outcome::Failed => 'f',
        Outcome::Errored => 'e',
        Outcome::Skipped => 's',
        Outcome::NotRun => 'n',
    }
}

fn rounded(ms: f64) -> f64 {
    (ms * 100.0).round() / 100.0
}
