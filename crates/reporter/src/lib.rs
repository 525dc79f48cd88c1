//! The stage that renders a run.

mod destination;
mod edn;
mod input;
mod output;
mod text;
mod view;

pub use text::terminal_line;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use input::Input;
use output::Output;
use protocol::args::Outputs;
use protocol::stage::{self, Link};
use protocol::{Keep, Run};
use std::process::ExitCode;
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
}

pub fn command() -> clap::Command {
    Arguments::command()
}

pub fn main() -> ExitCode {
    stage::exit(PROGRAM, report(Arguments::parse()))
}

fn report(Arguments { outputs: wanted, link }: Arguments) -> Result<ExitCode> {
    let (reader, _socket) = link.open()?;
    let mut outputs = Output::all(&wanted);
    let keep = if outputs.iter().any(Output::needs_every_test) { Keep::Everything } else { Keep::Failures };
    let mut run = Run::new(keep);
    for events in Input::new(reader, link.is_coordinated()) {
        outputs.iter_mut().for_each(|output| output.follow(&events));
        events.into_iter().for_each(|event| run.apply(event));
    }
    run.finish();

    let cwd = std::env::current_dir().unwrap_or_default();
    let view = View { run: &run, cwd: &cwd, limit: wanted.limit };
    let mut code = run.exit_code();
    for error in outputs.into_iter().filter_map(|output| output.finish(&view).err()) {
        eprintln!("{PROGRAM}: {error:#}");
        code = if link.is_coordinated() { UNWRITTEN } else { protocol::Status::Error.exit_code() };
    }
    // Freeing a large run takes longer than writing most reports of it.
    std::mem::forget(run);
    Ok(code.into())
}
