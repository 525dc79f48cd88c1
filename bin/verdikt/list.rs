//! `verdikt list`.

use crate::cli::Plain;
use anyhow::Result;
use host::os;
use pipeline::Pipeline;
use protocol::text::terminal_line;
use protocol::{Body, Failure, Keep, Query, Run, Status, Test};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

#[derive(serde::Serialize)]
struct Listed {
    id: String,
    #[serde(flatten)]
    test: Test,
}

pub fn run(query: Query, format: Plain) -> Result<ExitCode> {
    let cwd = query.cwd.clone();
    let mut tests = Vec::new();
    let run = Pipeline::of_tests(Query { list: true, ..query }, Keep::Failures).run(
        &crate::stop_on_interrupt()?,
        |event| {
            if let Body::Plan(plan) = &event.body {
                tests.extend_from_slice(&plan.tests);
            }
        },
    );
    // Nothing is left to stop gently, and the reader may keep us waiting.
    os::on_interrupt(|| std::process::exit(Status::Error.exit_code().into()))?;
    print_errors(&run, cwd.as_ref());
    let is_complete = run.status() != Status::Error && (!tests.is_empty() || run.end.nothing_to_do);
    if tests.is_empty() && run.errors.is_empty() {
        eprintln!("verdikt: no tests were found or selected");
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    match format {
        Plain::Pretty => tests.iter().try_for_each(|test| writeln!(out, "{}", terminal_line(&test.id())))?,
        Plain::Json => {
            let listed = |test: Test| {
                let file = test.file.as_ref().map(|file| run.display_path(file, cwd.as_ref()));
                Listed { id: test.id(), test: Test { file, ..test } }
            };
            serde_json::to_writer(&mut out, &tests.into_iter().map(listed).collect::<Vec<_>>())?;
            writeln!(out)?;
        }
    }
    out.flush()?;
    Ok(if is_complete { ExitCode::SUCCESS } else { Status::Error.exit_code().into() })
}

fn print_errors(run: &Run, cwd: &Path) {
    for (_, error) in &run.errors {
        let Failure { file, line, message, .. } = Failure::of_error(error);
        let place = file.map(|file| format!("{}:{}: ", run.display_path(&file, cwd), line.unwrap_or(1)));
        eprintln!("verdikt: {}", terminal_line(&(place.unwrap_or_default() + &message)));
    }
}
