//! `test-stacktrace`: the exception behind a result, one message for each cause.

use crate::connection::Task;
use crate::lookup::{file_url, stored};
use anyhow::Result;
use protocol::report::place_of;
use protocol::{Cause, Frame, test_id};
use serde_json::{Value, json};
use std::path::Path;

/// The namespaces and classes whose frames editors hide at first.
const TOOLING: [&str; 5] =
    ["verdikt.", "clojure.lang.AFn", "clojure.lang.RestFn", "clojure.main", "clojure.core$apply"];

pub fn answer(task: &Task) -> Result<()> {
    let get = |key| task.request.get(key);
    let causes = match (get("ns").as_str(), get("var").as_str(), get("index").as_u64()) {
        (Some(ns), Some(var), Some(index)) => find(task, ns, var, index as usize)?,
        _ => Vec::new(),
    };
    causes.iter().for_each(|cause| task.reply.send(message(cause, task.query.project.as_ref())));
    if causes.is_empty() {
        task.reply.miss("no-error")
    } else {
        task.reply.done(&[])
    }
    Ok(())
}

fn find(task: &Task, ns: &str, var: &str, index: usize) -> Result<Vec<Cause>> {
    if let Some(causes) = task.shown.lock().unwrap().trace(&task.query.session, ns, var, index) {
        return Ok(causes);
    }
    let causes = match stored(task, &test_id(ns, var))?.test {
        Some(test) => test.indexed_assertions().nth(index).map(|assertion| assertion.causes.clone()),
        None => {
            let error = stored(task, ns)?.error.filter(|error| index == 0 && place_of(error).1 == var);
            error.map(|error| error.causes)
        }
    };
    Ok(causes.unwrap_or_default())
}

fn message(cause: &Cause, project: &Path) -> Value {
    let inner = [None].into_iter().chain(cause.stacktrace.iter().map(Some));
    let frames = cause.stacktrace.iter().zip(inner).map(|(one, inner)| frame(one, inner, project));
    let mut message = json!({
        "class": cause.class,
        "message": cause.message,
        "phase": null,
        "stacktrace": Value::from_iter(frames),
    });
    if let Some(data) = &cause.data {
        (message["data"], message["location"]) = (json!(data), json!({}));
    }
    message
}

/// `inner` is the frame that this one called.
fn frame(frame: &Frame, inner: Option<&Frame>, project: &Path) -> Value {
    let path = Path::new(frame.file.as_deref().unwrap_or_default());
    let [file, stem, kind] = [path.file_name(), path.file_stem(), path.extension()]
        .map(|part| part.and_then(|part| part.to_str()).unwrap_or("unknown"));
    let class = word(frame.class.as_deref().unwrap_or(stem));
    let method = word(frame.method.as_deref().unwrap_or(&frame.name));
    let is_clojure = kind.starts_with("clj");
    // The JVM enters a Clojure function through two methods, and recursion repeats a frame.
    let is_dup = inner.is_some_and(|inner| inner == frame || is_clojure && inner.name == frame.name);
    let flags = [
        (is_dup, "dup"),
        (!frame.project && TOOLING.iter().any(|name| class.starts_with(name)), "tooling"),
        (frame.project, "project"),
        (!frame.project && kind != "java", "dependency"),
        (true, if kind == "cljc" { "clj" } else { kind }),
    ];
    let mut wire = json!({
        "name": format!("{class}/{method}"),
        "class": class,
        "method": method,
        "file": file,
        "line": frame.line,
        "type": kind,
        "flags": Value::from_iter(flags.into_iter().filter_map(|(applies, flag)| applies.then_some(flag))),
    });
    if frame.project || path.is_absolute() {
        wire["file-url"] = file_url(&project.join(path)).into();
    }
    if let Some((ns, function)) = frame.name.split_once('/').filter(|_| is_clojure) {
        let var = test_id(ns, function.split('/').next().unwrap_or_default());
        (wire["ns"], wire["fn"], wire["var"]) = (word(ns).into(), word(function).into(), var.into());
    }
    wire
}

/// Emacs shows a frame as `class/method`, and fails on one that is empty or has a space in it.
fn word(name: &str) -> String {
    if name.is_empty() { "anonymous".into() } else { name.replace(char::is_whitespace, "-") }
}
