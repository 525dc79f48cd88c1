//! `verdikt watch`: runs on every save, failures first.

mod keys;
mod saves;

use crate::cli::TestArgs;
use anyhow::Result;
use console::style;
use crossbeam_channel::Receiver;
use host::os;
use keys::Keyboard;
use pipeline::{Origin, Stopper};
use protocol::store::Question;
use protocol::{Problem, Query, SuiteId};
use saves::Saves;
use std::process::ExitCode;
use std::time::Duration;

/// An editor's save is several changes in quick succession.
const QUIET: Duration = Duration::from_millis(20);

/// Of several that are waiting, the greatest stands for all.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    /// Something happened on disk.
    Look,
    Failed,
    All,
    Filter(String),
    Quit,
}

pub fn run(args: TestArgs) -> Result<ExitCode> {
    let mut query = Query { watching: true, ..args.query()? };
    let (sender, requests) = crossbeam_channel::bounded(64);
    let stopper = Stopper::default();
    let mut saves = Saves::watch(&query, sender.clone())?;
    let on_quit = stopper.clone();
    let ask = move |request: Request| {
        if request == Request::Quit {
            on_quit.stop();
        }
        _ = sender.send(request);
    };
    let _keyboard = Keyboard::listen(ask.clone())?;
    os::on_interrupt(move || ask(Request::Quit))?;

    let run = |query: Query| {
        crate::run_and_report(&args.reporting, &stopper, |_| Ok(Origin::Tests(Box::new(query))))
    };
    let retest = |query: &Query| run(Query { retest: true, changed: None, ..query.clone() });
    let mut request = Request::All;
    loop {
        match request {
            Request::Quit => return Ok(ExitCode::SUCCESS),
            Request::All => run(query.clone())?,
            Request::Failed => retest(&query)?,
            Request::Filter(text) => {
                query.filters = Vec::from_iter((!text.is_empty()).then_some(text));
                run(query.clone())?
            }
            Request::Look => {
                let first = has_failures(&query)?.then(|| retest(&query)).transpose()?;
                match first.filter(|first| {
                    first.errors.iter().any(|(_, error)| error.problem == Problem::Interrupted)
                }) {
                    Some(interrupted) => interrupted,
                    // This takes in what still fails, so that the last report is never green before its time.
                    None => run(Query {
                        changed: Some(query.changed.clone().unwrap_or_default()),
                        ..query.clone()
                    })?,
                }
            }
        };
        eprintln!("{}", style("Watching. Keys: a all, f failed, / filter, q quit").for_stderr().dim());
        let is_stale = saves.look_after_run()?;
        request = next(&requests, &mut saves, is_stale)?;
    }
}

fn next(requests: &Receiver<Request>, saves: &mut Saves, mut is_stale: bool) -> Result<Request> {
    loop {
        let first = if is_stale { Request::Look } else { requests.recv()? };
        std::thread::sleep(QUIET);
        let request = requests.try_iter().fold(first, Ord::max);
        is_stale |= saves.look()?;
        if request != Request::Look || is_stale {
            return Ok(request);
        }
    }
}

fn has_failures(query: &Query) -> Result<bool> {
    let question = Question { session: query.session.clone(), outstanding: true, ..Question::default() };
    let outstanding = pipeline::ask(query.project.as_ref(), &question)?.outstanding;
    Ok(outstanding.iter().any(|target| target.suite != SuiteId::default()))
}
