//! The stage that stores runs and answers questions about them. docs/store.md describes the store.

mod archive;
mod commit;
mod filter;
mod folder;
mod history;
mod latest;
mod lost;
mod lz4;
mod namespaces;
mod outstanding;
mod passed;
mod prune;
mod query;
mod record;
mod results;
mod runs;
mod scope;
mod show;
mod store;
mod table;

pub use history::HistoryArgs;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use folder::Folder;
use host::stage::{self, Link};
use std::path::PathBuf;
use std::process::ExitCode;

const PROGRAM: &str = "verdikt-cache";

/// Stores the run whose events are on stdin, and passes them on with each test's history
#[derive(Parser)]
#[command(name = PROGRAM, version)]
struct Cli {
    /// The project whose store to use [default: the one that holds the working directory]
    #[arg(long, value_name = "DIR", global = true)]
    project: Option<PathBuf>,
    #[command(flatten)]
    link: Link,
    #[command(subcommand)]
    mode: Option<Mode>,
}

#[derive(clap::Subcommand)]
enum Mode {
    /// Answer the JSON question on stdin about stored runs
    Query,
    /// Write the events of a stored run
    Show {
        /// The run's number [default: the latest]
        run: Option<i64>,
        /// Take the latest run of this session
        #[arg(long, value_name = "NAME")]
        session: Option<String>,
        #[command(flatten)]
        link: Link,
    },
    /// Show recent runs, the flakiest tests and the slowest
    History(HistoryArgs),
}

pub fn command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    stage::exit(PROGRAM, run(Cli::parse()).map(|()| ExitCode::SUCCESS))
}

fn run(cli: Cli) -> Result<()> {
    let project = match cli.project {
        Some(project) => project,
        None => host::project::root(&std::env::current_dir().context("no working directory")?).into(),
    };
    let folder = Folder::of(&project)?;
    match cli.mode {
        None => filter::run(&folder, &cli.link),
        Some(Mode::Query) => query::run(&folder),
        Some(Mode::Show { run, session, link }) => {
            let link = if link.is_coordinated() { link } else { cli.link };
            show::run(&folder, run, &session.unwrap_or_default(), &link)
        }
        Some(Mode::History(args)) => history::run(&folder, &args),
    }
}
