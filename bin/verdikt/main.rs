//! The coordinator: turns a command line into a pipeline, and exits by its verdict.

mod advice;
mod cli;
mod doctor;
mod generate;
mod list;
mod trace;
mod watch;

use anyhow::{Context, Result};
use cli::{Action, Cli, Reporting, RunArgs, TestArgs};
use host::args::{Format, Logs};
use host::{os, stage};
use pipeline::{Origin, Pipeline, Stopper, Swaps, sibling};
use protocol::Query;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    host::conventions::register(runner::CONVENTIONS);
    stage::exit("verdikt", act(Cli::read()))
}

fn act(cli: Cli) -> Result<ExitCode> {
    host::args::enter(cli.directory.as_deref())?;
    let session_flag = |session: Option<String>| session.map(|name| format!("--session={name}"));
    match cli.action.unwrap_or(Action::Run(cli.run)) {
        Action::Run(RunArgs { tests, from, command }) => {
            run_tests(tests, |query| Query { command, from, ..query })
        }
        Action::Retest(tests) => run_tests(tests, |query| Query { retest: true, ..query }),
        Action::Watch(tests) => watch::run(tests),
        Action::List { selection, running, format } => {
            list::run(host::args::query(selection, running)?, format)
        }
        Action::Doctor { selection, running } => doctor::run(host::args::query(selection, running)?),
        Action::Trace(args) => trace::run(args),
        Action::Report { run, session, reporting } => {
            let args = session_flag(session).into_iter().chain(run.map(|run| run.to_string())).collect();
            report(&reporting, |_| Ok(Origin::Stored { args }))
        }
        Action::Parse { logs, reporting } => report(&reporting, |swaps| {
            let outputs = &reporting.outputs;
            let formats = || outputs.files.iter().map(|(format, _)| *format).chain([outputs.format]);
            let are_counts_enough = !swaps.reads_logs()
                && formats().all(|format| matches!(format, Format::Verdict | Format::Edn));
            let args = are_counts_enough.then(|| "--count-passes".into()).into_iter().chain(logs.to_args());
            Ok(Origin::Logs { args: args.collect(), store: false })
        }),
        Action::Merge { files, save, session, flaky, reporting } => {
            let logs = Logs { files, flaky, ..Logs::default() };
            let args = ["--merge".into()].into_iter().chain(session_flag(session)).chain(logs.to_args());
            report(&reporting, |_| Ok(Origin::Logs { args: args.collect(), store: save }))
        }
        Action::History(args) => hand_over(sibling("cache").arg("history").args(args.to_args())),
        Action::Stop { wait } => hand_over(sibling("runner").arg(if wait { "--await" } else { "--stop" })),
        Action::Nrepl(server) => hand_over(sibling("nrepl").args(server.args)),
        Action::Mcp(server) => hand_over(sibling("mcp").args(server.args)),
        Action::Completions { shell } => generate::completions(shell),
        Action::Man { folder } => generate::man_pages(&folder),
        Action::Schema { format } => generate::schema(format),
    }
}

fn run_tests(args: TestArgs, adjust: impl FnOnce(Query) -> Query) -> Result<ExitCode> {
    let query = args.query().map(adjust);
    let is_interactive = query.as_ref().is_ok_and(|query| query.interactive);
    let stopper = if is_interactive { stop_on_termination()? } else { stop_on_interrupt()? };
    let project = query.as_ref().map(|query| query.project.clone()).or_else(|_| this_project())?;
    report_until(&stopper, project, &args.reporting, |_| Ok(Origin::Tests(Box::new(query?))))
}

fn report(reporting: &Reporting, origin: impl FnOnce(&Swaps) -> Result<Origin>) -> Result<ExitCode> {
    report_until(&stop_on_interrupt()?, this_project()?, reporting, origin)
}

fn this_project() -> Result<String> {
    Ok(host::args::here()?.project)
}

fn report_until(
    stopper: &Stopper,
    project: String,
    reporting: &Reporting,
    origin: impl FnOnce(&Swaps) -> Result<Origin>,
) -> Result<ExitCode> {
    let pipeline = Pipeline::new(project.into(), &reporting.stages, origin);
    let run = Pipeline { outputs: Some(reporting.outputs.clone()), ..pipeline }.run(stopper, |_| ());
    Ok(run.exit_code().into())
}

fn stop_on_interrupt() -> Result<Stopper> {
    let stopper = Stopper::default();
    let on_signal = stopper.clone();
    os::on_interrupt(move || on_signal.stop())?;
    Ok(stopper)
}

/// Ctrl-C may be meant for a debugger, so it is left to the runner.
fn stop_on_termination() -> Result<Stopper> {
    let stopper = Stopper::default();
    let on_signal = stopper.clone();
    os::on_ctrl_c(|| ())?;
    os::on_termination(move || on_signal.stop())?;
    Ok(stopper)
}

fn hand_over(command: &mut Command) -> Result<ExitCode> {
    Err(os::exec(command)).with_context(|| format!("cannot start {}", command.get_program().display()))
}
