//! Recent runs, the flakiest tests and the slowest.

use crate::folder::Folder;
use crate::namespaces;
use crate::record::{Mark, Record};
use crate::runs::{self, Summary};
use crate::store::Store;
use crate::table;
use anyhow::Result;
use clap::ValueEnum;
use protocol::{Outcome, Timing, test_id};
use std::cmp::Reverse;
use std::io::{self, Write};

#[derive(Clone, Debug, clap::Args)]
pub struct HistoryArgs {
    /// The runs of this session
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// The most rows in each list; 0 for all
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub limit: usize,
    #[arg(long, value_enum, default_value_t)]
    pub format: HistoryFormat,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum HistoryFormat {
    #[default]
    Table,
    Json,
    /// The time of every test, for `--timings FILE`
    Timings,
}

impl HistoryArgs {
    /// The flags that give these arguments, to follow `verdikt-cache history`.
    pub fn to_args(&self) -> Vec<String> {
        let format = self.format.to_possible_value().expect("no format is hidden");
        let always = [format!("--limit={}", self.limit), format!("--format={}", format.get_name())];
        self.session.iter().map(|session| format!("--session={session}")).chain(always).collect()
    }
}

#[derive(Default, serde::Serialize)]
pub struct History {
    pub runs: Vec<Summary>,
    pub flakiest: Vec<Flaky>,
    pub slowest: Vec<Slow>,
}

#[derive(serde::Serialize)]
pub struct Flaky {
    pub var: String,
    /// How many recent runs it passed or failed in. The other counts are among those.
    pub runs: usize,
    /// Passes that needed a retry.
    pub flaky: usize,
    /// Changes between passing and failing.
    pub flips: usize,
    pub failed: usize,
}

#[derive(serde::Serialize)]
pub struct Slow {
    pub var: String,
    pub ms: f64,
}

pub fn run(folder: &Folder, args: &HistoryArgs) -> Result<()> {
    let limit = if args.limit == 0 { usize::MAX } else { args.limit };
    let (mut history, mut timings) = (History::default(), Vec::new());
    Store::read(folder, |db| {
        let session = runs::visible(db, args.session.as_deref().unwrap_or_default())?;
        history.runs = runs::recent(db, session, limit)?;
        for namespace in namespaces::all(db, session)? {
            for (var, record) in namespaces::records(db, session, &namespace.scope)? {
                history.flakiest.extend(flakiness(&namespace.name, &var, &record));
                let ms = namespace.ms.and(record.ms());
                timings.extend(ms.map(|ms| Timing { ns: namespace.name.clone(), var: Some(var), ms }));
            }
        }
        Ok(())
    })?;
    history.flakiest.sort_by_key(|test| Reverse((test.flaky, test.flips)));
    history.flakiest.truncate(limit);
    history.slowest = slowest(&timings, limit);
    let text = match args.format {
        HistoryFormat::Table => table::of(&history),
        HistoryFormat::Json => serde_json::to_string(&history)?,
        HistoryFormat::Timings => serde_json::to_string(&timings)?,
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn flakiness(ns: &str, var: &str, record: &Record) -> Option<Flaky> {
    let marks: Vec<Mark> = record.marks().filter(|mark| mark.outcome() != Outcome::Skipped).collect();
    let is_failure = |mark: &Mark| mark.outcome().is_failure();
    let flaky = marks.iter().filter(|mark| mark.is_flaky()).count();
    let flips = marks.windows(2).filter(|pair| is_failure(&pair[0]) != is_failure(&pair[1])).count();
    let failed = marks.iter().filter(|mark| is_failure(mark)).count();
    // Two flips are a test that broke and was fixed.
    (flaky > 0 || flips > 2).then(|| Flaky { var: test_id(ns, var), runs: marks.len(), flaky, flips, failed })
}

fn slowest(timings: &[Timing], limit: usize) -> Vec<Slow> {
    let mut sorted: Vec<&Timing> = timings.iter().collect();
    sorted.sort_by(|one, other| other.ms.total_cmp(&one.ms));
    let slow =
        |one: &Timing| Slow { var: test_id(&one.ns, one.var.as_deref().unwrap_or_default()), ms: one.ms };
    sorted.into_iter().take(limit).map(slow).collect()
}
