//! The stage that renders a run.

mod destination;
mod detail;
mod diff;
mod entry;
mod format;
mod input;
mod json;
mod output;
mod page;
mod past;
mod progress;
mod source;
mod view;
mod words;

pub use detail::trace::render_trace;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use crossbeam_channel::RecvTimeoutError;
use host::args::{Format, Outputs};
use host::stage::{self, Link};
use output::Output;
use progress::Progress;
use protocol::{Keep, Run};
use std::process::ExitCode;
use std::time::Duration;
use view::View;

const PROGRAM: &str = "verdikt-reporter";

/// Tells the coordinator that a report is missing. No verdict has this code.
const UNWRITTEN: u8 = 3;

/// Renders the events on stdin, and exits by their verdict
///
/// The exit code is 0 for passed, 1 for failed, and 2 for error or no-tests.
#[derive(Parser)]
#[command(name = PROGRAM, version)]
struct Arguments {
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    link: Link,
    /// Another reporter has stdout and the verdict: write only the files of `--out`
    #[arg(long, hide = true)]
    files_only: bool,
}

pub fn command() -> clap::Command {
    Arguments::command()
}

pub fn main() -> ExitCode {
    stage::exit(PROGRAM, report(Arguments::parse()))
}

fn report(Arguments { outputs: wanted, link, files_only }: Arguments) -> Result<ExitCode> {
    let (reader, _socket) = link.open()?;
    let stdout = (!files_only).then_some(wanted.format);
    let mut outputs = Output::all(&wanted.files, stdout);
    let lists_all = wanted.verbose || outputs.iter().any(Output::needs_every_test);
    let keep = if lists_all { Keep::Everything } else { Keep::Failures };
    let mut run = Run::new(keep);
    let mut progress = (stdout == Some(Format::Pretty)).then(Progress::on_stdout).flatten();
    let batches = input::read(reader, link.is_coordinated());
    loop {
        let wait = if progress.is_some() { progress::TICK } else { Duration::MAX };
        let events = match batches.recv_timeout(wait) {
            Err(RecvTimeoutError::Disconnected) => break,
            received => received.unwrap_or_default(),
        };
        outputs.iter_mut().for_each(|output| output.follow(&events));
        for event in events {
            progress.iter_mut().for_each(|progress| progress.follow(&event));
            run.apply(event);
        }
        progress.iter_mut().for_each(|progress| progress.draw(&run));
    }
    progress.into_iter().for_each(Progress::erase);
    run.finish();

    let cwd = std::env::current_dir().unwrap_or_default();
    let view = View::new(&run, &cwd, &wanted);
    let mut code = if files_only { 0 } else { run.exit_code() };
    for error in outputs.into_iter().filter_map(|output| output.finish(&view).err()) {
        eprintln!("{PROGRAM}: {error:#}");
        code = if link.is_coordinated() { UNWRITTEN } else { protocol::Status::Error.exit_code() };
    }
    // Freeing a large run takes longer than writing most reports of it.
    std::mem::forget(run);
    Ok(code.into())
}
