//! The stage that decodes raw output and checks a run for gaps.

mod audit;
mod awaited;
mod inputs;
mod shards;
mod source;

use anyhow::Result;
use audit::Audit;
use clap::{CommandFactory, Parser};
use host::args::Logs;
use host::stage::{self, Link, Socket};
use inputs::Inputs;
use protocol::stream::Reader;
use std::process::ExitCode;

/// Turns logs, reports or a runner's events into checked events, as JSON Lines.
///
/// It exits with 0 whatever the tests did: the verdict is the reporter's.
#[derive(Parser)]
#[command(name = "verdikt-parser", version)]
struct Args {
    #[command(flatten)]
    logs: Logs,
    /// The files are the events of the shards of one run: check that they make a whole
    #[arg(long)]
    merge: bool,
    /// Give the merged run to this session
    #[arg(long, value_name = "NAME", requires = "merge")]
    session: Option<String>,
    /// Count the tests that simply pass or are skipped, and do not name them
    #[arg(long)]
    count_passes: bool,
    #[command(flatten)]
    link: Link,
}

pub fn command() -> clap::Command {
    Args::command()
}

pub fn main() -> ExitCode {
    stage::exit("verdikt-parser", run(Args::parse()).map(|()| ExitCode::SUCCESS))
}

fn run(args: Args) -> Result<()> {
    let (reader, writer) = args.link.open()?;
    let mut audit = Audit::new(writer, args.count_passes);
    match args.link.socket {
        Some(Socket::Stdin) => follow_runner(reader, &mut audit)?,
        _ => Inputs::new(&args, &mut audit).read_all()?,
    }
    audit.finish()
}

fn follow_runner(mut reader: Reader, audit: &mut Audit) -> Result<()> {
    while let Some(events) = reader.events()? {
        events.into_iter().for_each(|event| audit.take(event));
        audit.flush()?;
    }
    Ok(())
}
