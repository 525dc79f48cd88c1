//! What `--changed` sees and selects in each framework. tests/runs has its rules.

mod cargo;
mod clojure;
mod lua;
mod maven;
mod pytest;
mod unobserved;

use crate::support::*;

/// The vars of the tests that a run gave results for, in order.
fn run(project: &Project, args: &[&str]) -> Vec<String> {
    let ran = project.verdikt(&[args, &["--format", "events"]].concat());
    assert_eq!(ran.events("suite-error"), Vec::<serde_json::Value>::new(), "{ran:#?}");
    ran.events("test-end").iter().map(|end| end["var"].as_str().unwrap().into()).collect()
}

fn changed(project: &Project) -> Vec<String> {
    run(project, &["--changed"])
}

/// What runs after an edit that changes no result.
fn after_touching(project: &Project, file: &str) -> Vec<String> {
    changed(project.write(file, project.read(file) + "\n"))
}

/// Makes an edit in a shell, checks that `--changed` then fails, undoes the edit, and checks that it passes.
#[track_caller]
fn assert_seen(project: &Project, edit: &str, undo: &str) {
    let ran = project.shell(&format!("{edit}; verdikt --changed"));
    assert!(ran.code == 1 || ran.code == 2, "after {edit}: {ran:#?}");
    let ran = project.shell(&format!("{undo}; verdikt --changed"));
    assert_eq!(ran.code, 0, "after {undo}: {ran:#?}");
}

/// Does something that leaves no trace in the store.
fn aside<T>(project: &Project, action: impl FnOnce() -> T) -> T {
    project.shell("cp -r .verdikt ../store");
    let result = action();
    project.shell("rm -r .verdikt; mv ../store .verdikt");
    result
}
