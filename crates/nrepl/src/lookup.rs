//! An editor's questions about tests: where one is, and whether a var is one.

use crate::connection::Task;
use crate::request::Request;
use crate::timed;
use anyhow::Result;
use protocol::store::{Answer, Question};
use protocol::{Body, Problem, Query, Run, test_id};
use serde_json::json;
use std::path::Path;
use std::time::Duration;

/// How long a search for tests may take. Emacs is frozen meanwhile, and gives up after ten seconds.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(3);

/// What Emacs puts around a name to ask whether it is a test. The text is matched, not evaluated.
const IS_TEST: [&str; 2] = ["(clojure.core/-> ", " var clojure.core/meta (clojure.core/contains? :test))"];

pub fn info(task: &Task) -> Result<()> {
    let symbol = task.request.symbol()?;
    let ns: String = task.request.optional("ns")?.unwrap_or_default();
    if task.shown.lock().unwrap().unmarkable.remove(&symbol) {
        task.reply.done(&["no-info"]);
        return Ok(());
    }
    let find = |id: &str| {
        let (ns, var, place) = task.shown.lock().unwrap().find(id)?;
        Some((ns.to_string(), var.to_string(), place.file, place.line))
    };
    let mut found = find(&symbol).or_else(|| find(&test_id(&ns, &symbol)));
    // Editors ask about any word under the pointer, and most are not worth a search.
    if found.is_none() && symbol == ns {
        found = Some((ns.clone(), ns.clone(), file_of(task, &ns), Some(1)));
    } else if found.is_none() && symbol.contains('/') {
        if !recall(task, &symbol)? {
            list(task, Query { vars: vec![symbol.clone()], ..task.query.clone() });
        }
        found = find(&symbol);
    }
    match found {
        Some((ns, name, Some(file), line)) => {
            let url = file_url(&Path::new(&task.query.project).join(&file));
            let info =
                json!({"ns": ns, "name": name, "file": url, "resource": file, "line": line, "column": 1});
            task.reply.done_with(if task.request.op == "lookup" { json!({"info": info}) } else { info }, &[]);
        }
        _ => task.reply.done(&["no-info"]),
    }
    Ok(())
}

pub fn ns_path(task: &Task) -> Result<()> {
    let file = file_of(task, &task.request.required::<String>("ns")?);
    let path = file.map(|file| Path::new(&task.query.project).join(file));
    task.reply.done_with(json!({"path": path, "url": path.as_deref().map(file_url)}), &[]);
    Ok(())
}

/// The var, if the request is an editor's question of whether that is a test.
pub fn var_in_question(request: &Request) -> Option<&str> {
    request.get("code").as_str()?.strip_prefix(IS_TEST[0])?.strip_suffix(IS_TEST[1])
}

/// CIDER asks about its tests in a session that evaluates Clojure, where there is no such namespace.
pub fn is_clojurescript(project: &Path, ns: &str) -> bool {
    let name = format!("{}.cljs", ns.replace('-', "_").replace('.', "/"));
    host::project::files(project, None, Vec::new()).any(|file| file.ends_with(&name))
}

pub fn eval(task: &Task) -> Result<()> {
    let ns = task.request.get("ns").as_str().unwrap_or("user");
    if let Some(var) = var_in_question(&task.request) {
        task.reply.send(json!({"ns": ns, "value": is_test(task, ns, var)?.to_string()}));
        task.reply.done(&[]);
    } else {
        task.reply.send(json!({"err": "verdikt runs tests, and evaluates no code\n"}));
        task.reply.done_with(json!({"op": "eval", "ns": ns}), &["unknown-op", "error"]);
    }
    Ok(())
}

fn is_test(task: &Task, ns: &str, var: &str) -> Result<bool> {
    let is_known = || task.shown.lock().unwrap().place(ns, var).is_some_and(|place| place.is_test);
    if is_known() || recall(task, &test_id(ns, var))? {
        return Ok(true);
    }
    let (listing, expired) = list_namespace(task, ns);
    if expired.is_some() {
        // A wrong yes is safe: the run then reports that there is no such test.
        return Ok(is_known() || ns.contains("test") || ns.contains("spec"));
    }
    // If the namespace does not load, running the test is what shows why.
    Ok(is_known() || listing.errors.iter().any(|(_, error)| error.problem != Problem::NamespaceNotFound))
}

fn file_of(task: &Task, ns: &str) -> Option<String> {
    let known = || task.shown.lock().unwrap().file_of(ns);
    known().or_else(|| {
        list_namespace(task, ns);
        known()
    })
}

/// The latest result of a test, or the latest error of a namespace, as the session sees the store.
pub fn stored(task: &Task, id: &str) -> Result<Answer> {
    pipeline::ask(task.query.project.as_ref(), &Question::about(id, &task.query.session))
}

/// Learns of a test from the store, which is much quicker than loading it.
fn recall(task: &Task, id: &str) -> Result<bool> {
    let test = stored(task, id)?.test;
    test.iter()
        .for_each(|test| task.shown.lock().unwrap().add_test(&test.ns, &test.var, &test.file, test.line));
    Ok(test.is_some())
}

fn list_namespace(task: &Task, ns: &str) -> (Run, Option<Duration>) {
    list(task, Query { namespaces: vec![ns.into()], ..task.query.clone() })
}

/// Learns of the query's tests from the project as it stands.
fn list(task: &Task, query: Query) -> (Run, Option<Duration>) {
    timed::run(&task.job, Query { list: true, ..query }, Some(SEARCH_TIMEOUT), |event| {
        if let Body::Plan(plan) = &event.body {
            let mut shown = task.shown.lock().unwrap();
            plan.tests.iter().for_each(|test| shown.add_test(&test.ns, &test.var, &test.file, test.line));
        }
    })
}

/// As the JVM writes it. Letters outside ASCII stay as they are, as Emacs would not decode them.
pub fn file_url(path: &Path) -> String {
    let escaped = |one: char| match one {
        '\0'..=' ' | '%' | '#' | '?' => format!("%{:02X}", one as u8),
        _ => one.into(),
    };
    format!("file:{}", String::from_iter(path.to_string_lossy().chars().map(escaped)))
}
