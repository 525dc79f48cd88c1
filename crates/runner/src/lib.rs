//! The stage that finds a project's suites, and has the engine run them.

mod discover;
mod frameworks;
mod given;

pub use engine::Message as ProbeMessage;
pub use external::calls::Line as AdapterLine;
pub use frameworks::CONVENTIONS;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use engine::spare;
use host::args::{Running, Selection};
use host::os;
use host::stage::{self, Link};
use protocol::{QUERY_VARIABLE, Query, failed_run};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

/// Selects and runs a project's tests, and writes what happens as JSON Lines events.
///
/// Without arguments, it takes its query from VERDIKT_QUERY if that is set. It exits with 0
/// whatever the tests do: the verdict is the reporter's.
#[derive(Parser)]
#[command(name = "verdikt-runner", version)]
struct Args {
    /// Run as if started in this folder
    #[arg(short = 'C', value_name = "DIR")]
    directory: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    running: Running,
    /// Run this command, and leave its output to the parser
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
    #[command(flatten)]
    link: Link,
}

pub fn command() -> clap::Command {
    Args::command()
}

pub fn main() -> ExitCode {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let result = match words.as_slice() {
        [flag, name, rest @ ..] if flag == engine::WORKER_FLAG => {
            frameworks::named(name).and_then(|one| one.worker(rest))
        }
        [flag, marker] if flag == "--guard" => guard(marker),
        [flag, role] if flag == spare::BACKGROUND_FLAG => {
            spare::main(role, |name, data, spares| frameworks::named(name)?.prepare(data, spares))
                .map(|()| ExitCode::SUCCESS)
        }
        [flag] if flag == "--await" => {
            spare::await_preparers().and_then(|()| spare::stop_all()).map(|()| ExitCode::SUCCESS)
        }
        [flag, cwd] if flag == host::project::TOP_FLAG => Ok(print_top(cwd.as_ref())),
        [flag] if flag == "--stop" => spare::stop_all().map(|()| ExitCode::SUCCESS),
        _ => run(Args::parse(), words.is_empty()),
    };
    external::stop();
    stage::exit("verdikt-runner", result)
}

fn run(args: Args, is_bare: bool) -> Result<ExitCode> {
    let (mut reader, mut writer) = args.link.open()?;
    let stop = Arc::new(engine::Stop::new()?);
    let (on_signal, on_key) = (stop.clone(), stop.clone());
    os::on_termination(move || on_signal.interrupt())?;
    os::on_ctrl_c(move || on_key.press_ctrl_c())?;
    let query = if args.link.is_coordinated() {
        let (query, stop) = (reader.value()?, stop.clone());
        // The coordinator closes its end to stop the run, and so does its death.
        std::thread::spawn(move || {
            _ = reader.batch();
            stop.interrupt();
        });
        Ok(query)
    } else {
        own_query(args, is_bare)
    };
    match query {
        Ok(query) => engine::run(query, writer, stop, find)?,
        Err(error) => writer.send_all(&failed_run(error))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn find(query: &Query) -> Result<engine::Found> {
    if query.command.is_empty() {
        let mut found = discover::suites(query)?;
        found.remarks.extend(external::detection_errors());
        return Ok(found);
    }
    Ok(engine::Found { suites: vec![given::suite(query)?], ..Default::default() })
}

fn own_query(args: Args, is_bare: bool) -> Result<Query> {
    if let Some(given) = std::env::var(QUERY_VARIABLE).ok().filter(|_| is_bare) {
        let json =
            if given.trim_start().starts_with('{') { Ok(given) } else { std::fs::read_to_string(given) };
        let query: Query = serde_json::from_str(&json.context(QUERY_VARIABLE)?).context(QUERY_VARIABLE)?;
        let here = host::args::here()?;
        return Ok(if query.project.is_empty() {
            Query { project: here.project, cwd: here.cwd, ..query }
        } else {
            query
        });
    }
    host::args::enter(args.directory.as_deref())?;
    Ok(Query { command: args.command, ..host::args::query(args.selection, args.running)? })
}

/// Prints the nearest folder in which an adapter on PATH finds a suite.
fn print_top(cwd: &Path) -> ExitCode {
    let is_top =
        |folder: &&Path| frameworks::installed().any(|adapter| adapter.detect(&engine::Folder::read(folder)));
    print!("{}", cwd.ancestors().find(is_top).unwrap_or(cwd).display());
    ExitCode::SUCCESS
}

/// Outlives a killed coordinator just long enough to end the programs that stood in for stages.
fn guard(marker: &str) -> Result<ExitCode> {
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    os::kill_marked(marker);
    Ok(ExitCode::SUCCESS)
}
