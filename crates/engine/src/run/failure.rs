//! Gives every framework's failures the same bounds, and the same idea of where they are.

use crate::adapter::{LIMITS, files, is_probe_file};
use protocol::{Assertion, Body, Cause};
use std::path::Path;

/// Room for the mark of a probe that has cut a text at the limit itself.
const SLACK: usize = 100;

pub fn complete(body: &mut Body, root: &Path) {
    match body {
        Body::TestEnd(test) => {
            test.reason.iter_mut().for_each(shorten);
            let failures = test.assertions.iter_mut().filter(|one| one.is_failure());
            for (at, failure) in failures.enumerate() {
                if at < LIMITS.failures {
                    complete_failure(failure, root);
                } else {
                    *failure =
                        Assertion { kind: failure.kind, repeats: failure.repeats, ..Assertion::default() };
                }
            }
        }
        Body::SuiteError(error) => {
            shorten(&mut error.message);
            complete_causes(&mut error.causes, root, &mut error.file, &mut error.line);
        }
        _ => {}
    }
}

fn complete_failure(failure: &mut Assertion, root: &Path) {
    let Assertion { context, message, expected, actual, error, gen_input, diffs, .. } = failure;
    let diffs = diffs.iter_mut().flat_map(|(value, (missing, unwanted))| [value, missing, unwanted]);
    [context, message, expected, actual, error, gen_input]
        .into_iter()
        .flatten()
        .chain(diffs)
        .for_each(shorten);
    complete_causes(&mut failure.causes, root, &mut failure.file, &mut failure.line);
}

/// A failure without a line is placed at its innermost frame in the project. A cause with neither class
/// nor message serves only for that, and is not reported.
fn complete_causes(causes: &mut Vec<Cause>, root: &Path, file: &mut Option<String>, line: &mut Option<u32>) {
    for cause in causes.iter_mut() {
        cause.stacktrace.retain(|frame| !frame.file.as_deref().is_some_and(is_probe_file));
    }
    let frames = causes.iter_mut().flat_map(|cause| &mut cause.stacktrace);
    for frame in frames {
        if let Some(path) = frame.file.as_ref().map(Path::new).filter(|path| path.is_absolute()) {
            frame.project = files::is_own_source(path, root);
        }
        if frame.project && line.is_none() && frame.line.is_some() {
            (*file, *line) = (frame.file.clone(), frame.line);
        }
    }
    causes.retain(|cause| !cause.class.is_empty() || !cause.message.is_empty());
    causes.truncate(LIMITS.causes);
    for cause in causes {
        cause.stacktrace.truncate(LIMITS.frames);
        [&mut cause.message].into_iter().chain(&mut cause.data).for_each(shorten);
    }
}

/// Keeps both ends of a long text, and marks the gap.
fn shorten(text: &mut String) {
    let count = if text.len() > LIMITS.text + SLACK { text.chars().count() } else { 0 };
    if count > LIMITS.text + SLACK {
        let offset = |nth| text.char_indices().nth(nth).map_or(text.len(), |(at, _)| at);
        let gap = offset(LIMITS.text / 2)..offset(count - LIMITS.text / 2);
        text.replace_range(gap, &format!("\n[… {} characters omitted …]\n", count - LIMITS.text));
    }
}
