//! Flags that the coordinator shares with the stage that they concern.

use crate::{conventions, paths, project, shard, timings};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use protocol::var_query::VarQuery;
use protocol::{Changed, DEFAULT_LIMIT, FrameworkFlags, Query, Repl, Shard};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// Folders, files, FILE:LINE, or a tool's own id such as FILE::TEST or CLASS#METHOD [default: this project]
    #[arg(value_name = "PATH")]
    pub paths: Vec<String>,
    /// The tests of this namespace
    #[arg(long = "ns", value_name = "NS")]
    pub namespaces: Vec<String>,
    /// The test with this id
    #[arg(long = "var", value_name = "NS/VAR")]
    pub vars: Vec<String>,
    /// Tests whose id holds this text
    #[arg(short, long = "filter", value_name = "TEXT", allow_hyphen_values = true)]
    pub filters: Vec<String>,
    /// Only tests with this tag
    #[arg(long, value_name = "TAG")]
    pub include: Vec<String>,
    /// No tests with this tag
    #[arg(long, value_name = "TAG")]
    pub exclude: Vec<String>,
    /// The tests under a folder or package of this name, or the framework's own suite of this id
    #[arg(long = "module", value_name = "NAME")]
    pub modules: Vec<String>,
    /// A var-query of the editor test protocol
    #[arg(long, value_name = "JSON")]
    pub query: Option<String>,
    /// Only suites of this framework
    #[arg(long, value_name = "NAME")]
    pub framework: Option<String>,
    /// Only tests that a change can reach: since they last passed, or since a git revision
    #[arg(long, value_name = "REV", require_equals = true)]
    pub changed: Option<Option<String>>,
    /// Part I of N, counted from 1; `auto` asks the CI system
    #[arg(long, value_name = "I/N", value_parser = shard::parse)]
    pub shard: Option<Shard>,
    /// Balance the shards by these times: an events file, or `verdikt history --format timings`
    #[arg(long, value_name = "FILE", requires = "shard")]
    pub timings: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Flaky {
    #[default]
    Pass,
    Fail,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// Stop after the first test that fails
    #[arg(long)]
    pub fail_fast: bool,
    /// The longest that one test may take
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f64>,
    /// Run up to N processes side by side
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    pub jobs: Option<u32>,
    /// Rerun failed tests up to N times
    #[arg(long, value_name = "N", default_value_t)]
    pub retries: u32,
    /// How a test that passes only on a retry counts
    #[arg(long, value_enum, default_value_t)]
    pub flaky: Flaky,
    /// Start a fresh process, and leave no spare
    #[arg(long)]
    pub cold: bool,
    /// Also report the commands that ran, why, and where the time went
    #[arg(long)]
    pub explain: bool,
    /// Show the tests' output as it comes, on stderr
    #[arg(short = 's', long)]
    pub no_capture: bool,
    /// Give the tests the terminal, for a debugger or a prompt
    #[arg(short, long)]
    pub interactive: bool,
    /// Run Clojure and ClojureScript tests in your REPL, at [HOST:]PORT or a socket [default: its port file]
    #[arg(long, value_name = "ADDRESS", require_equals = true, conflicts_with_all = ["cold", "interactive"])]
    pub repl: Option<Option<String>>,
    /// As --repl, in this build of shadow-cljs
    #[arg(long, value_name = "ID", conflicts_with_all = ["cold", "interactive"])]
    pub repl_build: Option<String>,
    /// The seed, for a framework that shuffles
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    flags: AddedFlags,
    /// Hand this argument to the framework
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    pub args: Vec<String>,
    /// Keep this run's failures apart from those of other sessions
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
}

/// The flags that frameworks add through their conventions.
#[derive(Clone, Debug, Default)]
struct AddedFlags(FrameworkFlags);

