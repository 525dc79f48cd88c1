//! Turns a suite's own names and paths into those of the run.

use crate::adapter::Suite;
use host::project;
use protocol::{Body, Cause};
use std::path::Path;

/// Calls `change` on each namespace that the event names.
pub fn each_namespace(body: &mut Body, change: impl FnMut(&mut String)) {
    let ns = match body {
        Body::Plan(plan) => return plan.tests.iter_mut().map(|test| &mut test.ns).for_each(change),
        Body::NsStart(event) => Some(&mut event.ns),
        Body::NsEnd(event) => Some(&mut event.ns),
        Body::TestStart(event) => Some(&mut event.ns),
        Body::TestEnd(event) => Some(&mut event.ns),
        Body::Counts(event) => event.ns.as_mut(),
        Body::Output(event) => event.ns.as_mut(),
        Body::SuiteError(event) => event.ns.as_mut(),
        Body::Explanation(event) => event.ns.as_mut(),
        Body::Covered(event) => event.ns.as_mut(),
        Body::Prevented(event) => event.ns.as_mut(),
        Body::Seed(event) => event.ns.as_mut(),
        Body::Cached(event) => Some(&mut event.ns),
        Body::Inputs(event) => event.ns.as_mut(),
        _ => None,
    };
    ns.into_iter().for_each(change);
}

/// Makes each file in the event relative to the project, and adds the suite's prefix.
pub fn publish(body: &mut Body, suite: &Suite, project: &Path) {
    let place = |file: &mut Option<String>| {
        let Some(file) = file.as_mut().filter(|file| suite.id.root != "." || file.starts_with(['/', '.']))
        else {
            return;
        };
        let path = suite.root.join(&file);
        let shown = project::relative(&path, project);
        if !shown.starts_with("..") || path.starts_with(project) || path.starts_with(&suite.root) {
            *file = shown;
        }
    };
    let place_frames = |causes: &mut Vec<Cause>| {
        let frames = causes.iter_mut().flat_map(|cause| &mut cause.stacktrace);
        frames.filter(|frame| frame.project).for_each(|frame| place(&mut frame.file));
    };
    match body {
        Body::Plan(plan) => plan.tests.iter_mut().for_each(|test| place(&mut test.file)),
        Body::TestEnd(test) => {
            place(&mut test.file);
            for assertion in &mut test.assertions {
                place(&mut assertion.file);
                place_frames(&mut assertion.causes);
            }
        }
        Body::Explanation(line) => place(&mut line.file),
        Body::SuiteError(error) => {
            place(&mut error.file);
            place_frames(&mut error.causes);
        }
        _ => {}
    }
    if let Some(prefix) = &suite.prefix {
        each_namespace(body, |ns| ns.insert_str(0, prefix));
    }
}
