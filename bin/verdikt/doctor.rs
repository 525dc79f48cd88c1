//! `verdikt doctor`: a run in which no test process starts.

use anyhow::Result;
use console::style;
use host::project;
use pipeline::Pipeline;
use protocol::text::terminal_line;
use protocol::{Failure, Keep, Query, Status, SuiteId};
use std::io::Write;
use std::process::ExitCode;

pub fn run(query: Query) -> Result<ExitCode> {
    let mut out = std::io::stdout().lock();
    writeln!(out, "project  {}", terminal_line(&query.project))?;
    writeln!(
        out,
        "store    {}",
        terminal_line(&project::state_dir(query.project.as_ref()).to_string_lossy())
    )?;
    let run = Pipeline::of_tests(Query { dry_run: true, ..query }, Keep::Failures)
        .run(&crate::stop_on_interrupt()?, |_| ());
    let mut suites: Vec<Option<&SuiteId>> =
        run.sources.values().map(|source| source.suite.as_ref()).collect();
    suites.push(None);
    suites.sort_by_key(|suite| {
        (suite.is_none(), suite.map(|suite| (&suite.root, &suite.framework, suite.ordinal)))
    });
    suites.dedup();
    for &suite in &suites {
        if let Some(SuiteId { framework, root, .. }) = suite {
            writeln!(out, "\n{} in {}", style(framework).bold(), terminal_line(root))?;
        }
        for source in
            run.sources.values().filter(|source| source.suite.as_ref() == suite && !source.command.is_empty())
        {
            writeln!(out, "  runs     {}", terminal_line(&shell_words::join(&source.command)))?;
        }
        let suite_of = |source: &u32| run.sources.get(source).and_then(|source| source.suite.as_ref());
        for (_, error) in run.errors.iter().filter(|(source, _)| suite_of(source) == suite) {
            writeln!(
                out,
                "  {}  {}",
                style("problem").red(),
                terminal_line(&Failure::of_error(error).message)
            )?;
        }
    }
    run.notes.iter().try_for_each(|note| writeln!(out, "\n{}", terminal_line(note)))?;
    Ok(if suites.len() > 1 && run.errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        Status::Error.exit_code().into()
    })
}
