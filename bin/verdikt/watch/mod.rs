//! `verdikt watch`: a [round](round::Round) of runs for every save or key, which the next one cancels.

mod keys;
mod round;
mod saves;
mod screen;
mod snapshot;
mod test_outputs;

use crate::cli::TestArgs;
use anyhow::{Result, ensure};
use crossbeam_channel::{Receiver, select};
use host::os;
use keys::Keyboard;
use protocol::Query;
use round::{Found, Round};
use saves::Saves;
use screen::Screen;
use std::path::PathBuf;
use std::process::ExitCode;

pub enum Request {
    Saved(Vec<PathBuf>),
    Failed,
    All,
    /// A filter is about to be typed.
    Prompt,
    Filter(String),
    Quit,
}

pub fn run(args: TestArgs) -> Result<ExitCode> {
    let mut query = Query { watching: true, ..args.query()? };
    ensure!(!query.interactive, "watch needs the keyboard itself: use `verdikt retest --interactive`");
    let mut saves = Saves::watch(&query)?;
    let screen = Screen::new(args.reporting.outputs.format, query.cwd.as_ref());
    let (sender, keys) = crossbeam_channel::unbounded();
    let ask = move |request| _ = sender.send(request);
    let _keyboard = Keyboard::listen(ask.clone())?;
    os::on_interrupt(move || ask(Request::Quit))?;

    let mut request = Request::All;
    loop {
        match &request {
            Request::Quit => return Ok(ExitCode::SUCCESS),
            Request::Prompt => {
                screen.prompt();
                request = keys.recv()?;
                continue;
            }
            Request::Filter(text) => query.filters = Vec::from_iter((!text.is_empty()).then(|| text.clone())),
            _ => {}
        }
        screen.begin(&request, &query.filters);
        request = match play(Round::new(&query, &args.reporting), &request, &keys, &mut saves)? {
            Some(next) => next,
            None => wait(&keys, &mut saves)?,
        };
    }
}

/// Returns the request that came during the round, if any. The round is over either way.
fn play(
    round: Round,
    request: &Request,
    keys: &Receiver<Request>,
    saves: &mut Saves,
) -> Result<Option<Request>> {
    saves.begin_round()?;
    let next = std::thread::scope(|scope| {
        let ((sender, ended), (found, findings)) =
            (crossbeam_channel::bounded(1), crossbeam_channel::unbounded());
        let round = &round;
        scope.spawn(move || sender.send(round.run(request, &found)));
        let mut follow = || loop {
            let is_over = select! {
                recv(keys) -> key => return Ok(Some(key?)),
                recv(ended) -> result => result?.map(|()| true)?,
                recv(saves.disturbed) -> _ => false,
                recv(saves.next_look()) -> _ => false,
            };
            for finding in findings.try_iter() {
                match finding {
                    Found::TestFile(file) => saves.note_source(&file),
                    Found::Inputs(files) => saves.include(files),
                }
            }
            if is_over {
                return anyhow::Ok(None);
            } else if let Some(files) = saves.look_during_round()? {
                return Ok(Some(Request::Saved(files)));
            }
        };
        let next = follow();
        round.cancel();
        next
    })?;
    if next.is_some() {
        return Ok(next);
    }
    screen::idle();
    Ok(saves.look_after_round()?.map(Request::Saved))
}

fn wait(keys: &Receiver<Request>, saves: &mut Saves) -> Result<Request> {
    loop {
        select! {
            recv(keys) -> key => return Ok(key?),
            recv(saves.disturbed) -> _ => if let Some(files) = saves.look_while_idle()? {
                return Ok(Request::Saved(files));
            },
        }
    }
}
