//! Finding the latest result of one test, the error of one namespace, or the start of a run.

use crate::folder::Folder;
use crate::scope::Scope;
use crate::{archive, namespaces};
use anyhow::Result;
use protocol::*;
use rusqlite::{Connection, OptionalExtension};
use std::collections::HashMap;
use std::path::Path;

#[derive(Default)]
pub struct Found {
    pub test: Option<TestEnd>,
    pub first_try: Option<TestEnd>,
    pub error: Option<SuiteError>,
}

pub fn find(db: &Connection, folder: &Folder, session: &str, id: &str) -> Result<Found> {
    let mut candidates = Vec::new();
    for row in namespaces::all(db, session)? {
        let local = row.scope.ns.as_deref().unwrap_or_default();
        for (is_exact, ns) in [(true, row.name.as_str()), (false, local)] {
            let Some(var) = var_of(id, ns) else { continue };
            let record = namespaces::records(db, session, &row.scope)?.swap_remove(var);
            // Without a record, the namespace's last run may still hold an error of this name.
            let run = record.as_ref().map_or(row.last_run, |record| record.last_run());
            // The name as a run gave it comes before another suite's name without its prefix.
            let rank = (record.is_some() || var.is_empty(), is_exact, run);
            let target = Scope { var: Some(var.into()), ..row.scope.clone() };
            candidates.push((rank, target));
        }
    }
    match candidates.into_iter().max_by_key(|&(rank, _)| rank) {
        Some(((.., run), target)) => search(db, folder, run, &target),
        None => Ok(Found::default()),
    }
}

/// How a stored run began, with its root as it is now.
pub fn start(db: &Connection, folder: &Folder, run: i64) -> Result<Option<RunStart>> {
    let select = "SELECT events FROM chunk WHERE id = ?";
    let chunk: Option<Vec<u8>> =
        db.query_row(select, [archive::first_chunk(run)], |row| row.get(0)).optional()?;
    let is_start = |line: &&str| line.starts_with(r#"{"event":"run-start""#);
    let events = chunk.map(|chunk| archive::events(run, &chunk, is_start)).transpose()?;
    let Some(Body::RunStart(start)) = events.into_iter().flatten().next().map(|event| event.body) else {
        return Ok(None);
    };
    Ok(Some(RunStart {
        root: start.root.as_ref().map(|root| folder.resolve(root).display().to_string()),
        ..start
    }))
}

/// The var that makes `id` a test of `ns`; empty if `id` is the namespace itself.
fn var_of<'a>(id: &'a str, ns: &str) -> Option<&'a str> {
    let rest = id.strip_prefix(ns)?;
    if ns.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

fn search(db: &Connection, folder: &Folder, run: i64, target: &Scope) -> Result<Found> {
    let var = target.var.as_deref().unwrap_or_default();
    let quoted_var = format!("\"var\":{}", serde_json::to_string(var)?);
    let (mut fold, mut sources) = (Run::new(Keep::Everything), HashMap::new());
    // Parsing every result would take most of the time.
    let may_matter = |line: &&str| match line.strip_prefix(r#"{"event":"test-"#) {
        Some(rest) => rest.contains(&quoted_var),
        None => !line.starts_with(r#"{"event":"plan""#),
    };
    for chunk in archive::chunks(db, run)? {
        for event in archive::events(run, &chunk, may_matter)? {
            let source: &mut SourceStart = sources.entry(event.source).or_default();
            let is_ours = |source: &SourceStart, ns: &str| {
                source.suite.clone().unwrap_or_default() == target.suite
                    && Some(source.local(ns)) == target.ns.as_deref()
            };
            match &event.body {
                Body::SourceStart(start) => *source = start.clone(),
                Body::RunStart(_) => fold.apply(event),
                Body::TestEnd(end) if end.var == var && is_ours(source, &end.ns) => fold.apply(event),
                Body::SuiteError(SuiteError { ns: Some(ns), var: of, .. })
                    if is_ours(source, ns) && (var.is_empty() || of.as_deref() == Some(var)) =>
                {
                    fold.apply(event);
                }
                _ => {}
            }
        }
    }
    let mut found = Found {
        first_try: fold.tests.iter().find_map(|test| test.earlier.first().cloned()),
        test: fold.tests.into_iter().map(|test| test.end).reduce(joined),
        error: fold.errors.into_iter().map(|(_, error)| error).find(|error| error.ns.is_some()),
    };
    let root = folder.resolve(fold.start.root.as_deref().unwrap_or_default());
    for file in files(&mut found) {
        *file = in_project(file, &root, &folder.project);
    }
    Ok(found)
}

/// Two tests of one id as one, with their assertions numbered as the report numbers them.
fn joined(mut first: TestEnd, next: TestEnd) -> TestEnd {
    let mut assertions = first.counted_assertions().into_owned();
    assertions.extend_from_slice(&next.counted_assertions());
    if !first.outcome.is_failure() && next.outcome != Outcome::Skipped {
        first = next;
    }
    TestEnd { assertions, ..first }
}

fn files(Found { test, first_try, error }: &mut Found) -> Vec<&mut String> {
    let mut files = Vec::new();
    let mut located: Vec<_> = error.iter_mut().map(|error| (&mut error.file, &mut error.causes)).collect();
    for test in test.iter_mut().chain(first_try) {
        files.extend(&mut test.file);
        located.extend(test.assertions.iter_mut().map(|one| (&mut one.file, &mut one.causes)));
    }
    for (file, causes) in located {
        let frames = causes.iter_mut().flat_map(|cause| &mut cause.stacktrace).filter(|frame| frame.project);
        files.extend(file.iter_mut().chain(frames.flat_map(|frame| &mut frame.file)));
    }
    files
}

/// A root outside the project is that of another checkout of it, as on a CI machine.
fn in_project(file: &str, root: &Path, project: &Path) -> String {
    let (path, base) = (root.join(file), if root.starts_with(project) { project } else { root });
    if path.starts_with(base) { path::relative(&path, base) } else { file.into() }
}
