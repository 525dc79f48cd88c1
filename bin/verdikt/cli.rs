//! The command line.

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use host::args::{Logs, Outputs, Running, Selection};
use host::os;
use protocol::Query;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Runs a project's tests and gives one report
///
/// Without a command, it runs the tests. It exits with 0 if they passed, 1 if some failed, and 2
/// if they could not run, did not finish or were not found.
#[derive(Parser)]
#[command(name = "verdikt", version, disable_help_subcommand = true)]
pub struct Cli {
    /// Run as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
    #[command(subcommand)]
    pub action: Option<Action>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Subcommand)]
pub enum Action {
    /// Run the tests under the paths, or a command given after --
    Run(RunArgs),
    /// Run what has failed or was prevented, and has not passed since
    Retest(TestArgs),
    /// Run the tests whenever a file is saved
    Watch(TestArgs),
    /// Show the tests that would run
    List {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        running: Running,
        #[arg(long, value_enum, default_value_t)]
        format: Plain,
    },
    /// Show a stored exception, cause by cause
    Trace(TraceArgs),
    /// Show a stored run again
    Report {
        /// The run's number, as `verdikt history` shows it [default: the latest]
        run: Option<u64>,
        /// Take the latest run of this session
        #[arg(long, value_name = "NAME")]
        session: Option<String>,
        #[command(flatten)]
        reporting: Reporting,
    },
    /// Show recent runs, the flakiest tests and the slowest
    History(cache::HistoryArgs),
    /// Report on logs or report files that other tools wrote
    Parse {
        #[command(flatten)]
        logs: Logs,
        #[command(flatten)]
        reporting: Reporting,
    },
    /// Join the event files of the shards of one run
    Merge {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<String>,
        /// Store the result, for `retest` and `trace`
        #[arg(long)]
        save: bool,
        /// Store it for this session
        #[arg(long, value_name = "NAME", requires = "save")]
        session: Option<String>,
        #[arg(long, value_enum, default_value_t, help = "How a test that passes only on a retry counts")]
        flaky: host::args::Flaky,
        #[command(flatten)]
        reporting: Reporting,
    },
    /// Show the suites that were detected, their commands, and what is missing
    Doctor {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        running: Running,
    },
    /// End the spare processes
    Stop {
        /// First let the background work fill the caches, as CI should before it saves them
        #[arg(long)]
        wait: bool,
    },
    /// Serve the nREPL test protocol to editors
    #[command(disable_help_flag = true)]
    Nrepl(Forwarded),
    /// Serve coding agents over the Model Context Protocol
    #[command(disable_help_flag = true)]
    Mcp(Forwarded),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a folder
    Man { folder: PathBuf },
    /// Print the JSON Schema of one of verdikt's formats
    Schema { format: Schema },
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub tests: TestArgs,
    /// The format of CMD's output, if it is not to be recognised
    #[arg(long, value_name = "FORMAT", requires = "command", help_heading = "Running")]
    pub from: Option<String>,
    /// Run this command, and parse what it prints
    #[arg(last = true, value_name = "CMD", help_heading = "Running")]
    pub command: Vec<String>,
}

#[derive(Args, Clone)]
pub struct TestArgs {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub reporting: Reporting,
}

#[derive(Args, Clone)]
pub struct Reporting {
    #[command(flatten)]
    pub outputs: Outputs,
    /// Put a program in place of the runner, parser, cache or reporter, or add it as a filter
    #[arg(long = "stage", value_name = "NAME=CMD", help_heading = "Output")]
    pub stages: Vec<String>,
}

#[derive(Args)]
pub struct TraceArgs {
    /// The test's id as a report shows it, or its namespace
    #[arg(value_name = "TEST")]
    pub ns: String,
    /// The test's name, after a namespace
    pub var: Option<String>,
    /// The assertion's position in the test, from 0 [default: the first with an exception]
    pub index: Option<usize>,
    /// Look in this session's runs
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Plain,
}

#[derive(Args)]
pub struct Forwarded {
    /// Options of the server; see its --help
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub args: Vec<OsString>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Plain {
    #[default]
    Pretty,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Schema {
    Event,
    Query,
    Verdict,
    Report,
    Adapter,
    Probe,
}

impl TestArgs {
    pub fn query(&self) -> anyhow::Result<Query> {
        let query = host::args::query(self.selection.clone(), self.running.clone())?;
        let named = self.reporting.outputs.files.iter().map(|(_, file)| Path::new(&query.cwd).join(file));
        let reports = named.map(path_clean::clean).chain(os::redirected_outputs());
        let reports = reports.map(|file| file.to_string_lossy().into()).collect();
        Ok(Query { reports, verbose: self.reporting.outputs.verbose, ..query })
    }
}

impl Cli {
    /// Parses the arguments, in which options may come before the command that they belong to.
    pub fn read() -> Self {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        let is_command = |word: &OsString| word.to_str().is_some_and(Action::has_subcommand);
        // Only clap can tell a command from an option's value of the same spelling.
        let opens_command = |at: usize| {
            let parsed = Self::command().ignore_errors(true).try_get_matches_from(&words[..=at]);
            parsed.is_ok_and(|matches| matches.subcommand().is_some())
        };
        if let Some(at) =
            (1..words.len()).find(|&at| is_command(&words[at]) && (at == 1 || opens_command(at)))
        {
            words[1..=at].rotate_right(1);
        }
        Self::try_parse_from(&words).unwrap_or_else(|error| crate::advice::add_to(error, &words).exit())
    }
}
