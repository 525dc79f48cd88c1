//! The MCP front end: the project's tests as tools for a coding agent.

mod arguments;
mod budget;
mod failure;
mod listing;
mod progress;
mod run;
mod tools;
mod transport;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use host::{os, stage};
use protocol::Query;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use run::Runs;
use std::process::ExitCode;
use tools::Tools;

const PROGRAM: &str = "verdikt-mcp";

/// Serves this project's tests to a coding agent, over the Model Context Protocol on stdio
///
/// The tools are run_tests, retest, list_tests and get_failure.
#[derive(Parser)]
#[command(name = PROGRAM, version)]
struct Arguments {
    /// How long a call may take, unless it gives its own timeout. Many clients give up after 60
    #[arg(long, value_name = "SECONDS", default_value_t = 50.0)]
    deadline: f64,
    /// Keep this agent's failures apart from those of the command line and of other agents
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
}

pub fn command() -> clap::Command {
    Arguments::command()
}

pub fn main() -> ExitCode {
    stage::exit(PROGRAM, start(Arguments::parse()).map(|()| ExitCode::SUCCESS))
}

fn start(Arguments { deadline, session }: Arguments) -> Result<()> {
    let (query, deadline) =
        (Query { session, ..host::args::here()? }, arguments::seconds("--deadline", deadline)?);
    let runs = Runs::default();
    let on_signal = runs.clone();
    os::on_interrupt(move || on_signal.close())?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve(Tools { query, deadline, runs }));
    // Dropping it would wait for a read of stdin that may never return.
    runtime.shutdown_background();
    served
}

/// Returns when the client has gone or a signal has come, and every run has stopped.
async fn serve(tools: Tools) -> Result<()> {
    let runs = tools.runs.clone();
    match tools.serve(transport::stdio(runs.clone())).await {
        Ok(service) => _ = service.waiting().await?,
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(error.into()),
    }
    runs.close();
    runs.all_ended().await;
    Ok(())
}