impl clap::Args for AddedFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flags = conventions::all().flat_map(|framework| framework.flags);
        command.args(flags.map(|flag| {
            clap::Arg::new(flag.name).long(flag.name).value_name(flag.value_name).help(flag.help)
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for AddedFlags {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        let flags = conventions::all().flat_map(|framework| framework.flags);
        let given =
            flags.filter_map(|flag| Some((flag.name.into(), matches.get_one::<String>(flag.name)?.clone())));
        Ok(Self(FrameworkFlags(given.collect())))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

fn seconds(text: &str) -> Result<f64> {
    let seconds: f64 = text.parse()?;
    ensure!(seconds > 0.0 && seconds <= 1e8, "give a positive number of seconds");
    Ok(seconds)
}

/// Does what `-C` asks for.
pub fn enter(directory: Option<&Path>) -> Result<()> {
    let Some(directory) = directory else { return Ok(()) };
    std::env::set_current_dir(directory).with_context(|| format!("cannot enter {}", directory.display()))
}

/// Everything in the project that holds the working directory.
pub fn here() -> Result<Query> {
    let cwd = std::env::current_dir().context("the working directory is gone")?;
    let text = |path: &Path| path.to_str().map(String::from).context("its name is not UTF-8");
    let cwd_text = text(&cwd).context("cannot work in this directory")?;
    Ok(Query { project: text(project::root(&cwd))?, cwd: cwd_text, ..Query::default() })
}

pub fn query(selection: Selection, running: Running) -> Result<Query> {
    let here = here()?;
    let paths = selection.paths.iter().map(|path| paths::selector(path, here.cwd.as_ref()));
    let starts_debugger = |argument: &String| {
        conventions::all().any(|framework| conventions::is_among(argument, framework.debugger_flags))
    };
    let (debugger_args, args): (Vec<_>, _) = running.args.into_iter().partition(starts_debugger);
    let mut query = Query {
        paths: paths.collect::<Result<_>>()?,
        namespaces: selection.namespaces,
        vars: selection.vars,
        filters: selection.filters,
        include: selection.include,
        exclude: selection.exclude,
        modules: selection.modules,
        framework: selection.framework,
        changed: selection.changed.map(|rev| Changed { rev, passed: Vec::new() }),
        shard: selection.shard,
        fail_fast: running.fail_fast,
        timeout: running.timeout,
        jobs: running.jobs,
        retries: running.retries,
        flaky_fails: running.flaky == Flaky::Fail,
        cold: running.cold,
        explain: running.explain,
        no_capture: running.no_capture,
        interactive: running.interactive || !debugger_args.is_empty(),
        debugger_args,
        repl: (running.repl.is_some() || running.repl_build.is_some()).then(|| Repl {
            address: running.repl.flatten(),
            build: running.repl_build,
            session: None,
        }),
        seed: running.seed,
        flags: running.flags.0,
        args,
        session: running.session,
        timings: selection.timings.as_deref().map(timings::read_all).transpose()?.unwrap_or_default(),
        ..here
    };
    if let Some(json) = &selection.query {
        serde_json::from_str::<VarQuery>(json).context("--query is not a var-query")?.add_to(&mut query);
    }
    Ok(query)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Format {
    /// For a person at a terminal
    #[default]
    Pretty,
    /// The short answer, as JSON
    Verdict,
    /// Every assertion, as JSON
    Report,
    /// The verdict, as EDN
    Edn,
    /// The event stream, as JSON Lines
    Events,
    /// JUnit XML
    Junit,
    /// TAP 14
    Tap,
    /// Common Test Report Format JSON
    Ctrf,
    /// GitHub Actions annotations and job summary
    Github,
    Markdown,
    /// One self-contained page
    Html,
}

impl std::fmt::Display for Format {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.to_possible_value().expect("no format is hidden").get_name())
    }
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Outputs {
    /// What to print on stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also write this format to a file
    #[arg(id = "out", long = "out", value_name = "FORMAT=FILE", value_parser = out_file)]
    pub files: Vec<(Format, PathBuf)>,
    /// How many failures to list; 0 lists all
    #[arg(long, value_name = "N", default_value_t = DEFAULT_LIMIT)]
    pub limit: usize,
    /// List every test, with its time and output
    #[arg(short, long)]
    pub verbose: bool,
}

fn out_file(text: &str) -> Result<(Format, PathBuf)> {
    let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
    let (format, file) = parts.context("expected FORMAT=FILE, such as junit=report.xml")?;
    Ok((Format::from_str(format, true).map_err(anyhow::Error::msg)?, file.into()))
}

impl Outputs {
    /// The same flags again, for the reporter's command line.
    pub fn to_args(&self) -> Vec<String> {
        let files = self.files.iter().map(|(format, file)| format!("--out={format}={}", file.display()));
        let others = [format!("--format={}", self.format), format!("--limit={}", self.limit)];
        files.chain(others).chain(self.verbose.then(|| "--verbose".into())).collect()
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Logs {
    /// Logs, reports or event files [default: stdin]
    #[arg(value_name = "FILE")]
    pub files: Vec<String>,
    /// Their format, if it is not to be recognised
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<String>,
    /// How the command that wrote them exited
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub exit_code: Option<i32>,
    /// How a test that passes only on a retry counts
    #[arg(long, value_enum, default_value_t)]
    pub flaky: Flaky,
}

impl Logs {
    /// The same flags again, for the parser's command line. They must come last there.
    pub fn to_args(&self) -> Vec<String> {
        let from = self.from.iter().map(|format| format!("--from={format}"));
        let exit_code = self.exit_code.map(|code| format!("--exit-code={code}"));
        let flaky = (self.flaky == Flaky::Fail).then(|| "--flaky=fail".into());
        let files = (!self.files.is_empty()).then(|| "--".into()).into_iter().chain(self.files.clone());
        from.chain(exit_code).chain(flaky).chain(files).collect()
    }
}
