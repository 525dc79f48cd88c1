//! Files that are made from the definitions in the code.

use crate::cli::{Cli, Schema};
use anyhow::{Context, Result};
use clap::CommandFactory;
use schemars::schema_for;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "verdikt", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man_pages(folder: &Path) -> Result<ExitCode> {
    let commands = [
        Cli::command(),
        runner::command(),
        parser::command(),
        cache::command(),
        reporter::command(),
        nrepl::command(),
        mcp::command(),
    ];
    std::fs::create_dir_all(folder)
        .and_then(|()| commands.into_iter().try_for_each(|command| clap_mangen::generate_to(command, folder)))
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn schema(format: Schema) -> Result<ExitCode> {
    let schema = match format {
        Schema::Event => schema_for!(protocol::Event),
        Schema::Query => schema_for!(protocol::Query),
        Schema::Verdict => schema_for!(protocol::Verdict),
        Schema::Report => schema_for!(protocol::report::Report),
        Schema::Adapter => schema_for!(runner::AdapterLine),
        Schema::Probe => schema_for!(runner::ProbeMessage),
    };
    writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(&schema)?)?;
    Ok(ExitCode::SUCCESS)
}
