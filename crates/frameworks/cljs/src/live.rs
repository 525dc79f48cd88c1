//! cljs.test in the user's live REPL: nbb's server, or a session of Piggieback or shadow-cljs.

use crate::session::{GRACE, PROBE, Session};
use anyhow::{Result, ensure};
use clojure_tools::cljs_sources::folders;
use clojure_tools::live::{Answer, Dialect, File, Probe, Repl, Run, code};
use clojure_tools::source;
use engine::stamp::digest;
use engine::{Discovery, Driver, Launch, Namespace, Work};
use protocol::clip::{one_line, plain};
use regex::Regex;
use serde_json::{Map, Value, json};
use std::sync::Arc;
use std::time::Duration;

/// The modules that `repl.cjs` is given. None of them needs Node.
const MODULES: [&str; 9] = [
    "failure.cjs",
    "globals.cjs",
    "hooks.cjs",
    "live.cjs",
    "record.cjs",
    "run.cjs",
    "runtime.cjs",
    "suite.cjs",
    "value.cjs",
];

/// A REPL's runtime never runs out of work, so only time tells that a test has forgotten its `done`.
const ASYNC_SECONDS: f64 = 30.0;

pub struct Live<'a> {
    session: Arc<Session<'a>>,
    repl: Repl,
}

impl<'a> Live<'a> {
    pub fn open(session: Arc<Session<'a>>) -> Result<Self> {
        let job = session.job;
        let build = job.repl().and_then(|asked| asked.build.as_deref());
        let repl = Repl::open(job, build, &folders(&session.sources.0))?;
        ensure!(
            repl.dialect != Dialect::Clojure,
            "the REPL at {} evaluates Clojure, and cannot run ClojureScript's tests: \
             name a build of shadow-cljs with --repl-build, or add --framework clojure",
            repl.address
        );
        Ok(Self { session, repl })
    }
}

impl Driver for Live<'_> {
    fn discovery(&self) -> Discovery {
        Discovery::Namespaces
    }

    fn namespaces(&self) -> Result<Vec<Namespace>> {
        Ok(self.session.namespaces())
    }

    fn launch(&self, work: &Work) -> Result<Option<Launch<'_>>> {
        let (job, sources) = (self.session.job, &self.session.sources.0);
        let selected: Vec<&str> = work.namespaces().collect();
        let folders = folders(sources);
        let locate = |ns: &str| {
            let own = sources.iter().find(|source| source.name == ns).map(|source| source.file.clone());
            // nbb has no macros in Clojure.
            let macros = source::locate(ns, &folders).filter(|_| self.repl.dialect != Dialect::Nbb);
            own.into_iter().chain(macros).collect()
        };
        let files = File::needed_by(&selected, ":cljs", locate);
        let mut settings = self.session.settings(&selected);
        settings["isTimed"] = job.timeout.is_some().into();
        // An editor's request has a deadline of its own.
        if job.timeout.is_none() && job.repl().is_some_and(|asked| asked.session.is_none()) {
            settings["timeout"] = ASYNC_SECONDS.into();
        }
        let limit = self.longest_silence(&selected);
        let selected: Vec<String> = selected.into_iter().map(String::from).collect();
        let is_nbb = self.repl.dialect == Dialect::Nbb;
        let launch =
            self.repl.launch(JsProbe { is_nbb, entry: format!("verdikt_{}", digest(PROBE)) }, move |run| {
                let loading = run.survey(files)?;
                let mut failures = Map::new();
                for file in loading.due().filter(|_| !is_nbb) {
                    failures.extend(compile(run, file)?.map(|error| (file.ns.clone(), error)));
                }
                (settings["loading"], settings["failures"]) = (loading.to_json(&selected), failures.into());
                run.follow(settings, limit)
            });
        Ok(Some(Launch { grace: GRACE, ..launch }))
    }
}

impl Live<'_> {
    /// Within fixtures that are functions, all the tests of a namespace run without a pause for a poll.
    fn longest_silence(&self, selected: &[&str]) -> Option<Duration> {
        let each = Duration::from_secs_f64(self.session.job.timeout?);
        let tests = self.session.tests().filter(|test| selected.contains(&&*test.name));
        let most = tests.map(|test| engine::text_of(&test.file).matches("(def").count()).max()?;
        Some(each * most.max(1) as u32 + Duration::from_secs(10))
    }
}

/// Has the REPL's compiler load a file, and returns the suite error if that fails. `require` would not
/// do, as shadow-cljs serves it from a cache until it has noticed the change.
fn compile(run: &mut Run, file: &File) -> Result<Option<Value>> {
    run.call("unload", &json!({"ns": file.ns}))?;
    let path = serde_json::to_string(&file.path)?;
    let Answer { value, out, err, has_thrown, .. } = run.eval(&format!("(load-file {path})"), None)?;
    for (stream, text) in
        [("stdout", &out), ("stderr", &err)].into_iter().filter(|(_, text)| !text.is_empty())
    {
        run.link.send(json!({"event": "output", "stream": stream, "text": text}))?;
    }
    // shadow-cljs only prints that it has not evaluated something, which it does even for a warning.
    let is_refused = value.is_none_or(|value| value == ":repl/exception!") || err.contains("------");
    let said = plain(&err);
    let line = Regex::new(r"(?:\.clj[sc]:|<eval>:|:line |at line )(\d+)")?.captures(&said);
    let error = json!({
        "event": "suite-error",
        "problem": "load",
        "message": format!("{} did not load: {}", file.ns, one_line(&crate::shadow::prose(&said), 400)),
        "file": file.path,
        "line": line.and_then(|found| found[1].parse::<u32>().ok()),
    });
    Ok((has_thrown || is_refused).then_some(error))
}

struct JsProbe {
    is_nbb: bool,
    /// A global that only this version of the probe has.
    entry: String,
}

impl Probe for JsProbe {
    /// nbb would stay in it.
    fn ns(&self) -> Option<&'static str> {
        (!self.is_nbb).then_some("cljs.user")
    }

    fn install(&self) -> Vec<String> {
        let source = |name: &str| PROBE.iter().find(|(own, _)| *own == name).map_or("", |(_, text)| text);
        let (needs, runtime) = if self.is_nbb {
            let load =
                format!("(nbb.core/await (nbb.core/load-string {}))", code::string(source("nbb.cljs")));
            (code::holding_history(&load), "verdikt.nbb/runtime")
        } else {
            ("(require 'cljs.test 'clojure.data)".into(), "nil")
        };
        let modules = Value::from_iter(MODULES.map(|name| (name, source(name))));
        let script = code::string(&format!(
            "const module = {{}}; (() => {{ {} }})(); globalThis.{} ??= module.exports({modules}, nbb); return null;",
            source("repl.cjs"),
            self.entry
        ));
        vec![needs, code::keeping_history(&format!(r#"((js/Function "nbb" {script}) {runtime})"#))]
    }

    fn call(&self, name: &str, data: &Value) -> String {
        let (entry, data) = (&self.entry, code::string(&data.to_string()));
        let form =
            format!(r#"(if-some [call (js/Reflect.get js/globalThis "{entry}")] (call "{name}" {data}) "")"#);
        if name == "unload" { code::holding_history(&form) } else { code::keeping_history(&form) }
    }
}
