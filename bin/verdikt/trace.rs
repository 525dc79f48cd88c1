//! `verdikt trace`.

use crate::cli::{Plain, TraceArgs};
use anyhow::{Context, Result};
use host::project;
use protocol::store::Question;
use protocol::{Cause, test_id};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

pub fn run(args: TraceArgs) -> Result<ExitCode> {
    let here = host::args::here()?;
    let mut causes = stored_causes(&args, here.project.as_ref())?;
    for frame in causes.iter_mut().flat_map(|cause| &mut cause.stacktrace).filter(|frame| frame.project) {
        frame.file = frame
            .file
            .take()
            .map(|file| project::relative(&Path::new(&here.project).join(file), here.cwd.as_ref()));
    }
    let text = match args.format {
        Plain::Pretty => reporter::render_trace(&causes),
        Plain::Json => serde_json::to_string(&causes.iter().map(with_every_key).collect::<Vec<_>>())?,
    };
    writeln!(std::io::stdout(), "{}", text.trim_end())?;
    Ok(ExitCode::SUCCESS)
}

fn stored_causes(args: &TraceArgs, project: &Path) -> Result<Vec<Cause>> {
    let ask = |name: &str| pipeline::ask(project, &Question::about(name, &args.session));
    let var = args.var.as_deref().unwrap_or_default();
    let (mut id, mut index) = (test_id(&args.ns, var), args.index);
    let mut test = ask(&id)?.test;
    // In `trace ID 0`, the number is an index, unless a test has that name.
    if let (None, None, Ok(number)) = (&test, index, var.parse()) {
        (id, index, test) = (args.ns.clone(), Some(number), ask(&args.ns)?.test);
    }
    let causes = match test {
        Some(test) => match index {
            Some(index) => test.indexed_assertions().nth(index).map(|assertion| assertion.causes.clone()),
            None => {
                test.failures().map(|assertion| assertion.causes.clone()).find(|causes| !causes.is_empty())
            }
        },
        None => Some(
            ask(&args.ns)?.error.with_context(|| format!("no-error: no result of {id} is stored"))?.causes,
        ),
    };
    let place = index.map_or(String::new(), |index| format!(" at index {index}"));
    causes
        .filter(|causes| !causes.is_empty())
        .with_context(|| format!("no-error: {id} has no exception{place}"))
}

fn with_every_key(Cause { class, message, data, stacktrace }: &Cause) -> serde_json::Value {
    serde_json::json!({"class": class, "message": message, "data": data, "stacktrace": stacktrace})
}
